//! Puts a call to a check in front of each access and after each barrier.

use std::collections::HashMap;

use cera_contract::{Access, Site};
use naga::BinaryOperator::{Add, And, Divide, Multiply};
use naga::valid::FunctionInfo;
use naga::{
    ArraySize, AtomicFunction, Barrier, BuiltIn, CooperativeData, Expression, Function,
    GlobalVariable, Handle, Literal, Module, Scalar, Statement, Type, TypeInner,
};

use super::watched::Watched;
use crate::front::Unit;
use crate::ir::{self, Body, Rewrite};

type Value = Handle<Expression>;

/// What the functions of one module share.
pub(super) struct Shared<'a> {
    pub unit: &'a Unit,
    pub contract: &'a cera_contract::Contract,
    pub module: &'a Module,
    pub watched: &'a Watched,
    /// The checks, by name.
    pub functions: HashMap<String, Handle<Function>>,
    pub sites: naga::FastIndexSet<Site>,
}

pub(super) struct Instrument<'a, 'b> {
    pub shared: &'b mut Shared<'a>,
    pub function: &'a Function,
    pub info: &'a FunctionInfo,
    /// `vec3<u32>` and `u32`, if this is the entry point.
    pub entry_types: Option<(Handle<Type>, Handle<Type>)>,
}

/// What an access does.
#[derive(Clone, Copy)]
struct Use {
    reads: bool,
    writes: bool,
    /// Whether no other invocation may write at the same time, which atomics allow.
    alone: bool,
}

const READ: Use = Use { reads: true, writes: false, alone: true };
const WRITE: Use = Use { reads: false, writes: true, alone: true };
/// Only the indices are checked.
const ADDRESS: Use = Use { reads: false, writes: false, alone: false };

impl Rewrite for Instrument<'_, '_> {
    fn begin(&mut self, body: &mut Body) {
        let Some((uvec3, uint)) = self.entry_types else { return };
        let inputs = [
            ("cera_id", uvec3, BuiltIn::WorkGroupId),
            ("cera_count", uvec3, BuiltIn::NumWorkGroups),
            ("cera_local_index", uint, BuiltIn::LocalInvocationIndex),
        ];
        let inputs =
            inputs.map(|(name, ty, which)| body.builtin(self.shared.module, name, ty, which));
        self.call(body, "cera_begin", &inputs);
    }

    fn expression(&mut self, body: &mut Body, old: Value, new: Expression) -> Value {
        match self.function.expressions[old] {
            Expression::Load { pointer } => self.access(body, pointer, READ),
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
        match *old {
            Statement::Return { .. } if self.entry_types.is_some() => {
                self.call(body, "cera_end", &[])
            }
            Statement::Store { pointer, .. } => self.access(body, pointer, WRITE),
            Statement::Atomic { pointer, fun, result, .. } => {
                let overwrites =
                    fun == AtomicFunction::Exchange { compare: None } && result.is_none();
                self.access(body, pointer, Use { reads: !overwrites, writes: true, alone: false });
            }
            Statement::Call { ref arguments, .. } => {
                for &argument in arguments {
                    if self.ty(argument).pointer_space().is_some() {
                        self.access(body, argument, ADDRESS);
                    }
                }
            }
            Statement::CooperativeStore { target, data } => {
                if let TypeInner::CooperativeMatrix { columns, rows, .. } = *self.ty(target) {
                    self.tile(body, data, (columns as u32, rows as u32), WRITE);
                }
            }
            Statement::WorkGroupUniformLoad { pointer, .. } => {
                self.access(body, pointer, ADDRESS);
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

impl<'a> Instrument<'a, '_> {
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

    fn call(&self, body: &mut Body, check: &str, arguments: &[Value]) {
        body.push(Statement::Call {
            function: self.shared.functions[check],
            arguments: arguments.to_vec(),
            result: None,
        });
    }

    fn barrier(&self, body: &mut Body, flags: Barrier) {
        let orders = [Barrier::STORAGE, Barrier::WORK_GROUP]
            .map(|space| body.u32(flags.contains(space).into()));
        self.call(body, "cera_barrier", &orders);
    }

    fn global(&self, root: Value) -> Option<Handle<GlobalVariable>> {
        match self.function.expressions[root] {
            Expression::GlobalVariable(global) => Some(global),
            _ => None,
        }
    }

    fn binding(&self, root: Value) -> Option<usize> {
        self.shared.watched.bindings.get(&self.global(root)?).copied()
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

    fn site(&mut self, body: &mut Body, old: Value, how: Use, signed: bool) -> Value {
        let unit = self.shared.unit;
        let span = [body.span, self.function.expressions.get_span(old)]
            .into_iter()
            .find_map(|span| unit.line_map.locate(span));
        let file = span.as_ref().map_or(&unit.file, |span| span.file());
        let line = span.as_ref().map_or(0, |span| span.line());
        let folder = unit.file.path().parent();
        let relative = folder.and_then(|folder| file.path().strip_prefix(folder).ok());
        let path =
            relative.map_or(file.path().file_name().unwrap_or_default(), |path| path.as_os_str());

        let root = ir::root(self.function, old);
        let layout =
            self.binding(root).and_then(|place| self.shared.contract.bindings[place].buffer());
        let elements = match (layout, self.target(root)) {
            (Some(layout), _) => (layout.head_size(), layout.stride),
            (None, TypeInner::Array { stride, .. }) => (0, stride),
            (None, _) => (0, 0),
        };
        let site = Site {
            file: path.to_string_lossy().into_owned(),
            line: line as u32,
            source: file.line_span(line).map_or_else(String::new, |line| line.text().to_owned()),
            variable: self.name(old),
            writes: how.writes,
            signed,
            elements,
        };
        body.u32(self.shared.sites.insert_full(site).0 as u32)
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
        let (check, len) = match (&whole, self.binding(ir::root(self.function, base))) {
            (TypeInner::Array { size: ArraySize::Dynamic, .. }, Some(place)) => {
                ("cera_buffer_index", body.u32(place as u32))
            }
            (TypeInner::Array { size: ArraySize::Dynamic, .. }, None) => {
                let array = body.copy_of(self.function, base);
                ("cera_index", body.add(Expression::ArrayLength(array)))
            }
            _ => match length(body, &whole) {
                Some(len) => ("cera_index", len),
                None => return,
            },
        };
        let site = self.site(body, base, how, signed);
        self.call(body, check, &[site, index, len]);
    }

    /// Checks the indices on the way to `pointer`, and returns its offset in its variable.
    fn address(&mut self, body: &mut Body, pointer: Value, how: Use) -> Value {
        let start = body.u32(0);
        let steps: Vec<Value> = ir::steps(self.function, pointer).map(|step| step.part).collect();
        steps.into_iter().rev().fold(start, |offset, step| {
            let moved = self.index(body, step, how);
            body.binary(Add, offset, moved)
        })
    }

    fn access(&mut self, body: &mut Body, pointer: Value, mut how: Use) {
        let target = self.target(pointer);
        how.alone &= !matches!(target, TypeInner::Atomic(_));
        let offset = self.address(body, pointer, how);
        if how.reads || how.writes {
            self.shadow(body, pointer, offset, target.size(self.shared.module.to_ctx()), how);
        }
    }

    /// Notes a use of `size` bytes at `offset` of the variable that `pointer` leads into.
    fn shadow(&mut self, body: &mut Body, pointer: Value, offset: Value, size: u32, how: Use) {
        let root = ir::root(self.function, pointer);
        let Shared { contract, watched, .. } = *self.shared;
        let flag = |body: &mut Body, value| body.add(Expression::Literal(Literal::Bool(value)));
        let position =
            watched.shared.iter().position(|&(global, _)| Some(global) == self.global(root));
        let (check, cell_size, rest) = match (self.binding(root), position) {
            (Some(place), _) => {
                let Some(cell_size) = watched.cell_sizes[place] else { return };
                let needs_value = how.reads && contract.bindings[place].access == Access::Write;
                let flags = [how.writes, how.alone, needs_value].map(|value| flag(body, value));
                ("cera_buffer", cell_size, [&[body.u32(place as u32)], &flags[..]].concat())
            }
            (None, Some(position)) if how.alone => {
                let start = self.shared_size(body, &watched.shared[..position]);
                let finest = body.u32(watched.shared_cell_size.unwrap_or(1));
                let first = body.binary(Divide, start, finest);
                ("cera_shared", watched.shared[position].1, vec![first, flag(body, how.writes)])
            }
            _ => return,
        };
        let mut arguments = vec![self.site(body, pointer, how, false), offset, body.u32(cell_size)];
        arguments.extend(rest);
        if size <= cell_size {
            return self.call(body, check, &arguments);
        }
        arguments.push(body.u32(size.div_ceil(cell_size)));
        self.call(body, &format!("{check}_run"), &arguments);
    }

    /// The bytes that `variables` take, each rounded up to 16.
    fn shared_size(&self, body: &mut Body, variables: &[(Handle<GlobalVariable>, u32)]) -> Value {
        let module = self.shared.module;
        let start = body.u32(0);
        variables.iter().fold(start, |sum, &(global, _)| {
            let ty = &module.types[module.global_variables[global].ty].inner;
            let size = match (ty, length(body, ty)) {
                (&TypeInner::Array { stride, .. }, Some(len)) => {
                    let stride = body.u32(stride);
                    body.binary(Multiply, len, stride)
                }
                _ => body.u32(ty.size(module.to_ctx())),
            };
            let [round, mask] = [15, !15].map(|value| body.u32(value));
            let size = body.binary(Add, size, round);
            let size = body.binary(And, size, mask);
            body.binary(Add, sum, size)
        })
    }

    /// A cooperative matrix, which all the invocations of a subgroup load or store together.
    fn tile(
        &mut self,
        body: &mut Body,
        data: CooperativeData,
        (columns, rows): (u32, u32),
        how: Use,
    ) {
        let how = Use { alone: false, ..how };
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
        for line in 0..lines {
            let start = at(body, offset, line * size);
            self.shadow(body, data.pointer, start, run * size, how);
        }
    }
}

/// The number of parts in a value of type `ty`, unless that is known only at run time.
fn length(body: &mut Body, ty: &TypeInner) -> Option<Value> {
    if let TypeInner::Array { size: ArraySize::Pending(len), .. } = *ty {
        let len = body.add(Expression::Override(len));
        return Some(body.convert(len, Scalar::U32));
    }
    ty.components().map(|len| body.u32(len))
}
