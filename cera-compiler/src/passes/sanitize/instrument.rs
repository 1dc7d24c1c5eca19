//! Puts a call to a check in front of each access and each barrier.

use std::collections::{HashMap, HashSet};

use cera_contract::{Feature, Property, Site};
use naga::BinaryOperator::{Add, Less, LogicalAnd, Multiply};
use naga::valid::FunctionInfo;
use naga::{
    ArraySize, AtomicFunction, Barrier, Block, BuiltIn, CooperativeData, Expression, Function,
    GlobalVariable, Handle, Literal, Module, Override, Scalar, ScalarKind, Statement, Type,
    TypeInner,
};

use super::atomics::{self, Atomics, Crowd};
use super::sites::Sites;
use super::watched::{Watched, global_of, is_barrier};
use crate::ir::{self, Body, Rewrite};
use crate::source::Span;

pub(super) type Value = Handle<Expression>;

/// What the functions of one module share.
pub(super) struct Shared<'a, 'u> {
    pub contract: &'a cera_contract::Contract,
    pub module: &'a Module,
    pub watched: &'a Watched,
    pub atomics: Atomics,
    /// The checks, by name.
    pub functions: HashMap<String, Handle<Function>>,
    /// What `cera_begin` takes: a `vec3<u32>`, a `u32` and the switch.
    pub inputs: (Handle<Type>, Handle<Type>, Handle<Override>),
    pub sites: &'a mut Sites<'u>,
}

pub(super) struct Instrument<'a, 'b, 'u> {
    pub shared: &'b mut Shared<'a, 'u>,
    function: &'a Function,
    info: &'a FunctionInfo,
    is_entry: bool,
    peeks: HashSet<Value>,
    part_stores: HashSet<Value>,
    /// On a line that allows `bounds`: whether the indices of the access at hand are in range.
    inside: Option<Value>,
}

/// What an access does.
#[derive(Clone, Copy)]
pub(super) struct Use {
    /// Whether it needs the value that is there.
    pub reads: bool,
    pub writes: bool,
    pub sharing: Sharing,
}

/// What other invocations may do to a place meanwhile.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Sharing {
    /// They may read it, if this access only reads.
    Alone,
    /// It is an atomic. In workgroup memory they may do the like, and in a buffer anything.
    Among(Crowd),
    Free,
}

const READ: Use = Use { reads: true, writes: false, sharing: Sharing::Alone };
const WRITE: Use = Use { reads: false, writes: true, sharing: Sharing::Alone };
/// Only the indices are checked.
const ADDRESS: Use = Use { reads: false, writes: false, sharing: Sharing::Free };

impl Rewrite for Instrument<'_, '_, '_> {
    fn begin(&mut self, body: &mut Body) {
        if !self.is_entry {
            return;
        }
        let (uvec3, uint, switch) = self.shared.inputs;
        let inputs = [
            ("cera_id", uvec3, BuiltIn::WorkGroupId),
            ("cera_count", uvec3, BuiltIn::NumWorkGroups),
            ("cera_local_index", uint, BuiltIn::LocalInvocationIndex),
        ];
        let [id, count, local] =
            inputs.map(|(name, ty, which)| body.builtin(self.shared.module, name, ty, which));
        let switch = body.add(Expression::Override(switch));
        self.call(body, "cera_begin", &[id, count, local, switch]);
    }

    fn expression(&mut self, body: &mut Body, old: Value, new: Expression) -> Value {
        match self.function.expressions[old] {
            Expression::Load { pointer } => {
                let how = self.atomically(pointer, READ, Crowd::Loads, self.peeks.contains(&old));
                let is_unwritten = self.access(body, pointer, how);
                let value = body.add(new);
                return is_unwritten
                    .and_then(|it| self.tame(body, old, value, it))
                    .unwrap_or(value);
            }
            Expression::Access { base, .. } if self.ty(base).pointer_space().is_none() => {
                self.index(body, old, READ);
            }
            Expression::CooperativeLoad { columns, rows, data, .. } => {
                self.tile(body, data, (columns as u32, rows as u32), READ);
            }
            _ => {}
        }
        body.add(new)
    }

    fn statement(&mut self, body: &mut Body, old: &Statement, new: Statement) {
        if is_barrier(old) {
            self.arrive(body);
        }
        match *old {
            Statement::Return { .. } if self.is_entry => self.call(body, "cera_end", &[]),
            Statement::Store { pointer, .. } => {
                let locks = &self.shared.atomics.locks;
                let unlocks = self.global(pointer).is_some_and(|global| locks.contains(&global));
                self.access(body, pointer, self.atomically(pointer, WRITE, Crowd::Stores, unlocks));
            }
            Statement::Atomic { pointer, fun, result, .. } => {
                let overwrites = fun == AtomicFunction::Exchange { compare: None }
                    && result.is_none()
                    || self.part_stores.contains(&pointer);
                let sharing = Sharing::Among(Crowd::Updates);
                self.access(body, pointer, Use { reads: !overwrites, writes: true, sharing });
            }
            Statement::Call { ref arguments, .. } => {
                for &argument in arguments {
                    if self.ty(argument).pointer_space().is_some() {
                        self.address(body, argument, ADDRESS);
                    }
                }
            }
            Statement::CooperativeStore { target, data } => {
                if let TypeInner::CooperativeMatrix { columns, rows, .. } = *self.ty(target) {
                    self.tile(body, data, (columns as u32, rows as u32), WRITE);
                }
            }
            Statement::WorkGroupUniformLoad { pointer, .. } => {
                self.address(body, pointer, ADDRESS);
                self.barrier(body, Barrier::WORK_GROUP);
            }
            Statement::ControlBarrier(flags) | Statement::MemoryBarrier(flags) => {
                self.barrier(body, flags)
            }
            _ => {}
        }
        body.push(new);
    }
}

impl<'a, 'b, 'u> Instrument<'a, 'b, 'u> {
    pub fn new(
        shared: &'b mut Shared<'a, 'u>,
        function: &'a Function,
        info: &'a FunctionInfo,
        is_entry: bool,
    ) -> Self {
        let (peeks, part_stores) = (atomics::peeks(function), crate::ir::part_stores(function));
        Instrument { shared, function, info, is_entry, peeks, part_stores, inside: None }
    }

    fn ty(&self, old: Value) -> &'a TypeInner {
        self.info[old].ty.inner_with(&self.shared.module.types)
    }

    /// The type of `old`, or of what it points to.
    fn target(&self, old: Value) -> TypeInner {
        match self.ty(old).pointer_base_type() {
            Some(base) => base.inner_with(&self.shared.module.types).clone(),
            None => self.ty(old).clone(),
        }
    }

    pub fn call(&self, body: &mut Body, check: &str, arguments: &[Value]) {
        body.push(Statement::Call {
            function: self.shared.functions[check],
            arguments: arguments.to_vec(),
            result: None,
        });
    }

    /// Calls a check that has a result.
    pub fn ask(&self, body: &mut Body, check: &str, arguments: &[Value]) -> Value {
        let function = self.shared.functions[check];
        let result = body.function.expressions.append(Expression::CallResult(function), body.span);
        body.push(Statement::Call {
            function,
            arguments: arguments.to_vec(),
            result: Some(result),
        });
        result
    }

    fn arrive(&mut self, body: &mut Body) {
        let sites = &mut *self.shared.sites;
        let span = sites.unit.line_map.locate(body.span);
        let barrier = sites.barrier(span.as_ref());
        if !sites.allows(Property::Barriers, span.as_ref()) {
            let barrier = body.u32(barrier);
            self.call(body, "cera_arrive", &[barrier]);
        }
    }

    fn barrier(&self, body: &mut Body, flags: Barrier) {
        let orders = [Barrier::STORAGE, Barrier::WORK_GROUP]
            .map(|space| body.u32(flags.contains(space).into()));
        self.call(body, "cera_barrier", &orders);
    }

    /// The global that `old` leads into.
    pub fn global(&self, old: Value) -> Option<Handle<GlobalVariable>> {
        global_of(self.function, old)
    }

    /// The place among the contract's bindings of the buffer that `old` leads into.
    pub fn binding(&self, old: Value) -> Option<usize> {
        self.shared.watched.bindings.get(&self.global(old)?).copied()
    }

    /// `how`, for a load or a store that may be atomic. One that `is_idiom` races with nothing.
    fn atomically(&self, pointer: Value, how: Use, crowd: Crowd, is_idiom: bool) -> Use {
        match self.target(pointer) {
            TypeInner::Atomic(_) if is_idiom => Use { sharing: Sharing::Free, ..how },
            TypeInner::Atomic(_) => Use { sharing: Sharing::Among(crowd), ..how },
            _ => how,
        }
    }

    /// The loaded `value` of `old`, or zero if it is an integer that `is_unwritten`. The poison would
    /// keep a loop going for hours, and so keep the fault from being reported.
    fn tame(
        &self,
        body: &mut Body,
        old: Value,
        value: Value,
        is_unwritten: Value,
    ) -> Option<Value> {
        let (size, scalar) = self.ty(old).vector_size_and_scalar()?;
        // naga could no longer tell that a tile's loop is uniform.
        let has_tiles = self.shared.contract.features.contains(&Feature::CooperativeMatrix);
        if has_tiles || !matches!(scalar.kind, ScalarKind::Uint | ScalarKind::Sint) {
            return None;
        }
        let zero = body.add(Expression::Literal(Literal::zero(scalar)?));
        let accept = size.map_or(zero, |size| body.add(Expression::Splat { size, value: zero }));
        Some(body.add(Expression::Select { condition: is_unwritten, accept, reject: value }))
    }

    /// The name of what `old` is a part of.
    fn name(&self, old: Value) -> String {
        let root = ir::root(self.function, old);
        let Shared { contract, module, .. } = *self.shared;
        let name = match (self.binding(root), &self.function.expressions[root]) {
            (Some(place), _) => Some(&contract.bindings[place].name),
            (_, &Expression::Load { pointer }) => return self.name(pointer),
            (_, &Expression::GlobalVariable(global)) => {
                module.global_variables[global].name.as_ref()
            }
            (_, &Expression::Constant(constant)) => module.constants[constant].name.as_ref(),
            (_, &Expression::LocalVariable(local)) => {
                self.function.local_variables[local].name.as_ref()
            }
            (_, &Expression::FunctionArgument(index)) => {
                self.function.arguments[index as usize].name.as_ref()
            }
            _ => self.function.named_expressions.get(&root),
        };
        name.map_or("a temporary", String::as_str).to_owned()
    }

    /// Where the access to `old` is in the source.
    fn span(&self, body: &Body, old: Value) -> Option<Span> {
        let spans = [body.span, self.function.expressions.get_span(old)];
        spans.into_iter().find_map(|span| self.shared.sites.unit.line_map.locate(span))
    }

    fn allows(&self, body: &Body, old: Value, property: Property) -> bool {
        self.shared.sites.allows(property, self.span(body, old).as_ref())
    }

    pub fn site(&mut self, body: &mut Body, old: Value, how: Use, signed: bool) -> Value {
        let root = ir::root(self.function, old);
        let layout =
            self.binding(root).and_then(|place| self.shared.contract.bindings[place].buffer());
        let elements = match (layout, self.target(root)) {
            (Some(layout), _) => (layout.head_size(), layout.stride),
            (None, TypeInner::Array { stride, .. }) => (0, stride),
            (None, _) => (0, 0),
        };
        let span = self.span(body, old);
        let line = self.shared.sites.line(span.as_ref());
        let site = Site { variable: self.name(old), writes: how.writes, signed, elements, ..line };
        body.u32(self.shared.sites.access(site, span.as_ref()))
    }

    /// Checks the index of `step`, and returns the bytes by which it moves.
    fn index(&mut self, body: &mut Body, step: Value, how: Use) -> Value {
        let (base, index, signed) = match self.function.expressions[step] {
            Expression::Access { base, index } => {
                let copy = body.copy_of(self.function, index);
                let signed = self.ty(index).scalar() == Some(Scalar::I32);
                (base, copy, signed)
            }
            Expression::AccessIndex { base, index } => {
                let whole = self.target(base);
                if whole.components().is_some() {
                    return body.u32(
                        ir::part(self.shared.module, &whole, index).map_or(0, |(offset, _)| offset),
                    );
                }
                (base, body.u32(index), false)
            }
            _ => return body.u32(0),
        };
        // A `let` keeps a constant index that overflows from becoming an error of WGSL's.
        let index = body.convert(index, Scalar::U32);
        body.name("cera_at", index);
        self.within(body, base, index, how, signed);
        let stride = match self.target(base) {
            TypeInner::Array { stride, .. } => stride,
            other => ir::part(self.shared.module, &other, 1).map_or(0, |(offset, _)| offset),
        };
        let stride = body.u32(stride);
        body.binary(Multiply, index, stride)
    }

    /// Checks that `index` is within the array, vector or matrix `base`.
    fn within(&mut self, body: &mut Body, base: Value, index: Value, how: Use, signed: bool) {
        let whole = self.target(base);
        let len = match (&whole, self.binding(base)) {
            (TypeInner::Array { size: ArraySize::Dynamic, .. }, Some(place)) => {
                let place = body.u32(place as u32);
                self.ask(body, "cera_len", &[place])
            }
            (TypeInner::Array { size: ArraySize::Dynamic, .. }, None) => {
                let array = body.copy_of(self.function, base);
                body.add(Expression::ArrayLength(array))
            }
            _ => match length(body, &whole) {
                Some(len) => len,
                None => return,
            },
        };
        if self.allows(body, base, Property::Bounds) {
            let fits = body.binary(Less, index, len);
            self.inside = Some(self.inside.map_or(fits, |so| body.binary(LogicalAnd, so, fits)));
        } else {
            let site = self.site(body, base, how, signed);
            self.call(body, "cera_index", &[site, index, len]);
        }
    }

    /// Checks the indices on the way to `pointer`, and returns its offset in its variable.
    fn address(&mut self, body: &mut Body, pointer: Value, how: Use) -> Value {
        self.inside = None;
        let start = body.u32(0);
        let steps: Vec<Value> = ir::steps(self.function, pointer).map(|step| step.part).collect();
        steps.into_iter().rev().fold(start, |offset, step| {
            let moved = self.index(body, step, how);
            body.binary(Add, offset, moved)
        })
    }

    /// Checks an access, and returns whether it reads something unwritten, if it can.
    fn access(&mut self, body: &mut Body, pointer: Value, mut how: Use) -> Option<Value> {
        if self.allows(body, pointer, Property::Races) {
            how.sharing = Sharing::Free;
        }
        let (offset, target) = (self.address(body, pointer, how), self.target(pointer));
        self.if_inside(body, |this, body| this.shadow(body, pointer, offset, &target, how))
    }

    /// Runs `checks` of the shadows. An access that may stray has none where it does.
    fn if_inside(
        &mut self,
        body: &mut Body,
        checks: impl FnOnce(&mut Self, &mut Body) -> Option<Value>,
    ) -> Option<Value> {
        let Some(condition) = self.inside.take() else { return checks(self, body) };
        let accept = body.block(|body| _ = checks(self, body));
        body.push(Statement::If { condition, accept, reject: Block::new() });
        None
    }

    /// A cooperative matrix, which all the invocations of a subgroup load or store together.
    fn tile(
        &mut self,
        body: &mut Body,
        data: CooperativeData,
        (columns, rows): (u32, u32),
        how: Use,
    ) {
        let how = Use { sharing: Sharing::Free, ..how };
        let offset = self.address(body, data.pointer, how);
        let (array, first) = match self.function.expressions[data.pointer] {
            Expression::Access { base, index } => (base, body.copy_of(self.function, index)),
            Expression::AccessIndex { base, index } => (base, body.u32(index)),
            _ => return,
        };
        let (lines, run) = if data.row_major { (rows, columns) } else { (columns, rows) };
        // An array of vectors holds a line in fewer elements.
        let run = run.div_ceil(self.target(data.pointer).components().unwrap_or(1));
        let size = self.target(data.pointer).size(self.shared.module.to_ctx());
        let stride = body.copy_of(self.function, data.stride);
        let [first, stride] = [first, stride].map(|value| body.convert(value, Scalar::U32));
        let at = |body: &mut Body, start, scale: u32| {
            let scale = body.u32(scale);
            let moved = body.binary(Multiply, stride, scale);
            body.binary(Add, start, moved)
        };
        let (last_line, rest) = (at(body, first, lines - 1), body.u32(run - 1));
        let last = body.binary(Add, last_line, rest);
        self.within(body, array, last, how, false);
        self.if_inside(body, |this, body| {
            for line in 0..lines {
                let start = at(body, offset, line * size);
                this.run(body, data.pointer, start, run * size, how);
            }
            None
        });
    }
}

/// The number of parts in a value of type `ty`, unless that is known only at run time.
pub(super) fn length(body: &mut Body, ty: &TypeInner) -> Option<Value> {
    if let TypeInner::Array { size: ArraySize::Pending(len), .. } = *ty {
        let len = body.add(Expression::Override(len));
        return Some(body.convert(len, Scalar::U32));
    }
    ty.components().map(|len| body.u32(len))
}
