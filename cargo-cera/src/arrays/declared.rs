//! What an array needs to know of a buffer, and only the code says.

use cera_compiler::internal::CheckedKernel;
use cera_compiler::internal::naga::{Handle, Module, Type, TypeInner};
use cera_contract::Binding;

use super::Declared;

pub fn declared(kernel: &CheckedKernel, binding: &Binding) -> Declared {
    let module = &kernel.unit().module;
    let used = kernel.unit().info.get_entry_point(kernel.entry().index);
    let mut declared = Declared::default();
    for (handle, global) in module.global_variables.iter() {
        let slot = global.binding.as_ref().map(|slot| (slot.group, slot.binding));
        // Another entry point may put another type in the same slot.
        if slot == Some((binding.group, binding.index))
            && (declared.tail.is_empty() || !used[handle].is_empty())
        {
            if let Some(notes) = kernel.unit().notes.get(&handle) {
                declared.tail = notes.last_member.clone().unwrap_or_default();
                declared.by_columns = notes.column_matrices.iter().map(|&at| (at, true)).collect();
                continue;
            }
            if let TypeInner::Struct { members, .. } = &module.types[global.ty].inner {
                declared.tail = members.last().and_then(|it| it.name.clone()).unwrap_or_default();
            }
            find_matrices(module, global.ty, 0, &mut declared);
        }
    }
    if declared.tail.is_empty() {
        declared.tail.clone_from(&binding.name);
    }
    declared
}

/// In its WGSL, slangc stores a matrix as an array of vectors, in a struct whose name says of which.
fn find_matrices(module: &Module, ty: Handle<Type>, at: u32, declared: &mut Declared) {
    match &module.types[ty] {
        Type { name: Some(name), .. } if name.starts_with("_MatrixStorage_") => {
            declared.by_columns.insert(at, name.contains("ColMajor"));
        }
        Type { inner: TypeInner::Array { base, .. }, .. } => {
            find_matrices(module, *base, at, declared)
        }
        Type { inner: TypeInner::Struct { members, .. }, .. } => {
            members.iter().for_each(|it| find_matrices(module, it.ty, at + it.offset, declared));
        }
        _ => {}
    }
}
