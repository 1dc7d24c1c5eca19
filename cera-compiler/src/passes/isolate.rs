//! Cuts a file's IR down to one entry point.

use cera_contract::Contract;
use naga::compact::{KeepUnused, compact};
use naga::{Module, TypeInner};

use crate::front::Entry;
use crate::{Diagnostic, ir};

/// The kernel's entry point in `whole`, what it uses, and the overrides that a launch sets.
pub(super) fn isolate(
    whole: &Module,
    entry: &Entry,
    contract: &Contract,
) -> Result<Module, Diagnostic> {
    let mut module = Module {
        types: whole.types.clone(),
        special_types: whole.special_types.clone(),
        constants: whole.constants.clone(),
        overrides: whole.overrides.clone(),
        global_variables: whole.global_variables.clone(),
        global_expressions: whole.global_expressions.clone(),
        functions: whole.functions.clone(),
        entry_points: vec![whole.entry_points[entry.index].clone()],
        diagnostic_filters: whole.diagnostic_filters.clone(),
        diagnostic_filter_leaf: whole.diagnostic_filter_leaf,
        doc_comments: None,
    };
    compact(&mut module, KeepUnused::No);
    if traces_rays(&module) {
        return Err(Diagnostic::error("ray queries are not supported")
            .label(entry.span.clone(), "this entry point uses them"));
    }

    // wgpu refuses a constant that the shader does not declare, and the header may be its only user.
    for item in &contract.overrides {
        let same = |other: &&naga::Override| other.id == Some(item.id);
        let kept = module.overrides.iter().any(|(_, other)| same(&other));
        if !kept && let Some(dropped) = whole.overrides.iter().map(|(_, other)| other).find(same) {
            let ty = ir::add_type(&mut module, whole.types[dropped.ty].inner.clone());
            let init = dropped.init.map(|init| &whole.global_expressions[init]);
            let init = init
                .filter(|init| matches!(init, naga::Expression::Literal(_)))
                .map(|init| module.global_expressions.append(init.clone(), naga::Span::UNDEFINED));
            module
                .overrides
                .append(naga::Override { ty, init, ..dropped.clone() }, naga::Span::UNDEFINED);
        }
    }
    Ok(module)
}

fn traces_rays(module: &Module) -> bool {
    let ray_type = |inner: &TypeInner| {
        matches!(
            inner,
            TypeInner::AccelerationStructure { .. }
                | TypeInner::RayQuery { .. }
                | TypeInner::HitObject
        )
    };
    module.types.iter().any(|(_, ty)| ray_type(&ty.inner))
}
