//! What an entry point needs of its device.

use std::collections::BTreeSet;

use cera_contract::{Feature, Scalar};
use naga::valid::FunctionInfo;
use naga::{
    AddressSpace, Barrier, Binding, BuiltIn, Function, GlobalVariable, Module, Statement, TypeInner,
};

use super::code::Code;
use super::layout;
use crate::{Diagnostic, ir};

pub(super) fn needed(code: &Code<'_>) -> Vec<Feature> {
    let functions = code.bodies.iter().map(|body| (body.function, body.info));
    of_parts(code.module, code.globals().map(|(_, global)| global), functions)
}

/// What all of `module` needs.
pub(crate) fn features_of(module: &Module) -> Result<Vec<Feature>, Diagnostic> {
    let info = ir::infer_types(module)?;
    let globals = module.global_variables.iter().map(|(_, global)| global);
    Ok(of_parts(module, globals, ir::typed_functions(module, &info)))
}

fn of_parts<'a>(
    module: &'a Module,
    globals: impl Iterator<Item = &'a GlobalVariable>,
    functions: impl Iterator<Item = (&'a Function, &'a FunctionInfo)>,
) -> Vec<Feature> {
    let types = &module.types;
    let mut features = BTreeSet::new();
    let mut pending: Vec<&TypeInner> = Vec::new();
    for global in globals {
        features.extend((global.space == AddressSpace::Immediate).then_some(Feature::Immediates));
        pending.push(&types[global.ty].inner);
    }
    for (function, info) in functions {
        for argument in &function.arguments {
            features.extend(of_builtin(&argument.binding));
            pending.push(&types[argument.ty].inner);
        }
        pending.extend(function.expressions.iter().map(|(it, _)| info[it].ty.inner_with(types)));
        pending.extend(function.local_variables.iter().map(|(_, local)| &types[local.ty].inner));
        for (statement, _) in ir::statements(&function.body) {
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
