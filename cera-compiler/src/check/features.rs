//! What an entry point needs of its device.

use std::collections::BTreeSet;

use cera_contract::{Feature, Scalar};
use naga::{AddressSpace, Barrier, Binding, BuiltIn, Statement, TypeInner};

use super::code::Code;
use super::layout;

pub(super) fn needed(code: &Code<'_>) -> Vec<Feature> {
    let types = &code.module.types;
    let mut features = BTreeSet::new();
    let mut pending: Vec<&TypeInner> = Vec::new();
    for (_, global) in code.globals() {
        features.extend((global.space == AddressSpace::Immediate).then_some(Feature::Immediates));
        pending.push(&types[global.ty].inner);
    }
    for body in &code.bodies {
        for argument in &body.function.arguments {
            features.extend(of_builtin(&argument.binding));
            pending.push(&types[argument.ty].inner);
        }
        pending.extend(
            body.function.expressions.iter().map(|(handle, _)| body.ty(code.module, handle)),
        );
        pending
            .extend(body.function.local_variables.iter().map(|(_, local)| &types[local.ty].inner));
        for (statement, _) in &body.statements {
            features.extend(of_statement(statement));
        }
    }
    let mut seen = BTreeSet::new();
    while let Some(ty) = pending.pop() {
        let mut visit = |handle| pending.extend(seen.insert(handle).then(|| &types[handle].inner));
        let scalar = match *ty {
            TypeInner::Pointer { base, .. } | TypeInner::Array { base, .. } => {
                visit(base);
                continue;
            }
            TypeInner::Struct { ref members, .. } => {
                for member in members {
                    features.extend(of_builtin(&member.binding));
                    visit(member.ty);
                }
                continue;
            }
            TypeInner::Atomic(scalar) => {
                features.extend(match layout::scalar(scalar) {
                    Some(Scalar::F32) => Some(Feature::Float32Atomics),
                    Some(Scalar::U64 | Scalar::I64) => Some(Feature::Int64Atomics),
                    _ => None,
                });
                Some(scalar)
            }
            TypeInner::CooperativeMatrix { scalar, .. } => {
                features.insert(Feature::CooperativeMatrix);
                Some(scalar)
            }
            _ => ty.scalar(),
        };
        features.extend(match scalar.and_then(layout::scalar) {
            Some(Scalar::F16) => Some(Feature::F16),
            Some(Scalar::F64) => Some(Feature::F64),
            Some(Scalar::U16 | Scalar::I16) => Some(Feature::Int16),
            Some(Scalar::U64 | Scalar::I64) => Some(Feature::Int64),
            _ => None,
        });
    }
    features.into_iter().collect()
}

fn of_builtin(binding: &Option<Binding>) -> Option<Feature> {
    use BuiltIn::{NumSubgroups, SubgroupId, SubgroupInvocationId, SubgroupSize};
    matches!(
        binding,
        Some(Binding::BuiltIn(NumSubgroups | SubgroupId | SubgroupSize | SubgroupInvocationId))
    )
    .then_some(Feature::Subgroups)
}

fn of_statement(statement: &Statement) -> &'static [Feature] {
    match statement {
        Statement::SubgroupBallot { .. }
        | Statement::SubgroupBallotFindBit { .. }
        | Statement::SubgroupGather { .. }
        | Statement::SubgroupCollectiveOperation { .. } => &[Feature::Subgroups],
        Statement::ControlBarrier(barrier) | Statement::MemoryBarrier(barrier)
            if barrier.contains(Barrier::SUB_GROUP) =>
        {
            &[Feature::Subgroups, Feature::SubgroupBarrier]
        }
        Statement::ImageAtomic { .. } => &[Feature::TextureAtomics],
        _ => &[],
    }
}
