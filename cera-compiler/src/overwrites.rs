//! The outputs whose old contents no launch can show, so that a call need not clear them.

use cera_contract::{Access, Binding, Expr, Property, Type, Verdict};
use cera_ir::{Kind, Nest, analysis};

use crate::CheckedKernel;
use crate::prove::record;

/// Positions among the contract's bindings, each with conditions. In a validated, direct launch
/// that meets them, every byte of that buffer is written and none is read.
pub(crate) fn find(kernel: &CheckedKernel) -> Vec<(usize, Vec<Expr>)> {
    let bindings = kernel.contract.bindings.iter().enumerate();
    let mut outputs: Vec<_> = bindings.filter(|(_, binding)| is_dense_output(binding)).collect();
    if outputs.is_empty() {
        return Vec::new();
    }
    let Ok(nest) = kernel.lowered.nest() else { return Vec::new() };
    outputs.retain(|(_, binding)| is_only_stored_to(nest, binding));
    let proof = record::stored_proof(kernel).filter(|proof| {
        let is_covered = proof.coverage == Some(Verdict::Proved);
        is_covered && !proof.assumed.contains(&Property::Coverage) && proof.terminates()
    });
    let (indices, outputs): (Vec<usize>, Vec<_>) = outputs.into_iter().unzip();
    let recognised = analysis::coverage(nest, &kernel.contract, &outputs);
    let all = indices.into_iter().zip(recognised).flat_map(|(index, lists)| {
        let proved = proof.as_ref().map(|proof| proof.limits.clone());
        proved.into_iter().chain(lists).map(move |conditions| (index, conditions))
    });
    all.collect()
}

/// Whether it is a `write` buffer with no padding or gaps, which a store would leave as it was.
fn is_dense_output(binding: &Binding) -> bool {
    let is_dense = binding.buffer().is_some_and(|layout| {
        matches!(layout.element, Type::Scalar(_) | Type::Vector { .. })
            && layout.element.size() == layout.stride
    });
    let is_whole = binding.shape().is_some_and(|shape| shape.strided.is_none());
    binding.access == Access::Write && is_whole && is_dense
}

fn is_only_stored_to(nest: &Nest, binding: &Binding) -> bool {
    let slot = naga::ResourceBinding { group: binding.group, binding: binding.index };
    let mut is_read = false;
    nest.walk(nest.body, &mut |op| {
        let kind = &nest[op].kind;
        let global = kind.place().and_then(|place| nest[place.root].global);
        is_read |= global.is_some_and(|it| nest.module.global_variables[it].binding == Some(slot))
            && !matches!(kind, Kind::Store { .. } | Kind::Length { .. });
    });
    !is_read
}
