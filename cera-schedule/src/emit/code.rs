//! The code that is being written: value numbering, and where each op goes.
//!
//! An op with no effect is written once for equal operands, and as early as they allow. Each open
//! loop has two *levels*: first its arithmetic on integers and its loads of inputs, and then the rest.
//! So invariants leave their loops, and the loads of an unrolled body are in flight together.
//!
//! ```text
//! loop { a = x[4*k]; b = x[4*k + 1];        level 2
//!        sum += a; sum += b; }              level 3
//! ```

use std::collections::HashMap;

use cera_ir::{
    Builder, Carried, Def, Jump, Kind, Nest, OpId, Operator, Place, Target, Value, VariableId,
};
use naga::{Barrier, BinaryOperator, Handle, Literal, Scalar, ScalarKind, Type, TypeInner};

/// What tells one op with no effect from another, beside its operands and its type.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Function {
    /// By its place in [`Code::operators`].
    Pure(usize),
    Load(VariableId),
    Length(VariableId),
}

pub struct Code {
    pub builder: Builder,
    /// The variable of each staged copy, by its key.
    pub copies: Vec<((OpId, i128, bool), VariableId)>,
    /// For the body and each open loop: the ops that are settled, and those of the two levels.
    open: Vec<[Vec<OpId>; 3]>,
    /// What has been loaded from memory that is written, with the guard, since that last was.
    loaded: HashMap<(VariableId, Vec<Value>, Option<Value>), Value>,
    levels: HashMap<Value, usize>,
    numbers: HashMap<(Function, Vec<Value>, Handle<Type>), Value>,
    operators: Vec<Operator>,
}

/// A loop that has been begun.
pub struct OpenLoop {
    op: OpId,
    carried: Vec<Carried>,
    /// The number of iterations before this one.
    pub count: Value,
    /// What it carries beside that.
    pub heads: Vec<Value>,
}

impl Code {
    /// No code yet, with the declarations of `nest` under the same handles.
    pub fn new(nest: &Nest) -> Self {
        let mut builder = Builder::new(nest.module.clone());
        builder.nest.variables.clone_from(&nest.variables);
        let (copies, loaded, levels, numbers, operators) = Default::default();
        Code { builder, copies, open: vec![Default::default()], loaded, levels, numbers, operators }
    }

    pub fn nest(&self) -> &Nest {
        &self.builder.nest
    }

    pub fn scalar(&mut self, scalar: Scalar) -> Handle<Type> {
        self.builder.ty(TypeInner::Scalar(scalar))
    }

    /// The `u32` that `value` wraps around to.
    pub fn word(&mut self, value: i128) -> Value {
        self.builder.literal(Literal::U32(value as u32))
    }

    fn last_level(&self) -> usize {
        2 * self.open.len() - 1
    }

    fn level_of(&self, values: &[Value]) -> usize {
        values.iter().filter_map(|value| self.levels.get(value)).copied().max().unwrap_or(0)
    }

    /// Moves the op that the builder has just made to `level`.
    fn place(&mut self, level: usize) {
        let op = self.builder.open.pop().expect("an op has been made");
        self.levels.extend(self.builder.nest[op].results.iter().map(|&it| (it, level)));
        self.open[level / 2][1 + level % 2].push(op);
    }

    fn numbered(
        &mut self,
        key: (Function, Vec<Value>, Handle<Type>),
        kind: Kind,
        is_early: bool,
    ) -> Value {
        if let Some(&known) = self.numbers.get(&key) {
            return known;
        }
        let value = self.builder.define(kind, key.2);
        self.place(self.level_of(&key.1) | usize::from(!is_early));
        self.numbers.insert(key, value);
        value
    }

    pub fn pure(&mut self, operator: Operator, operands: Vec<Value>, ty: Handle<Type>) -> Value {
        let known = self.operators.iter().position(|it| *it == operator);
        let number = known.unwrap_or(self.operators.len());
        self.operators.extend(known.is_none().then_some(operator));
        let nest = self.nest();
        let mut types = operands.iter().map(|&it| nest[it].ty).chain([ty]);
        let is_early =
            types.all(|it| nest.module.types[it].inner.scalar_kind() != Some(ScalarKind::Float));
        let key = (Function::Pure(number), operands.clone(), ty);
        self.numbered(key, Kind::Pure { operator, operands }, is_early)
    }

    /// `a op b`, which is of type `scalar`.
    pub fn binary(&mut self, op: BinaryOperator, [a, b]: [Value; 2], scalar: Scalar) -> Value {
        let ty = self.scalar(scalar);
        self.pure(Operator::Binary(op), vec![a, b], ty)
    }

    /// Loads from memory that nothing writes.
    pub fn input(&mut self, place: Place, ty: Handle<Type>) -> Value {
        let key = (Function::Load(place.root), place.path.iter().map(|it| it.index).collect(), ty);
        self.numbered(key, Kind::Load { place }, true)
    }

    /// Loads here, if `guard` holds or there is none. Gives the value, or else zero.
    pub fn load(&mut self, place: Place, ty: Handle<Type>, guard: Option<Value>) -> Value {
        let key = (place.root, place.path.iter().map(|it| it.index).collect(), guard);
        if let Some(&known) = self.loaded.get(&key) {
            return known;
        }
        let value = self.effect(Kind::Load { place }, Some(ty), guard).expect("it has a type");
        self.loaded.insert(key, value);
        value
    }

    /// Stores here, if `guard` holds or there is none.
    pub fn store(&mut self, place: Place, value: Value, guard: Option<Value>) {
        self.loaded.retain(|key, _| key.0 != place.root);
        self.effect(Kind::Store { place, value }, None, guard);
    }

    pub fn barrier(&mut self, memory: Barrier, waits: bool) {
        self.loaded.clear();
        self.effect(Kind::Barrier { memory, waits }, None, None);
    }

    pub fn length(&mut self, place: Place) -> Value {
        let key = (Function::Length(place.root), Vec::new(), self.scalar(Scalar::U32));
        self.numbered(key, Kind::Length { place }, true)
    }

    fn effect(
        &mut self,
        kind: Kind,
        ty: Option<Handle<Type>>,
        guard: Option<Value>,
    ) -> Option<Value> {
        let builder = &mut self.builder;
        let mut result = match ty {
            Some(ty) => Some(builder.define(kind, ty)),
            None => {
                builder.run(kind);
                None
            }
        };
        if let Some(condition) = guard {
            let (inner, op) = (std::mem::take(&mut builder.open), builder.reserve());
            let arms = [(inner, result), (Vec::new(), ty.map(|ty| builder.zero(ty)))];
            let [accept, reject] = arms.map(|(ops, value)| {
                builder
                    .region(ops, Jump { target: Target::After(op), values: Vec::from_iter(value) })
            });
            builder.fill(op, Kind::If { condition, accept, reject });
            result = ty.map(|ty| builder.value(ty, Def::Result(op)));
            builder.nest[op].results.extend(result);
        }
        self.place(self.last_level());
        result
    }

    /// Begins a loop of `trips` iterations that carries `starts`.
    pub fn begin_loop(&mut self, trips: i128, starts: &[Value]) -> OpenLoop {
        let (op, zero, end) = (self.builder.reserve(), self.word(0), self.word(trips));
        self.open.push(Default::default());
        self.loaded.clear();
        let level = self.last_level() - 1;
        let carried = [zero].into_iter().chain(starts.iter().copied()).map(|start| {
            let value = self.builder.value(self.builder.nest[start].ty, Def::Carried(op));
            self.levels.insert(value, level);
            Carried { value, start }
        });
        let carried: Vec<Carried> = carried.collect();
        let (count, heads) =
            (carried[0].value, Vec::from_iter(carried[1..].iter().map(|it| it.value)));

        let condition = self.binary(BinaryOperator::Less, [count, end], Scalar::BOOL);
        let guard = self.builder.reserve();
        let [accept, reject] =
            [(guard, Vec::new()), (op, heads.clone())].map(|(target, values)| {
                self.builder.region(Vec::new(), Jump { target: Target::After(target), values })
            });
        self.builder.fill(guard, Kind::If { condition, accept, reject });
        self.place(level);
        OpenLoop { op, carried, count, heads }
    }

    /// Ends the innermost loop, and gives what it has carried.
    pub fn end_loop(
        &mut self,
        OpenLoop { op, carried, count, heads }: OpenLoop,
        nexts: Vec<Value>,
    ) -> Vec<Value> {
        let one = self.word(1);
        let next = self.binary(BinaryOperator::Add, [count, one], Scalar::U32);
        let ops = self.open.pop().expect("a loop is open").concat();
        self.loaded.clear();
        let values = [next].into_iter().chain(nexts).collect();
        let builder = &mut self.builder;
        let body = builder.region(ops, Jump { target: Target::Repeat(op), values });
        let results =
            heads.iter().map(|&head| builder.value(builder.nest[head].ty, Def::Result(op)));
        let results: Vec<Value> = results.collect();
        builder.nest[op].results.clone_from(&results);
        builder.fill(op, Kind::Loop { carried, body });
        self.place(self.last_level());

        // What is loaded for the code behind it should not wait in registers through the loop.
        let [settled, early, late] = self.open.last_mut().expect("the body is open");
        settled.extend(early.drain(..).chain(late.drain(..)));
        results
    }

    /// Puts a barrier behind the loads of the innermost loop, if it has any and no loop within. A driver
    /// would else move them down to their uses, to save registers.
    pub fn fence(&mut self) {
        let ([settled, early, _], nest) = (&self.open[self.open.len() - 1], self.nest());
        if settled.is_empty() && early.iter().any(|&op| matches!(nest[op].kind, Kind::Load { .. }))
        {
            self.builder.run(Kind::Barrier { memory: Barrier::WORK_GROUP, waits: true });
            self.place(self.last_level() - 1);
        }
    }

    /// Drops the innermost loop.
    pub fn discard_loop(&mut self, _: OpenLoop) {
        self.open.pop();
        self.loaded.clear();
    }

    /// Takes all the ops so far. What is written next shares none of them.
    pub fn take(&mut self) -> Vec<OpId> {
        (self.loaded, self.levels, self.numbers) = Default::default();
        std::mem::take(&mut self.open[0]).concat()
    }

    /// Makes the code `head`, and then one of two `arms`, by a `condition` that `head` computes.
    pub fn fork(&mut self, head: Vec<OpId>, condition: Value, arms: [Vec<OpId>; 2]) {
        let op = self.builder.reserve();
        let jump = Jump { target: Target::After(op), values: Vec::new() };
        let [accept, reject] = arms.map(|ops| self.builder.region(ops, jump.clone()));
        self.builder.fill(op, Kind::If { condition, accept, reject });
        self.open[0][0] = head;
        self.place(self.last_level());
    }

    /// The nest, without the ops whose results nothing uses.
    pub fn finish(mut self) -> Nest {
        let ops = self.open.pop().expect("the body is open").concat();
        let body = self.builder.region(ops, Jump { target: Target::Return, values: Vec::new() });
        let mut nest = self.builder.nest;
        nest.body = body;
        let mut is_used = vec![false; nest.values.len()];
        sweep(&mut nest, body, &mut is_used);
        nest
    }
}

/// Drops the unused ops of `region`, from its end back.
fn sweep(nest: &mut Nest, region: cera_ir::RegionId, is_used: &mut [bool]) {
    nest[region].jump.values.iter().for_each(|value| is_used[value.index()] = true);
    let mut kept = Vec::new();
    for op in std::mem::take(&mut nest[region].ops).into_iter().rev() {
        let is_needed = nest[op].results.iter().any(|result| is_used[result.index()]);
        let is_guarded_load =
            matches!(nest[op].kind, Kind::If { .. }) && !nest[op].results.is_empty();
        let is_quiet =
            matches!(nest[op].kind, Kind::Pure { .. } | Kind::Load { .. } | Kind::Length { .. });
        if is_needed || !(is_quiet || is_guarded_load) {
            nest[op].kind.regions().for_each(|inner| sweep(nest, inner, is_used));
            nest[op].kind.uses(|value| is_used[value.index()] = true);
            kept.push(op);
        }
    }
    kept.reverse();
    nest[region].ops = kept;
}
