//! What a launch fixes: params, overrides and built-ins, as ranges over the contract's symbols.

use cera_contract::{Contract, Expr, Field, Override, Type as FieldType};
use naga::{Binding, BuiltIn, Handle, Module, Scalar, Type, TypeInner};

use super::bound::{Bound, Range};
use super::state::{Ids, Value};
use crate::ir;

/// Larger params are tables, whose entries have no symbols.
const MAX_PARTS: u32 = 64;

/// Whether `ty` is an `i32` (true) or a `u32` (false).
pub(super) fn signedness(ty: &TypeInner) -> Option<bool> {
    match *ty {
        TypeInner::Scalar(Scalar::I32) => Some(true),
        TypeInner::Scalar(Scalar::U32) => Some(false),
        _ => None,
    }
}

/// The 32 bits at `offset` of the argument block, if `symbol` names them and not, by a clash of
/// names, something else.
fn argument(
    contract: &Contract,
    symbol: String,
    offset: u32,
    signed: bool,
    ids: &mut Ids,
) -> Value {
    let found = contract.locate(&symbol).filter(|&(ty, at)| at == offset && ty.size() == 4);
    match found.and_then(|(ty, _)| ty.integer_range()) {
        Some(range) => {
            ids.int(signed, Range::exactly(Bound::new(Expr::Symbol(symbol), range)).wrapped(signed))
        }
        None => Value::Unknown,
    }
}

/// The value that a launch gives an override.
pub(super) fn override_value(
    contract: &Contract,
    item: &Override,
    signed: bool,
    ids: &mut Ids,
) -> Value {
    match contract.override_slots().find(|(listed, _)| listed.id == item.id) {
        Some((_, offset)) if contract.definition(&item.name).is_none() => {
            argument(contract, item.name.clone(), offset, signed, ids)
        }
        _ => Value::Unknown,
    }
}

/// The params' value of type `ty` at `offset`.
pub(super) fn param(
    module: &Module,
    contract: &Contract,
    ty: &TypeInner,
    offset: u32,
    ids: &mut Ids,
) -> Value {
    if let Some(signed) = signedness(ty) {
        let name = name_at(contract.param_fields(), offset);
        return name.map_or(Value::Unknown, |name| argument(contract, name, offset, signed, ids));
    }
    let parts = (0..ty.components().unwrap_or(0).min(MAX_PARTS)).map(|index| {
        match ir::part(module, ty, index) {
            Some((at, part)) if offset + at < 4 * MAX_PARTS => {
                param(module, contract, &part, offset + at, ids)
            }
            _ => Value::Unknown,
        }
    });
    Value::Parts(parts.collect())
}

fn name_at(fields: &[Field], offset: u32) -> Option<String> {
    let field = fields.iter().rfind(|field| field.offset <= offset)?;
    let inside = offset - field.offset;
    match &field.ty {
        FieldType::Scalar(_) => Some(field.name.clone()),
        FieldType::Vector { .. } => {
            Some(format!("{}.{}", field.name, "xyzw".chars().nth(inside as usize / 4)?))
        }
        FieldType::Struct(inner) => {
            Some(format!("{}.{}", field.name, name_at(&inner.fields, inside)?))
        }
        _ => None,
    }
}

/// One of the entry point's arguments.
///
/// A launch has at most `u32::MAX` threads, and has at least one wherever code runs.
pub(super) fn builtin(
    module: &Module,
    contract: &Contract,
    ty: Handle<Type>,
    binding: Option<&Binding>,
    ids: &mut Ids,
) -> Value {
    let most = i128::from(u32::MAX);
    let size = |axis: usize| Bound::new(contract.workgroup_size[axis].clone(), 1..=most);
    let count = |axis: usize| match &contract.dispatch {
        Some(dispatch) => Bound::new(dispatch[axis].clone(), 1..=most),
        None => most.into(),
    };
    let below = |end: Bound| Range::new(0, end.min(&most.into()).sub(&1.into()));
    let mut vector = |range: &dyn Fn(usize) -> Range| {
        Value::Parts((0..3).map(|axis| ids.int(false, range(axis))).collect())
    };
    match (binding, &module.types[ty].inner) {
        (Some(Binding::BuiltIn(which)), _) => match which {
            BuiltIn::LocalInvocationId => vector(&|axis| below(size(axis))),
            BuiltIn::WorkGroupId => vector(&|axis| below(count(axis))),
            BuiltIn::GlobalInvocationId => vector(&|axis| below(count(axis).mul(&size(axis)))),
            BuiltIn::NumWorkGroups => vector(&|axis| Range::new(1, count(axis))),
            BuiltIn::LocalInvocationIndex => {
                ids.int(false, below(size(0).mul(&size(1)).mul(&size(2))))
            }
            BuiltIn::SubgroupSize => ids.int(false, Range::new(1, 128)),
            BuiltIn::NumSubgroups => {
                ids.int(false, Range::new(1, size(0).mul(&size(1)).mul(&size(2)).min(&most.into())))
            }
            _ => Value::Unknown,
        },
        (None, TypeInner::Struct { members, .. }) => Value::Parts(
            members
                .iter()
                .map(|member| builtin(module, contract, member.ty, member.binding.as_ref(), ids))
                .collect(),
        ),
        _ => Value::Unknown,
    }
}
