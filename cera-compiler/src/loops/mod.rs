//! Shows that ordinary loops end, with no solver, so that the runtime can drop wgpu's loop counters.
//!
//! The entry point is walked once, through its calls, with a range for each integer. The ends of a
//! range are expressions of the contract's symbols, so the answer is a list of conditions for each
//! launch to evaluate: `while i < n { i += 256 }` ends if `n + 255 <= 4294967295`.
//!
//! A loop ends if, on every path back to its start, one variable has moved the same way without
//! wrapping around: there are only so many 32-bit values. Failing that, a loop that runs a small,
//! fixed number of times is followed to its end. Memory other than the params holds any value.
//! Whatever is not understood is unknown, and so can only cost the claim, never falsify it.

mod arithmetic;
mod bound;
mod frame;
mod inputs;
mod state;
mod verdict;

use std::collections::BTreeMap;
use std::rc::Rc;

use cera_contract::{Contract, Expr};
use naga::valid::{FunctionInfo, ModuleInfo};
use naga::{Block, Expression, Function, GlobalVariable, Handle, Module, Statement};

use self::arithmetic::Arithmetic;
use self::bound::{Bound, Range};
use self::frame::{Frame, Place};
use self::state::{Int, State, Step, Value, Var};
use crate::ir;

/// The statements that may be walked. Calls are walked at each call site, which can be exponential.
const FUEL: u32 = 200_000;
/// How many times a loop is followed around: enough to halve any `u32` down to zero.
const MAX_UNROLL: usize = 34;

/// Conditions under which every loop of the module's one entry point ends, if any are found.
///
/// They assume a launch that has passed validation, with the dispatch that the contract gives.
pub(crate) fn end_if(module: &Module, contract: &Contract) -> Option<Vec<Expr>> {
    let info = ir::infer_types(module).ok()?;
    let params =
        contract.params.as_ref().and_then(|params| ir::global_at(module, params.location.slot()));
    let mut walk = Walk {
        module,
        info: &info,
        contract,
        params,
        math: Arithmetic::default(),
        conditions: Vec::new(),
        fuel: FUEL,
    };
    let function = &module.entry_points.first()?.function;
    let arguments = function.arguments.iter();
    let arguments = arguments.map(|input| {
        inputs::builtin(module, contract, input.ty, input.binding.as_ref(), &mut walk.math.ids)
    });
    let frame = Frame::new(function, info.get_entry_point(0), 0, arguments.collect(), Vec::new());
    walk.function(frame, State::default())?;
    Some(walk.conditions.into_iter().map(Bound::into_expr).collect())
}

/// The walk. Its methods return `None` when a loop cannot be shown to end.
struct Walk<'a> {
    module: &'a Module,
    info: &'a ModuleInfo,
    contract: &'a Contract,
    params: Option<Handle<GlobalVariable>>,
    math: Arithmetic,
    conditions: Vec<Bound>,
    fuel: u32,
}

/// The states in which a block is left early. `None` where it never is.
#[derive(Default)]
struct Exits {
    broke: Option<State>,
    continued: Option<State>,
    returned: Option<State>,
}

impl<'a> Frame<'a> {
    fn new(
        function: &'a Function,
        info: &'a FunctionInfo,
        depth: usize,
        arguments: Vec<Value>,
        targets: Vec<Option<Place>>,
    ) -> Self {
        Frame {
            function,
            info,
            depth,
            arguments,
            values: vec![None; function.expressions.len()],
            targets,
        }
    }
}

impl<'a> Walk<'a> {
    fn spend(&mut self) -> Option<()> {
        self.fuel = self.fuel.checked_sub(1)?;
        Some(())
    }

    fn merge_into(&mut self, into: &mut Option<State>, state: Option<State>) {
        *into = self.math.ids.merge(into.take(), state);
    }

    /// The state in which the function returns.
    fn function(&mut self, mut frame: Frame<'a>, mut state: State) -> Option<Option<State>> {
        let function = frame.function;
        for (handle, local) in function.local_variables.iter() {
            if let Some(init) = local.init {
                state.vars.insert(
                    Var::Local(frame.depth, handle),
                    self.constant(&function.expressions, init),
                );
            }
        }
        let mut exits = Exits::default();
        let end = self.block(&mut frame, &function.body, Some(state), &mut exits)?;
        let mut end = self.math.ids.merge(end, exits.returned);
        if let Some(state) = &mut end {
            state
                .vars
                .retain(|var, _| !matches!(var, Var::Local(depth, _) if *depth == frame.depth));
        }
        Some(end)
    }

    /// The state in which the block's end is reached.
    fn block(
        &mut self,
        frame: &mut Frame<'a>,
        block: &'a Block,
        mut state: Option<State>,
        exits: &mut Exits,
    ) -> Option<Option<State>> {
        for statement in block {
            let Some(current) = state else { break };
            self.spend()?;
            state = self.statement(frame, statement, current, exits)?;
        }
        Some(state)
    }

    fn statement(
        &mut self,
        frame: &mut Frame<'a>,
        statement: &'a Statement,
        mut state: State,
        exits: &mut Exits,
    ) -> Option<Option<State>> {
        let exit = match statement {
            Statement::Break => &mut exits.broke,
            Statement::Continue => &mut exits.continued,
            Statement::Return { value } => {
                let value = value.map(|value| self.value(frame, value)).unwrap_or_default();
                state.vars.insert(Var::Result, value);
                &mut exits.returned
            }
            Statement::Block(block) => return self.block(frame, block, Some(state), exits),
            Statement::If { condition, accept, reject } => {
                let condition = self.value(frame, *condition);
                let accepted = self.block(frame, accept, state.given(&condition, true), exits)?;
                let rejected = self.block(frame, reject, state.given(&condition, false), exits)?;
                return Some(self.math.ids.merge(accepted, rejected));
            }
            Statement::Switch { cases, .. } => {
                let outer_breaks = exits.broke.take();
                let mut fallen = None;
                for case in cases {
                    let entry = self.math.ids.merge(fallen.take(), Some(state.clone()));
                    let end = self.block(frame, &case.body, entry, exits)?;
                    self.merge_into(
                        if case.fall_through { &mut fallen } else { &mut exits.broke },
                        end,
                    );
                }
                return Some(std::mem::replace(&mut exits.broke, outer_breaks));
            }
            Statement::Loop { body, continuing, break_if } => {
                let shape = Loop { body, continuing, break_if: *break_if };
                let kept = self.conditions.len();
                let inner = self.by_counter(frame, &shape, &state).or_else(|| {
                    self.conditions.truncate(kept);
                    self.by_unrolling(frame, &shape, state)
                })?;
                self.merge_into(&mut exits.returned, inner.returned);
                return Some(inner.broke);
            }
            Statement::Call { function, arguments, result } => {
                return self.call(frame, *function, arguments, *result, state);
            }
            simple => {
                self.effect(frame, simple, &mut state);
                return Some(Some(state));
            }
        };
        self.merge_into(exit, Some(state));
        Some(None)
    }

    /// Runs a statement that control passes straight through.
    fn effect(&mut self, frame: &mut Frame, statement: &Statement, state: &mut State) {
        match *statement {
            Statement::Emit(ref range) => {
                range.clone().for_each(|handle| self.emit(frame, handle, state))
            }
            Statement::Store { pointer, value } => match self.place(frame, pointer) {
                Some(Place { var, whole: true }) => {
                    drop(state.vars.insert(var, self.value(frame, value)))
                }
                Some(Place { var, .. }) => drop(state.vars.remove(&var)),
                None => {}
            },
            Statement::CooperativeStore { data, .. } => {
                self.place(frame, data.pointer).and_then(|place| state.vars.remove(&place.var));
            }
            // Each time round a loop, these are new values.
            Statement::Atomic { result: Some(result), .. }
            | Statement::WorkGroupUniformLoad { result, .. }
            | Statement::SubgroupBallot { result, .. }
            | Statement::SubgroupGather { result, .. }
            | Statement::SubgroupBallotFindBit { result, .. }
            | Statement::SubgroupCollectiveOperation { result, .. } => {
                drop(self.record(frame, result, Value::Unknown))
            }
            _ => {}
        }
    }

    /// The frame of a call from `frame`, without the arguments' values.
    fn callee(
        &self,
        frame: &Frame,
        function: Handle<Function>,
        arguments: &[Handle<Expression>],
    ) -> Frame<'a> {
        let targets = arguments.iter().map(|&argument| self.place(frame, argument)).collect();
        Frame::new(
            &self.module.functions[function],
            &self.info[function],
            frame.depth + 1,
            Vec::new(),
            targets,
        )
    }

    fn call(
        &mut self,
        frame: &mut Frame<'a>,
        function: Handle<Function>,
        arguments: &[Handle<Expression>],
        result: Option<Handle<Expression>>,
        state: State,
    ) -> Option<Option<State>> {
        let mut callee = self.callee(frame, function, arguments);
        callee.arguments = arguments.iter().map(|&argument| self.value(frame, argument)).collect();
        let mut end = self.function(callee, state)?;
        let returned = end.as_mut().and_then(|state| state.vars.remove(&Var::Result));
        if let Some(result) = result {
            self.record(frame, result, returned.unwrap_or_default());
        }
        Some(end)
    }

    /// Lists the variables that `block` may change, each with its signedness if it is an integer.
    fn written(
        &mut self,
        frame: &Frame,
        block: &Block,
        vars: &mut BTreeMap<Var, Option<bool>>,
    ) -> Option<()> {
        for statement in block {
            self.spend()?;
            match statement {
                Statement::Store { pointer, value }
                | Statement::CooperativeStore {
                    data: naga::CooperativeData { pointer, .. },
                    target: value,
                } => {
                    if let Some(place) = self.place(frame, *pointer) {
                        let ty = frame.info[*value].ty.inner_with(&self.module.types);
                        vars.insert(place.var, inputs::signedness(ty).filter(|_| place.whole));
                    }
                }
                Statement::Call { function, arguments, .. } => {
                    let callee = self.callee(frame, *function, arguments);
                    self.written(&callee, &callee.function.body, vars)?;
                    vars.retain(
                        |var, _| !matches!(var, Var::Local(depth, _) if *depth == callee.depth),
                    );
                }
                Statement::Block(block) => self.written(frame, block, vars)?,
                Statement::If { accept: a, reject: b, .. }
                | Statement::Loop { body: a, continuing: b, .. } => {
                    self.written(frame, a, vars)?;
                    self.written(frame, b, vars)?;
                }
                Statement::Switch { cases, .. } => {
                    cases.iter().try_for_each(|case| self.written(frame, &case.body, vars))?
                }
                _ => {}
            }
        }
        Some(())
    }

    /// One time round the loop: the state in which the next begins.
    fn iterate(
        &mut self,
        frame: &mut Frame<'a>,
        shape: &Loop<'a>,
        state: State,
        exits: &mut Exits,
    ) -> Option<Option<State>> {
        let end = self.block(frame, shape.body, Some(state), exits)?;
        let end = self.math.ids.merge(end, exits.continued.take());
        let end = self.block(frame, shape.continuing, end, exits)?;
        let (Some(state), Some(condition)) = (&end, shape.break_if) else { return Some(end) };
        let condition = self.value(frame, condition);
        self.merge_into(&mut exits.broke, state.given(&condition, true));
        Some(state.given(&condition, false))
    }

    /// Walks an arbitrary iteration, in which all that the loop changes starts unknown.
    fn by_counter(
        &mut self,
        frame: &mut Frame<'a>,
        shape: &Loop<'a>,
        before: &State,
    ) -> Option<Exits> {
        let mut written = BTreeMap::new();
        self.written(frame, shape.body, &mut written)?;
        self.written(frame, shape.continuing, &mut written)?;
        let mut state = before.clone();
        let mut counters = Vec::new();
        for (var, signed) in written {
            state.vars.remove(&var);
            if let Some(signed) = signed {
                let id = self.math.ids.fresh();
                let steps = vec![(id, Step::Add(Range::exactly(0)))];
                let start = Rc::new(Int { id, signed, range: Range::of_type(signed), steps });
                state.vars.insert(var, Value::Int(Rc::clone(&start)));
                counters.push((var, start));
            }
        }

        let mut exits = Exits::default();
        if let Some(again) = self.iterate(frame, shape, state, &mut exits)? {
            let each =
                counters.iter().map(|(var, start)| verdict::moves_on(*var, start, before, &again));
            let condition = each.fold(Bound::from(0), |any, one| any.or(&one));
            match condition.constant() {
                Some(0) => return None,
                None if !self.conditions.contains(&condition) => self.conditions.push(condition),
                _ => {}
            }
        }
        Some(exits)
    }

    fn by_unrolling(
        &mut self,
        frame: &mut Frame<'a>,
        shape: &Loop<'a>,
        mut state: State,
    ) -> Option<Exits> {
        let mut exits = Exits::default();
        for _ in 0..MAX_UNROLL {
            match self.iterate(frame, shape, state, &mut exits)? {
                Some(again) => state = again,
                None => return Some(exits),
            }
        }
        None
    }
}

struct Loop<'a> {
    body: &'a Block,
    continuing: &'a Block,
    break_if: Option<Handle<Expression>>,
}
