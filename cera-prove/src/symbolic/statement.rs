//! Runs statements. Branches are both taken, and merged where they join. Calls are inlined.

use naga::{Block, Span, Statement, SwitchCase, SwitchValue, TypeInner};

use super::value::{State, Value};
use super::{Executor, Frame};
use crate::logic::{Atom, Cond, Source};
use crate::slice::{Node, Owner};

/// The states that have left the current block, and wait for the statement that they go to.
#[derive(Default)]
pub(super) struct Exits {
    pub breaks: Vec<State>,
    pub continues: Vec<State>,
    pub returns: Vec<State>,
}

impl Exits {
    pub fn count(&self) -> usize {
        self.breaks.len() + self.continues.len() + self.returns.len()
    }
}

/// Where a statement with several ways through it began.
#[derive(Clone, Copy)]
pub(super) struct Fork {
    pub depth: usize,
    pub horizon: Atom,
    exits: usize,
}

impl<'a> Executor<'a, '_> {
    /// Runs a function to its end and returns its result.
    pub(super) fn call(&mut self, owner: Owner, arguments: Vec<Value>) -> Value {
        let (function, info) = self.subject.function(owner);
        let (module, cells) = (self.subject.module, self.state.cells.len());
        let mut frame = Frame {
            expressions: &function.expressions,
            function: Some((function, info)),
            owner,
            arguments,
            values: vec![None; function.expressions.len()],
            cells,
        };
        for (handle, local) in function.local_variables.iter() {
            if !self.subject.slice.has(Node::Local(owner, handle)) {
                self.state.cells.push(Value::Other);
                continue;
            }
            let mut value = Value::zero(module, &module.types[local.ty].inner);
            if let Some(init) = local.init {
                let init = self.value(&frame, init);
                value = value.replaced(&mut self.logic.terms, &init);
            }
            self.state.cells.push(value);
        }
        let result = function.result.as_ref().map(|result| &module.types[result.ty].inner);
        self.state.cells.push(result.map_or(Value::Other, |ty| Value::zero(module, ty)));

        let mut exits = Exits::default();
        let fork = self.fork(&exits);
        self.block(&mut frame, &function.body, &mut exits);
        let mut ends = std::mem::take(&mut exits.returns);
        ends.push(self.take_state());
        self.join(ends, fork, &exits);
        let result = self.state.cells.pop().unwrap_or(Value::Other);
        self.state.cells.truncate(cells);
        result
    }

    pub(super) fn take_state(&mut self) -> State {
        std::mem::replace(&mut self.state, State::dead())
    }

    pub(super) fn fork(&self, exits: &Exits) -> Fork {
        let depth = self.state.context.path.len();
        Fork { depth, horizon: self.logic.terms.horizon(), exits: exits.count() }
    }

    /// Goes on from `ends`. If nothing else has left since `fork`, the branches taken since then
    /// tell no states apart any more. What they say of a loop's last values stays as a fact.
    pub(super) fn join(&mut self, ends: Vec<State>, fork: Fork, exits: &Exits) {
        let terms = &mut self.logic.terms;
        self.state = State::merge_all(ends, terms);
        let context = &mut self.state.context;
        if exits.count() == fork.exits && context.path.last() != Some(&Cond::FALSE) {
            for cond in context.path.split_off(fork.depth.min(context.path.len())) {
                if terms.support(cond).range(fork.horizon..).any(|&atom| terms.is_local(atom)) {
                    context.facts.push(cond);
                }
            }
        }
    }

    pub(super) fn block(&mut self, frame: &mut Frame<'a>, block: &'a Block, exits: &mut Exits) {
        for (statement, &span) in block.span_iter() {
            self.steps += 1;
            self.check_budget(span);
            if self.state.is_dead() || self.has_stopped() {
                return;
            }
            self.statement(frame, statement, span, exits);
        }
    }

    fn statement(
        &mut self,
        frame: &mut Frame<'a>,
        statement: &'a Statement,
        span: Span,
        exits: &mut Exits,
    ) {
        let subject = self.subject;
        let mut arbitrary = None;
        match *statement {
            Statement::Emit(ref range) => {
                for handle in range.clone() {
                    frame.values[handle.index()] = Some(self.evaluate(frame, handle));
                    self.check_budget(frame.expressions.get_span(handle));
                    if self.stop.is_some() {
                        break;
                    }
                }
            }
            Statement::Block(ref block) => self.block(frame, block, exits),
            Statement::If { condition, ref accept, ref reject } => {
                let cond = self.condition(frame, condition);
                let (fork, entry) = (self.fork(exits), self.take_state());
                let ends = [(cond, accept), (!cond, reject)].map(|(cond, block)| {
                    self.state = entry.branch(cond);
                    self.block(frame, block, exits);
                    self.take_state()
                });
                self.join(ends.into(), fork, exits);
            }
            Statement::Switch { selector, ref cases } => {
                let selector = self.integer(frame, selector);
                self.switch(frame, &selector, cases, exits);
            }
            Statement::Loop { ref body, ref continuing, break_if } => {
                self.repeat(frame, &super::loops::Loop { body, continuing, break_if, span }, exits);
            }
            Statement::Break => exits.breaks.push(self.take_state()),
            Statement::Continue => exits.continues.push(self.take_state()),
            Statement::Return { value } => {
                if let Some(value) = value.map(|value| self.value(frame, value))
                    && let Some(result) = self.state.cells.last_mut()
                {
                    *result = result.replaced(&mut self.logic.terms, &value);
                }
                exits.returns.push(self.take_state());
            }
            Statement::Store { pointer, value } => {
                let value = self.value(frame, value);
                self.store(frame, pointer, &value);
            }
            Statement::Call { function, ref arguments, result } => {
                let arguments =
                    arguments.iter().map(|&argument| self.value(frame, argument)).collect();
                let value = self.call(Some(function), arguments);
                if let Some(result) = result {
                    frame.values[result.index()] = Some(value);
                }
            }
            Statement::Atomic { pointer, result, .. } => {
                self.store(frame, pointer, &Value::Other);
                arbitrary = result;
            }
            Statement::WorkGroupUniformLoad { pointer, result } => {
                self.place(frame, pointer);
                arbitrary = Some(result);
            }
            Statement::SubgroupBallot { result, .. }
            | Statement::SubgroupGather { result, .. }
            | Statement::SubgroupCollectiveOperation { result, .. }
            | Statement::SubgroupBallotFindBit { result, .. } => arbitrary = Some(result),
            Statement::CooperativeStore { target, ref data } => match *frame.ty(subject, target) {
                TypeInner::CooperativeMatrix { columns, rows, .. } => {
                    self.tile(frame, data, (columns as i128).max(rows as i128), span);
                }
                _ => self.give_up("this store is not modelled", span),
            },
            Statement::ImageStore { .. } | Statement::ImageAtomic { .. } => self.texel(span),
            Statement::ControlBarrier(_)
            | Statement::MemoryBarrier(_)
            | Statement::DebugPrintf { .. } => {}
            _ => self.give_up("this statement is not modelled", span),
        }
        if let Some(result) = arbitrary {
            let shape = Value::zero(subject.module, frame.ty(subject, result));
            frame.values[result.index()] =
                Some(shape.scrambled(&mut self.logic.terms, Source::Data));
        }
    }

    fn switch(
        &mut self,
        frame: &mut Frame<'a>,
        selector: &super::value::Int,
        cases: &'a [SwitchCase],
        exits: &mut Exits,
    ) {
        let selector = self.exact(selector);
        let terms = &mut self.logic.terms;
        let matches = cases.iter().map(|case| match case.value {
            SwitchValue::I32(value) => Some(terms.eq(&selector, i128::from(value))),
            SwitchValue::U32(value) => Some(terms.eq(&selector, i128::from(value))),
            SwitchValue::Default => None,
        });
        let matches: Vec<Option<Cond>> = matches.collect();
        let otherwise = !terms.any(matches.iter().flatten().copied());

        let (fork, entry) = (self.fork(exits), self.take_state());
        let outer = std::mem::take(&mut exits.breaks);
        for (case, cond) in cases.iter().zip(matches) {
            let fallen = self.take_state();
            self.state =
                fallen.merge(entry.branch(cond.unwrap_or(otherwise)), &mut self.logic.terms);
            self.block(frame, &case.body, exits);
            if !case.fall_through {
                exits.breaks.push(self.take_state());
            }
        }
        let mut ends = std::mem::replace(&mut exits.breaks, outer);
        ends.push(self.take_state());
        self.join(ends, fork, exits);
    }
}
