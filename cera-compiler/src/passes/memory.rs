//! Adds up a kernel's workgroup memory, so that a launch can compare it with the device's limit.

use cera_contract::{Contract, Expr, Op};
use naga::{
    AddressSpace, ArraySize, BinaryOperator, Expression, Handle, Module, Override, TypeInner,
};

use crate::ir;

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
                sized.extend(override_value(module, contract, len).map(|len| {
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

fn override_value(module: &Module, contract: &Contract, handle: Handle<Override>) -> Option<Expr> {
    let item = &module.overrides[handle];
    match contract.overrides.iter().find(|listed| Some(listed.id) == item.id) {
        Some(listed) => Some(Expr::symbol(&listed.name)),
        None => value(module, contract, item.init?),
    }
}

fn value(module: &Module, contract: &Contract, handle: Handle<Expression>) -> Option<Expr> {
    match module.global_expressions[handle] {
        Expression::Override(item) => override_value(module, contract, item),
        Expression::Binary { op, left, right } => {
            let op = match op {
                BinaryOperator::Add => Op::Add,
                BinaryOperator::Subtract => Op::Sub,
                BinaryOperator::Multiply => Op::Mul,
                BinaryOperator::Divide => Op::Div,
                _ => return None,
            };
            Some(Expr::binary(op, value(module, contract, left)?, value(module, contract, right)?))
        }
        ref other => ir::integer(module, other).map(Expr::Int),
    }
}
