//! Adds up a kernel's workgroup memory, so that a launch can compare it with the device's limit.

use cera_contract::{Contract, Expr, Op};
use naga::{AddressSpace, ArraySize, GlobalVariable, Module, Override, TypeInner};

use crate::arithmetic;

/// The bytes as WebGPU counts them: each variable rounded up to 16.
///
/// An array that is [`uncounted`] is left to wgpu, which checks the limit too.
pub(super) fn workgroup_memory(module: &Module, contract: &Contract) -> Expr {
    let sizes = shared(module).filter_map(|global| bytes(module, contract, global));
    let (fixed, sized): (Vec<_>, Vec<_>) = sizes.partition(|size| size.constant().is_some());
    let fixed = Expr::Int(fixed.iter().filter_map(Expr::constant).sum());
    sized.into_iter().fold(fixed, |sum, bytes| Expr::binary(Op::Add, sum, bytes))
}

/// A workgroup array whose length the contract cannot express.
pub(super) fn uncounted<'a>(module: &'a Module, contract: &Contract) -> Option<&'a GlobalVariable> {
    shared(module).find(|global| bytes(module, contract, global).is_none())
}

fn shared(module: &Module) -> impl Iterator<Item = &GlobalVariable> {
    let globals = module.global_variables.iter().map(|(_, global)| global);
    globals.filter(|global| global.space == AddressSpace::WorkGroup)
}

fn bytes(module: &Module, contract: &Contract, global: &GlobalVariable) -> Option<Expr> {
    let symbol = |item: &Override| {
        let listed = contract.overrides.iter().find(|listed| Some(listed.id) == item.id);
        listed.map(|listed| listed.name.clone())
    };
    let size = match module.types[global.ty].inner {
        TypeInner::Array { size: ArraySize::Pending(len), stride, .. } => {
            let len = arithmetic::of_override(module, len, &symbol)?.into_expr()?;
            Expr::product([len, stride.into()])
        }
        ref inner => inner.size(module.to_ctx()).into(),
    };
    Some(Expr::product([Expr::binary(Op::CeilDiv, size, 16.into()), 16.into()]))
}
