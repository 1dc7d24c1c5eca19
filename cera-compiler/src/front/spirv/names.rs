//! Gives the IR of a translation the names of the source.

use std::collections::{HashMap, HashSet};

use naga::{Function, Module, TypeInner};

use crate::ir;

/// `names` has the source's name for each of the translation's, and for `Struct.member`.
pub(super) fn restore(module: &mut Module, names: &HashMap<String, String>) {
    let restore = |name: &mut Option<String>| {
        *name = name.take().map(|own| names.get(&own).cloned().unwrap_or(own));
    };
    module.global_variables.iter_mut().for_each(|(_, global)| restore(&mut global.name));
    module.overrides.iter_mut().for_each(|(_, constant)| restore(&mut constant.name));
    for entry in &mut module.entry_points {
        entry.name = names.get(&entry.name).unwrap_or(&entry.name).clone();
    }
    for function in ir::functions_mut(module) {
        restore(&mut function.name);
        function.arguments.iter_mut().for_each(|argument| restore(&mut argument.name));
        function.local_variables.iter_mut().for_each(|(_, local)| restore(&mut local.name));
        forget_lets(function);
    }
    let structs: Vec<_> = module.types.iter().map(|(handle, ty)| (handle, ty.clone())).collect();
    for (handle, mut ty) in structs {
        let (Some(own), TypeInner::Struct { members, .. }) = (&ty.name, &mut ty.inner) else {
            continue;
        };
        for member in members {
            let source =
                names.get(&format!("{own}.{}", member.name.as_deref().unwrap_or_default()));
            member.name = source.cloned().or(member.name.take());
        }
        restore(&mut ty.name);
        // One struct of the source is several in SPIR-V, one for each layout.
        if module.types.get(&ty).is_none() {
            module.types.replace(handle, ty);
        }
    }
}

/// Lets the writer put expressions together again. One that depends on constants alone keeps its
/// `let`, as WGSL would otherwise evaluate what uses it when it compiles.
fn forget_lets(function: &mut Function) {
    let mut constant = HashSet::new();
    for (handle, expression) in function.expressions.iter() {
        if ir::is_constant(expression, &constant) {
            constant.insert(handle);
        }
    }
    function.named_expressions.retain(|handle, _| constant.contains(handle));
}
