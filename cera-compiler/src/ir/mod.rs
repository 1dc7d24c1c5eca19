//! Tools for reading and rewriting naga IR, shared by the passes and the back ends.

mod link;
mod place;
mod rewrite;

use std::collections::HashSet;

use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};
use naga::{
    Block, Expression, Function, Handle, Literal, Module, Scalar, Span, Statement, Type, TypeInner,
};

use cera_ir::operands;
pub(crate) use cera_ir::operands::blocks;
pub(crate) use cera_ir::part;
pub(crate) use link::link;
pub(crate) use place::{Index, Step, access, fixed_place, root, steps};
pub(crate) use rewrite::{Body, Rewrite, rewrite};

use crate::Diagnostic;

/// The most elements that WGSL allows an array constructor.
pub(crate) const MAX_ELEMENTS: usize = 2047;
/// The elements in each row of a longer table.
pub(crate) const ROW: usize = 1024;

/// Every function of `module`, the entry points last.
pub(crate) fn functions(module: &Module) -> impl Iterator<Item = &Function> {
    let plain = module.functions.iter().map(|(_, function)| function);
    plain.chain(module.entry_points.iter().map(|entry| &entry.function))
}

/// Every function of `module` and its types, in the order of [`functions`].
pub(crate) fn typed_functions<'a>(
    module: &'a Module,
    info: &'a ModuleInfo,
) -> impl Iterator<Item = (&'a Function, &'a naga::valid::FunctionInfo)> {
    let plain = module.functions.iter().map(|(handle, function)| (function, &info[handle]));
    let entries = module.entry_points.iter().enumerate();
    plain.chain(entries.map(|(index, entry)| (&entry.function, info.get_entry_point(index))))
}

/// Every function of `module`, in the order of [`functions`].
pub(crate) fn functions_mut(module: &mut Module) -> impl Iterator<Item = &mut Function> {
    let plain = module.functions.iter_mut().map(|(_, function)| function);
    plain.chain(module.entry_points.iter_mut().map(|entry| &mut entry.function))
}

/// Puts `rewritten`, in the order of [`functions`], in the place of the module's functions.
pub(crate) fn replace_functions(module: &mut Module, rewritten: Vec<Function>) {
    functions_mut(module).zip(rewritten).for_each(|(function, new)| *function = new);
}

/// As [`blocks`].
pub(crate) fn blocks_mut(statement: &mut Statement) -> Vec<&mut Block> {
    match statement {
        Statement::Block(block) => vec![block],
        Statement::If { accept, reject, .. } => vec![accept, reject],
        Statement::Switch { cases, .. } => cases.iter_mut().map(|case| &mut case.body).collect(),
        Statement::Loop { body, continuing, .. } => vec![body, continuing],
        _ => Vec::new(),
    }
}

/// The statements of `block` in source order, nested ones included.
pub(crate) fn statements(block: &Block) -> impl Iterator<Item = (&Statement, Span)> {
    let mut stack = vec![block.span_iter()];
    std::iter::from_fn(move || {
        loop {
            if let Some((statement, &span)) = stack.last_mut()?.next() {
                stack.extend(blocks(statement).into_iter().rev().map(Block::span_iter));
                return Some((statement, span));
            }
            stack.pop();
        }
    })
}

/// The pointers through which `function` stores a part of a word: an `atomicAnd` clears it, and at
/// once an `atomicOr` sets it. Neither needs the word's old value.
pub(crate) fn part_stores(function: &Function) -> HashSet<Handle<Expression>> {
    use naga::AtomicFunction::{And, InclusiveOr};
    let effects = statements(&function.body).filter(|(it, _)| !matches!(it, Statement::Emit(_)));
    let updates: Vec<_> = effects
        .map(|(statement, _)| match *statement {
            Statement::Atomic { pointer, fun, .. } => Some((fun, pointer)),
            _ => None,
        })
        .collect();
    let pointers = updates.windows(2).filter_map(|pair| match *pair {
        [Some((And, cleared)), Some((InclusiveOr, set))] => (cleared == set).then_some(set),
        _ => None,
    });
    pointers.collect()
}

/// Whether `module` has a print or an assert.
pub(crate) fn prints(module: &Module) -> bool {
    let mut all = functions(module).flat_map(|function| statements(&function.body));
    all.any(|(statement, _)| matches!(statement, Statement::DebugPrintf { .. }))
}

/// The contract's name for `scalar`, unless it is abstract.
pub(crate) fn scalar(scalar: Scalar) -> Option<cera_contract::Scalar> {
    use cera_contract::Scalar as To;
    use naga::ScalarKind::{Bool, Float, Sint, Uint};
    Some(match (scalar.kind, scalar.width) {
        (Bool, _) => To::Bool,
        (Uint, 1) => To::U8,
        (Uint, 2) => To::U16,
        (Uint, 4) => To::U32,
        (Uint, 8) => To::U64,
        (Sint, 1) => To::I8,
        (Sint, 2) => To::I16,
        (Sint, 4) => To::I32,
        (Sint, 8) => To::I64,
        (Float, 2) => To::F16,
        (Float, 4) => To::F32,
        (Float, 8) => To::F64,
        _ => return None,
    })
}

/// The expression that `statement` gives its value, if it has one.
pub(crate) fn result(statement: &Statement) -> Option<Handle<Expression>> {
    match *statement {
        Statement::Call { result, .. } | Statement::Atomic { result, .. } => result,
        Statement::WorkGroupUniformLoad { result, .. }
        | Statement::SubgroupBallot { result, .. }
        | Statement::SubgroupGather { result, .. }
        | Statement::SubgroupCollectiveOperation { result, .. } => Some(result),
        _ => None,
    }
}

/// The operands of `expression`.
pub(crate) fn operands(expression: &Expression) -> impl Iterator<Item = Handle<Expression>> {
    operands::of(expression).into_iter()
}

/// Whether naga can evaluate `expression` once overrides are set, given those that it can.
pub(crate) fn is_constant(expression: &Expression, constant: &HashSet<Handle<Expression>>) -> bool {
    use Expression::{Constant, Literal, Override, ZeroValue};
    let mut operands = operands(expression).peekable();
    matches!(expression, Literal(_) | Constant(_) | Override(_) | ZeroValue(_))
        || (operands.peek().is_some() && operands.all(|operand| constant.contains(&operand)))
}

/// Validates `module` for a device that has every feature.
pub(crate) fn validate(
    module: &Module,
) -> Result<ModuleInfo, Box<naga::WithSpan<naga::valid::ValidationError>>> {
    Validator::new(ValidationFlags::all(), Capabilities::all()).validate(module)
}

/// The type of each expression. It judges nothing else, so it also serves IR that is half way
/// through a pass.
pub(crate) fn infer_types(module: &Module) -> Result<ModuleInfo, Diagnostic> {
    Validator::new(ValidationFlags::empty(), Capabilities::all())
        .validate(module)
        .map_err(|error| failure("cannot work out the shader's types", error.as_inner()))
}

/// An error of naga's with all its causes.
pub(crate) fn failure(what: &str, error: &(dyn std::error::Error + 'static)) -> Diagnostic {
    let causes = std::iter::successors(Some(error), |error| error.source());
    Diagnostic::error(causes.fold(what.to_owned(), |text, cause| format!("{text}: {cause}")))
}

/// The handle of a type that has no name.
pub(crate) fn add_type(module: &mut Module, inner: TypeInner) -> Handle<Type> {
    module.types.insert(Type { name: None, inner }, Span::UNDEFINED)
}

/// The handle of `vecN<u32>`.
pub(crate) fn uvec(module: &mut Module, size: naga::VectorSize) -> Handle<Type> {
    add_type(module, TypeInner::Vector { size, scalar: Scalar::U32 })
}

/// A copy of `ty` in which `change` has been applied to each type, innermost first.
pub(crate) fn map_type(
    module: &mut Module,
    ty: Handle<Type>,
    change: &mut dyn FnMut(&mut Module, &mut TypeInner),
) -> Handle<Type> {
    let mut new = module.types[ty].clone();
    match &mut new.inner {
        TypeInner::Array { base, .. } => *base = map_type(module, *base, change),
        TypeInner::Struct { members, .. } => {
            members.iter_mut().for_each(|member| member.ty = map_type(module, member.ty, change));
        }
        _ => {}
    }
    change(module, &mut new.inner);
    module.types.insert(new, Span::UNDEFINED)
}

/// The value of `expression`, if it is an integer literal or a constant that holds one.
pub(crate) fn integer(module: &Module, expression: &Expression) -> Option<i128> {
    match *expression {
        Expression::Literal(Literal::U32(value)) => Some(value.into()),
        Expression::Literal(Literal::I32(value)) => Some(value.into()),
        Expression::Constant(handle) => {
            integer(module, &module.global_expressions[module.constants[handle].init])
        }
        Expression::ZeroValue(ty) => {
            matches!(module.types[ty].inner, TypeInner::Scalar(Scalar::U32 | Scalar::I32))
                .then_some(0)
        }
        _ => None,
    }
}

/// The global that is bound at `slot` (group and index), or the immediates for `None`.
pub(crate) fn global_at(
    module: &Module,
    slot: Option<(u32, u32)>,
) -> Option<Handle<naga::GlobalVariable>> {
    let mut globals = module.global_variables.iter();
    let found = globals.find(|(_, global)| match slot {
        Some(_) => global.binding.as_ref().map(|binding| (binding.group, binding.binding)) == slot,
        None => global.space == naga::AddressSpace::Immediate,
    });
    found.map(|(handle, _)| handle)
}

/// The lowest index of group 0 that neither `module` nor `contract` uses.
pub(crate) fn free_index(module: &Module, contract: &cera_contract::Contract) -> u32 {
    let taken = |slot: (u32, u32)| {
        let listed = contract.bindings.iter().any(|binding| (binding.group, binding.index) == slot);
        listed || contract.block_at(Some(slot)).is_some() || global_at(module, Some(slot)).is_some()
    };
    (0..).take_while(|&index| taken((0, index))).count() as u32
}

/// Declares an override at a free `@id`, and returns it with that.
pub(crate) fn add_override(
    module: &mut Module,
    name: String,
    default: Literal,
) -> Option<(Handle<naga::Override>, u16)> {
    let taken: HashSet<u16> = module.overrides.iter().filter_map(|(_, item)| item.id).collect();
    let id = (0..=u16::MAX).find(|id| !taken.contains(id))?;
    let item = naga::Override {
        name: Some(name),
        id: Some(id),
        ty: add_type(module, default.ty_inner()),
        init: Some(module.global_expressions.append(Expression::Literal(default), Span::UNDEFINED)),
    };
    Some((module.overrides.append(item, Span::UNDEFINED), id))
}
