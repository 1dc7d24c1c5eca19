//! Statements: calls, branches and loops.

use std::mem::take;

use cera_contract::print;
use naga::{
    Barrier, BinaryOperator, Block, Expression, Handle, Scalar, Span, Statement, SwitchCase,
    SwitchValue,
};

use super::{Compiler, Frame, MOST_DEPTH, MOST_OPS, Result, Value, unsupported};
use crate::code::{Op, Reg};
use crate::steering::{Node, Owner};

impl<'a> Compiler<'a> {
    /// Inlines a function, which leaves its value in `result`.
    pub(super) fn call(
        &mut self,
        owner: Owner,
        arguments: Vec<Value>,
        result: Option<Reg>,
    ) -> Result<()> {
        let (function, info) = match owner {
            Some(handle) => (&self.module.functions[handle], &self.info[handle]),
            None => (&self.module.entry_points[0].function, self.info.get_entry_point(0)),
        };
        let (top, variables) = (self.top, self.steering_variables.len());
        let frame = Frame::new(&function.expressions, vec![None; function.expressions.len()]);
        let frame =
            &mut Frame { function: Some((owner, function, info)), arguments, result, ..frame };
        for (handle, local) in function.local_variables.iter() {
            let init = local.init.map(|init| self.registers(frame, init)).transpose()?;
            let name = local.name.as_deref().unwrap_or_default();
            frame.locals.push(self.variable(name, local.ty, init, Node::Local(owner, handle))?);
        }
        self.watch_call(frame)?;
        self.block(frame, &function.body)?;
        self.land(take(&mut frame.returns));
        self.top = top;
        self.steering_variables.truncate(variables);
        Ok(())
    }

    /// Compiles a block, and frees the registers of its values.
    fn block(&mut self, frame: &mut Frame<'a>, block: &'a Block) -> Result<()> {
        let top = self.top;
        self.statements(frame, block)?;
        self.top = top;
        Ok(())
    }

    fn statements(&mut self, frame: &mut Frame<'a>, block: &'a Block) -> Result<()> {
        self.depth += 1;
        for (index, (statement, &span)) in block.span_iter().enumerate() {
            if self.depth > MOST_DEPTH {
                return unsupported("code that is nested so deeply", span);
            }
            if self.code.body.len().max(self.code.sites.len()) >= MOST_OPS {
                return unsupported("a kernel that is so long once its calls are inlined", span);
            }
            if !matches!(block[..index].last(), Some(Statement::Emit(_))) {
                frame.find_used_up(&block[index..]);
            }
            self.watch_statement(frame, statement, span);
            match *statement {
                Statement::Block(ref inner) => self.block(frame, inner)?,
                Statement::If { condition, ref accept, ref reject } => {
                    self.choice(frame, condition, [accept, reject])?;
                }
                Statement::Switch { selector, ref cases } => self.switch(frame, selector, cases)?,
                Statement::Loop { ref body, ref continuing, break_if } => {
                    self.repeat(frame, [body, continuing], break_if, span)?;
                }
                Statement::Call { function, ref arguments, result } => {
                    let arguments = arguments.iter().map(|&argument| self.value(frame, argument));
                    let arguments = arguments.collect::<Result<_>>()?;
                    let to = result.map(|it| self.allocate(self.len(self.ty(frame, it))?));
                    let to = to.transpose()?;
                    self.call(Some(function), arguments, to)?;
                    self.define(frame, result.zip(to));
                }
                _ => self.simple(frame, statement, span)?,
            }
        }
        self.depth -= 1;
        Ok(())
    }

    /// A statement with no other inside it.
    fn simple(
        &mut self,
        frame: &mut Frame<'a>,
        statement: &'a Statement,
        span: Span,
    ) -> Result<()> {
        match *statement {
            Statement::Emit(ref range) => {
                for handle in range.clone() {
                    frame.values[handle.index()] = Some(self.expression(frame, handle)?);
                    self.watch_name(frame, handle);
                }
            }
            Statement::Break => frame.breaks.push(self.jump()),
            Statement::Continue => frame.continues.push(self.jump()),
            Statement::Return { value } => {
                if let Some((value, to)) = value.zip(frame.result) {
                    let (from, len) =
                        (self.registers(frame, value)?, self.len(self.ty(frame, value))?);
                    self.push(Op::Copy { to, from, len });
                }
                frame.returns.push(self.jump());
            }
            Statement::ControlBarrier(kinds) => self.push(Op::Barrier(kinds, span)),
            // With no invocation waiting for another, it orders nothing between them.
            Statement::MemoryBarrier(_) => {}
            Statement::Store { pointer, value } => self.store(frame, pointer, value, span)?,
            Statement::Atomic { pointer, fun, value, result } => {
                let to = self.atomic(frame, [pointer, value], fun, result, span)?;
                self.define(frame, result.zip(to));
            }
            Statement::WorkGroupUniformLoad { pointer, result } => {
                let place = self.place(frame, pointer)?;
                self.push(Op::Barrier(Barrier::WORK_GROUP, span));
                let to = self.load(frame, place, result, span)?;
                self.push(Op::Barrier(Barrier::WORK_GROUP, span));
                self.define(frame, Some((result, to)));
            }
            Statement::DebugPrintf { ref format, ref arguments } => {
                let arguments = arguments.iter().map(|&argument| self.registers(frame, argument));
                let arguments = arguments.collect::<Result<_>>()?;
                self.push(Op::Print { id: self.code.prints.len(), arguments, span });
                self.code.prints.push(print::Site::decode(format));
            }
            _ => {
                let result = self.resource_statement(frame, statement, span)?;
                self.define(frame, result);
            }
        }
        Ok(())
    }

    /// Says where a statement has left its result.
    fn define(&mut self, frame: &mut Frame<'a>, result: Option<(Handle<Expression>, Reg)>) {
        if let Some((handle, first)) = result {
            frame.values[handle.index()] = Some(Value::Registers(first));
            self.watch_name(frame, handle);
        }
    }

    /// A jump that [`land`](Self::land) will give a target.
    fn jump(&mut self) -> usize {
        self.push(Op::Jump { to: 0 });
        self.code.body.len() - 1
    }

    fn branch(&mut self, on: Reg, when: bool) -> usize {
        self.push(Op::Branch { on, when, to: 0 });
        self.code.body.len() - 1
    }

    /// Lets `jumps` go to the next op.
    fn land(&mut self, jumps: impl IntoIterator<Item = usize>) {
        let next = self.code.body.len();
        for jump in jumps {
            if let Op::Jump { to } | Op::Branch { to, .. } = &mut self.code.body[jump] {
                *to = next;
            }
        }
    }

    fn choice(
        &mut self,
        frame: &mut Frame<'a>,
        condition: Handle<Expression>,
        mut blocks: [&'a Block; 2],
    ) -> Result<()> {
        let (on, is_negated) = (self.registers(frame, condition)?, blocks[0].is_empty());
        if is_negated {
            blocks.reverse();
        }
        let mut past = self.branch(on, is_negated);
        self.block(frame, blocks[0])?;
        if !blocks[1].is_empty() {
            let otherwise = std::mem::replace(&mut past, self.jump());
            self.land([otherwise]);
            self.block(frame, blocks[1])?;
        }
        self.land([past]);
        Ok(())
    }

    fn switch(
        &mut self,
        frame: &mut Frame<'a>,
        selector: Handle<Expression>,
        cases: &'a [SwitchCase],
    ) -> Result<()> {
        let (selector, mut entries) = (self.int(frame, selector)?, Vec::new());
        for case in cases {
            let value = match case.value {
                SwitchValue::I32(value) => Some(i64::from(value).cast_unsigned()),
                SwitchValue::U32(value) => Some(value.into()),
                SwitchValue::Default => None,
            };
            let matches = value.map(|value| {
                let value = self.literal(value & crate::scalar::mask(selector.ty));
                self.binary(BinaryOperator::Equal, Scalar::U64, selector.reg, value)
            });
            entries.push(matches.transpose()?.map(|on| self.branch(on, true)));
        }
        let (default, outer) = (self.jump(), take(&mut frame.breaks));
        for (case, entry) in cases.iter().zip(entries) {
            self.land([entry.unwrap_or(default)]);
            self.block(frame, &case.body)?;
            if !case.fall_through {
                frame.breaks.push(self.jump());
            }
        }
        self.land(std::mem::replace(&mut frame.breaks, outer));
        Ok(())
    }

    fn repeat(
        &mut self,
        frame: &mut Frame<'a>,
        [body, continuing]: [&'a Block; 2],
        break_if: Option<Handle<Expression>>,
        span: Span,
    ) -> Result<()> {
        let (id, top) = (self.code.loops.len(), self.top);
        let outer = (take(&mut frame.breaks), take(&mut frame.continues));
        self.code.loops.push(Vec::new());
        self.open_loops.push((id, top));
        self.push(Op::Enter { id });
        let start = self.code.body.len();
        // The body's values stay in scope to the end of the loop.
        self.statements(frame, body)?;
        self.land(take(&mut frame.continues));
        self.statements(frame, continuing)?;
        if let Some(done) = break_if {
            let on = self.registers(frame, done)?;
            frame.breaks.push(self.branch(on, true));
        }
        self.push(Op::Repeat { id, to: start, span });
        self.land(take(&mut frame.breaks));
        (frame.breaks, frame.continues) = outer;
        self.open_loops.pop();
        self.top = top;
        Ok(())
    }
}
