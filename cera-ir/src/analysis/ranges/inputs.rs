//! What a launch fixes: params, overrides and built-ins, as ranges over the contract's symbols.

use cera_contract::{Block, Contract, Expr, Field, Override, Scalar, Type as FieldType};
use naga::{AddressSpace, BuiltIn};

use super::bound::{Bound, Range};
use crate::{Def, Kind, Nest, Operator, Value, VariableId};

impl Nest {
    /// The block of the params that `root` is, if it is one.
    pub fn block(&self, contract: &Contract, root: VariableId) -> Option<Block> {
        let slot = self.slot(self[root].global);
        contract
            .block_at(slot)
            .filter(|_| slot.is_some() || self[root].space == AddressSpace::Immediate)
    }

    /// Where in the params a byte of a variable is, if that is one of their blocks.
    pub fn param_offset(&self, contract: &Contract, (root, at): (VariableId, u32)) -> Option<u32> {
        self.block(contract, root).filter(|block| at < block.size).map(|block| block.offset + at)
    }
}

/// The variables that hold params, if the code leaves them as the launch filled them.
pub(super) fn params_variables(nest: &Nest, contract: &Contract) -> Vec<VariableId> {
    let all = (0..nest.variables.len() as u32).map(VariableId);
    let mut params: Vec<_> = all.filter(|&root| nest.block(contract, root).is_some()).collect();
    nest.walk(nest.body, &mut |op| {
        if let Some(place) = nest[op].kind.place().filter(|_| nest[op].kind.writes()) {
            let slot = nest.slot(nest[place.root].global);
            params.retain(|&it| {
                it != place.root && (slot.is_none() || nest.slot(nest[it].global) != slot)
            });
        }
    });
    params
}

/// The 32 bits at `offset` of the argument block, if `symbol` names them and not, by a clash of
/// names, something else.
fn argument(contract: &Contract, symbol: String, offset: u32, signed: bool) -> Option<Range> {
    let (ty, _) = contract.locate(&symbol).filter(|&(ty, at)| at == offset && ty.size() == 4)?;
    Some(Range::exactly(Bound::new(Expr::Symbol(symbol), ty.integer_range()?)).wrapped(signed))
}

/// The value that a launch gives an override.
pub(super) fn override_value(contract: &Contract, item: &Override, signed: bool) -> Option<Range> {
    let (_, offset) = contract.override_slots().find(|(listed, _)| listed.id == item.id)?;
    let is_given = contract.definition(&item.name).is_none();
    argument(contract, item.name.clone(), offset, signed).filter(|_| is_given)
}

/// The integer at `offset` of the params.
pub(super) fn param(contract: &Contract, offset: u32, signed: bool) -> Option<Range> {
    argument(contract, name_at(contract.param_fields(), offset)?, offset, signed)
}

/// A 32-bit `value` as an expression, if it is a param, an override, a length or the workgroup count.
pub(in crate::analysis) fn launch_value(
    nest: &Nest,
    contract: &Contract,
    value: Value,
) -> Option<Expr> {
    let ty = match nest.integer_type(value)? {
        naga::Scalar::U32 => Scalar::U32,
        naga::Scalar::I32 => Scalar::I32,
        _ => return None,
    };
    let op = match nest[value].def {
        Def::BuiltIn(BuiltIn::NumWorkGroups, axis) => {
            return Some(contract.dispatch.as_ref()?[axis].clone());
        }
        Def::Result(op) => op,
        _ => return None,
    };
    let (symbol, offset) = match &nest[op].kind {
        Kind::Length { place } => {
            let slot = nest.slot(nest[place.root].global)?;
            let binding = contract.bindings.iter().find(|it| (it.group, it.index) == slot)?;
            let layout = binding.buffer()?;
            return (layout.code_stride? == layout.stride).then(|| Expr::Len(binding.name.clone()));
        }
        Kind::Pure { operator: Operator::Override(handle), .. } => {
            let id = nest.module.overrides[*handle].id?;
            let (item, offset) = contract.override_slots().find(|(listed, _)| listed.id == id)?;
            (contract.definition(&item.name).is_none().then(|| item.name.clone())?, offset)
        }
        _ => {
            let origin = nest.origin(value).filter(|it| nest[it.0].is_read_only())?;
            let offset = nest.param_offset(contract, origin)?;
            (name_at(contract.param_fields(), offset)?, offset)
        }
    };
    let (declared, _) =
        contract.locate(&symbol).filter(|&(ty, at)| at == offset && ty.size() == 4)?;
    let symbol = declared.integer_range().map(|_| Expr::Symbol(symbol))?;
    Some(if declared == ty { symbol } else { Expr::Wrap(ty, Box::new(symbol)) })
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

/// One axis of a built-in input.
///
/// A launch has at most `u32::MAX` threads, and has at least one wherever code runs.
pub(super) fn built_in(
    nest: &Nest,
    contract: Option<&Contract>,
    which: BuiltIn,
    axis: usize,
) -> Option<Range> {
    let most = i128::from(u32::MAX);
    let size = |axis: usize| {
        let size = match contract {
            Some(contract) => contract.workgroup_size[axis].clone(),
            None => Expr::Int(nest.workgroup_size()[axis].map_or(most, i128::from)),
        };
        Bound::new(size, 1..=most)
    };
    let count = || match contract.and_then(|contract| contract.dispatch.as_ref()) {
        Some(dispatch) => Bound::new(dispatch[axis].clone(), 1..=most),
        None => most.into(),
    };
    let invocations = || size(0).mul(&size(1)).mul(&size(2));
    let below = |end: Bound| Range::new(0, end.min(&most.into()).sub(&1.into()));
    Some(match which {
        BuiltIn::LocalInvocationId => below(size(axis)),
        BuiltIn::WorkGroupId => below(count()),
        BuiltIn::GlobalInvocationId => below(count().mul(&size(axis))),
        BuiltIn::NumWorkGroups => Range::new(1, count()),
        BuiltIn::LocalInvocationIndex => below(invocations()),
        BuiltIn::SubgroupSize => Range::new(1, 128),
        BuiltIn::NumSubgroups => Range::new(1, invocations().min(&most.into())),
        _ => return None,
    })
}
