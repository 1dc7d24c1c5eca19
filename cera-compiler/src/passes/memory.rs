//! Adds up a kernel's workgroup memory, so that a launch can compare it with the device's limit.

use cera_contract::{Contract, Expr, Op};
use naga::{AddressSpace, ArraySize, Module, Override, TypeInner};

use crate::arithmetic;

/// The bytes as WebGPU counts them: each variable rounded up to 16.
///
/// An array whose length the contract cannot express counts as empty, and is left to wgpu.
pub(super) fn workgroup_memory(module: &Module, contract: &Contract) -> Expr {
    let symbol = |item: &Override| {
        let listed = contract.overrides.iter().find(|listed| Some(listed.id) == item.id);
        listed.map(|listed| listed.name.clone())
    };
    let mut fixed = 0;
    let mut sized = Vec::new();
    for (_, global) in
        module.global_variables.iter().filter(|(_, global)| global.space == AddressSpace::WorkGroup)
    {
        match module.types[global.ty].inner {
            TypeInner::Array { size: ArraySize::Pending(len), stride, .. } => {
                sized.extend(arithmetic::of_override(module, len, &symbol).map(|len| {
                    let len = len.into_expr();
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
