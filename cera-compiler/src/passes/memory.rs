//! Adds up a kernel's workgroup memory, so that a launch can compare it with the device's limit.

use cera_contract::{Contract, Expr, Op};
use naga::{
    AddressSpace, ArraySize, BinaryOperator, Expression, Handle, Module, Override, TypeInner,
};

use crate::ir;

/// The most nodes of a length that are followed. Overrides that each use the last twice have no end.
const MAX_NODES: usize = 256;

/// The bytes as WebGPU counts them: each variable rounded up to 16.
///
/// An array whose length the contract cannot express counts as empty, and is left to wgpu.
pub(super) fn workgroup_memory(module: &Module, contract: &Contract) -> Expr {
    let mut fixed = 0;
    let mut sized = Vec::new();
    for (_, global) in
        module.global_variables.iter().filter(|(_, global)| global.space == AddressSpace::WorkGroup)
    {
        match module.types[global.ty].inner {
            TypeInner::Array { size: ArraySize::Pending(len), stride, .. } => {
                sized.extend(override_value(module, contract, len, &mut 0).map(|len| {
                    let rows =
                        Expr::binary(Op::CeilDiv, Expr::product([len, stride.into()]), 16.into());
                    Expr::product([rows, 16.into()])
                }));
            }
            ref inner => fixed += i128::from(inner.size(module.to_ctx()).div_ceil(16)) * 16,
        }
    }
    sized.into_iter().fold(Expr::Int(fixed), |sum, bytes| Expr::binary(Op::Add, sum, bytes))
}

fn override_value(
    module: &Module,
    contract: &Contract,
    handle: Handle<Override>,
    nodes: &mut usize,
) -> Option<Expr> {
    let item = &module.overrides[handle];
    match contract.overrides.iter().find(|listed| Some(listed.id) == item.id) {
        Some(listed) => Some(Expr::symbol(&listed.name)),
        None => value(module, contract, item.init?, nodes),
    }
}

fn value(
    module: &Module,
    contract: &Contract,
    handle: Handle<Expression>,
    nodes: &mut usize,
) -> Option<Expr> {
    *nodes += 1;
    if *nodes > MAX_NODES {
        return None;
    }
    match module.global_expressions[handle] {
        Expression::Override(item) => override_value(module, contract, item, nodes),
        Expression::Binary { op, left, right } => {
            let op = match op {
                BinaryOperator::Add => Op::Add,
                BinaryOperator::Subtract => Op::Sub,
                BinaryOperator::Multiply => Op::Mul,
                BinaryOperator::Divide => Op::Div,
                _ => return None,
            };
            Some(Expr::binary(
                op,
                value(module, contract, left, nodes)?,
                value(module, contract, right, nodes)?,
            ))
        }
        ref other => ir::integer(module, other).map(Expr::Int),
    }
}
