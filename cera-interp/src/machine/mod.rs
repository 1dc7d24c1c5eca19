//! Runs statements: calls, branches and loops.

mod expression;

use naga::valid::FunctionInfo;
use naga::{
    Arena, Block, BuiltIn, Expression, Function, Handle, Span, Statement, SwitchValue, TypeInner,
};

use crate::program::Program;
use crate::steering::{Node, Owner};
use crate::trial::{End, Fault, Property, Site, Trial};
use crate::value::{self, Root, Value};

enum Flow {
    Next,
    Break,
    Continue,
    Return(Value),
}

struct Frame<'a> {
    expressions: &'a Arena<Expression>,
    function: Option<(&'a Function, &'a FunctionInfo)>,
    arguments: Vec<Value>,
    values: Vec<Option<Value>>,
    cells: usize,
}

impl<'a> Frame<'a> {
    fn ty(&self, program: &'a Program, handle: Handle<Expression>) -> &'a TypeInner {
        let resolution =
            self.function.map_or_else(|| &program.info[handle], |pair| &pair.1[handle].ty);
        resolution.inner_with(&program.module.types)
    }
}

struct Machine<'a> {
    program: &'a Program<'a>,
    trial: &'a Trial,
    wanted: &'a dyn Fn(Site) -> bool,
    fuel: &'a mut usize,
    cells: Vec<Value>,
    /// For each cell, whether it can change the course of the invocation.
    steers: Vec<bool>,
    /// Counts the times that the invocation may have learnt something from another.
    effects: usize,
}

pub fn run(
    program: &Program,
    trial: &Trial,
    wanted: &dyn Fn(Site) -> bool,
    fuel: &mut usize,
) -> Result<(), End> {
    let module = program.module;
    let mut machine =
        Machine { program, trial, wanted, fuel, cells: Vec::new(), steers: Vec::new(), effects: 0 };
    for (handle, global) in module.global_variables.iter() {
        let value = match (global.init, global.space) {
            (Some(init), _) => machine.constant(init)?,
            (None, naga::AddressSpace::Private) => {
                value::zero(module, &module.types[global.ty].inner)
            }
            _ => Value::Unknown,
        };
        machine.cells.push(value);
        machine.steers.push(program.steering.has(Node::Private(handle)));
    }
    let function = &module.entry_points[0].function;
    let inputs =
        function.arguments.iter().map(|input| machine.input(input.ty, input.binding.as_ref()));
    machine.call(None, inputs.collect()).map(drop)
}

impl<'a> Machine<'a> {
    fn spend(&mut self) -> Result<(), End> {
        *self.fuel = self.fuel.checked_sub(1).ok_or(End::OutOfFuel)?;
        Ok(())
    }

    fn report(&self, fault: Fault) -> Result<(), End> {
        if (self.wanted)(fault.site) { Err(End::Fault(fault)) } else { Ok(()) }
    }

    fn input(&self, ty: Handle<naga::Type>, binding: Option<&naga::Binding>) -> Value {
        /// The commonest subgroup size.
        const LANES: u32 = 32;
        let (id, size) = (self.trial.id, self.trial.plan.workgroup_size);
        let local = [0, 1, 2].map(|axis| id[axis] % size[axis]);
        let index = (local[2] * size[1] + local[1]) * size[0] + local[0];
        let int = |value: u32| Value::Int(value.into());
        let vector = |lanes: [u32; 3]| Value::Parts(lanes.map(int).into());
        match (binding, &self.program.module.types[ty].inner) {
            (None, TypeInner::Struct { members, .. }) => Value::Parts(
                members
                    .iter()
                    .map(|member| self.input(member.ty, member.binding.as_ref()))
                    .collect(),
            ),
            (Some(naga::Binding::BuiltIn(builtin)), _) => match builtin {
                BuiltIn::GlobalInvocationId => vector(id),
                BuiltIn::LocalInvocationId => vector(local),
                BuiltIn::WorkGroupId => vector([0, 1, 2].map(|axis| id[axis] / size[axis])),
                BuiltIn::NumWorkGroups => vector(self.trial.plan.dispatch),
                BuiltIn::WorkGroupSize => vector(size),
                BuiltIn::LocalInvocationIndex => int(index),
                BuiltIn::SubgroupSize => int(LANES),
                BuiltIn::SubgroupInvocationId => int(index % LANES),
                BuiltIn::SubgroupId => int(index / LANES),
                BuiltIn::NumSubgroups => int(size.iter().product::<u32>().div_ceil(LANES)),
                _ => Value::Unknown,
            },
            _ => Value::Unknown,
        }
    }

    fn call(&mut self, owner: Owner, arguments: Vec<Value>) -> Result<Value, End> {
        let (function, info) = self.program.function(owner);
        let (module, cells) = (self.program.module, self.cells.len());
        let (expressions, values) = (&function.expressions, vec![None; function.expressions.len()]);
        let mut frame =
            Frame { expressions, function: Some((function, info)), arguments, values, cells };
        for (handle, local) in function.local_variables.iter() {
            let value = match local.init {
                Some(init) => self.value(&frame, init)?,
                None => value::zero(module, &module.types[local.ty].inner),
            };
            self.cells.push(value);
            self.steers.push(self.program.steering.has(Node::Local(owner, handle)));
        }
        let flow = self.block(&mut frame, &function.body)?;
        self.cells.truncate(cells);
        self.steers.truncate(cells);
        Ok(if let Flow::Return(value) = flow { value } else { Value::Unknown })
    }

    fn holds(&mut self, frame: &Frame<'a>, condition: Handle<Expression>) -> Result<bool, End> {
        match self.value(frame, condition)? {
            Value::Bool(value) => Ok(value),
            _ => Err(End::Lost),
        }
    }

    fn block(&mut self, frame: &mut Frame<'a>, block: &'a Block) -> Result<Flow, End> {
        for (statement, &span) in block.span_iter() {
            match self.statement(frame, statement, span)? {
                Flow::Next => {}
                flow => return Ok(flow),
            }
        }
        Ok(Flow::Next)
    }

    fn statement(
        &mut self,
        frame: &mut Frame<'a>,
        statement: &'a Statement,
        span: Span,
    ) -> Result<Flow, End> {
        let program = self.program;
        let mut produced = None;
        match *statement {
            Statement::Emit(ref range) => {
                for handle in range.clone() {
                    frame.values[handle.index()] = Some(self.evaluate(frame, handle)?);
                }
            }
            Statement::Block(ref block) => return self.block(frame, block),
            Statement::If { condition, ref accept, ref reject } => {
                let block = if self.holds(frame, condition)? { accept } else { reject };
                return self.block(frame, block);
            }
            Statement::Switch { selector, ref cases } => {
                let Value::Int(selector) = self.value(frame, selector)? else {
                    return Err(End::Lost);
                };
                let first = cases.iter().position(|case| match case.value {
                    SwitchValue::I32(value) => selector == value.into(),
                    SwitchValue::U32(value) => selector == value.into(),
                    SwitchValue::Default => false,
                });
                let first =
                    first.or(cases.iter().position(|case| case.value == SwitchValue::Default));
                for case in &cases[first.unwrap_or(cases.len())..] {
                    match self.block(frame, &case.body)? {
                        Flow::Next if case.fall_through => {}
                        Flow::Next | Flow::Break => break,
                        flow => return Ok(flow),
                    }
                }
            }
            Statement::Loop { ref body, ref continuing, break_if } => {
                return self.repeat(frame, [body, continuing], break_if, span);
            }
            Statement::Break => return Ok(Flow::Break),
            Statement::Continue => return Ok(Flow::Continue),
            Statement::Return { value: None } => return Ok(Flow::Return(Value::Unknown)),
            Statement::Return { value: Some(value) } => {
                return self.value(frame, value).map(Flow::Return);
            }
            Statement::Store { pointer, value } => {
                let (pointer, value) =
                    (self.follow(frame, pointer, "writes")?, self.value(frame, value)?);
                if let Root::Cell(cell) = pointer.root {
                    let mut path = pointer.path.iter();
                    let place = path.try_fold(&mut self.cells[cell], |place, &index| match place {
                        Value::Parts(parts) => parts.get_mut(index),
                        _ => None,
                    });
                    place.into_iter().for_each(|place| *place = value.clone());
                }
            }
            Statement::Call { function, ref arguments, result } => {
                let arguments = arguments.iter().map(|&argument| self.value(frame, argument));
                let arguments = arguments.collect::<Result<_, _>>()?;
                let value = self.call(Some(function), arguments)?;
                produced = result.map(|result| (result, value));
            }
            Statement::Atomic { pointer, result, .. } => {
                let offset = self.follow(frame, pointer, "updates")?.offset;
                self.effects += 1;
                produced =
                    result.map(|result| (result, self.data(frame.ty(program, result), offset)));
            }
            Statement::WorkGroupUniformLoad { pointer, result } => {
                self.effects += 1;
                produced = Some((result, self.load(frame, pointer, frame.ty(program, result))?));
            }
            Statement::SubgroupBallot { result, .. }
            | Statement::SubgroupGather { result, .. }
            | Statement::SubgroupCollectiveOperation { result, .. }
            | Statement::SubgroupBallotFindBit { result, .. } => {
                produced = Some((result, Value::Unknown))
            }
            _ => {}
        }
        if let Some((result, value)) = produced {
            frame.values[result.index()] = Some(value);
        }
        Ok(Flow::Next)
    }

    /// Runs a loop. It never ends if every variable that steers comes back to a value that it has had.
    fn repeat(
        &mut self,
        frame: &mut Frame<'a>,
        blocks: [&'a Block; 2],
        break_if: Option<Handle<Expression>>,
        span: Span,
    ) -> Result<Flow, End> {
        let mut earlier: Option<(usize, Vec<Value>)> = None;
        for count in 0u64.. {
            self.spend()?;
            if earlier.as_ref().is_some_and(|(effects, cells)| {
                let mut pairs = cells.iter().zip(&self.cells).zip(&self.steers);
                *effects == self.effects
                    && pairs.all(|((then, now), steers)| !steers || then == now)
            }) {
                let site = Site { property: Property::Termination, span };
                self.report(Fault { site, what: "never leaves this loop".to_owned() })?;
                return Err(End::Lost);
            }
            if count >= 8 && count.is_power_of_two() {
                earlier = Some((self.effects, self.cells.clone()));
            }
            for block in blocks {
                match self.block(frame, block)? {
                    Flow::Next | Flow::Continue => {}
                    Flow::Break => return Ok(Flow::Next),
                    flow @ Flow::Return(_) => return Ok(flow),
                }
            }
            if break_if.map(|done| self.holds(frame, done)).transpose()? == Some(true) {
                break;
            }
        }
        Ok(Flow::Next)
    }
}
