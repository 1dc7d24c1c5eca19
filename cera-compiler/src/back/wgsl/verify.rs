//! Reads emitted WGSL back, and compares all that a host can see of it with the IR.

use std::collections::BTreeSet;

use naga::{AddressSpace, ArraySize, Handle, Module, Type, TypeInner};

use crate::{Diagnostic, ir};

pub(super) fn same_interface(module: &Module, text: &str) -> Result<(), Diagnostic> {
    const WHAT: &str = "the shader cannot be written as WGSL";
    let quote = |error: Diagnostic, place: Option<naga::SourceLocation>| match place
        .and_then(|place| text.lines().nth(place.line_number as usize - 1))
    {
        Some(line) => error.help(format!("the generated line is `{}`", line.trim())),
        None => error,
    };
    let read = naga::front::wgsl::parse_str(text).map_err(|error| match error.message() {
        "brace nesting limit reached" => {
            Diagnostic::error("blocks nest too deeply: the limit is 127")
        }
        _ => quote(ir::failure(WHAT, &error), error.location(text)),
    })?;
    ir::validate(&read)
        .map_err(|error| quote(ir::failure(WHAT, error.as_inner()), error.location(text)))?;

    let (wanted, got) = (interface(module), interface(&read));
    match wanted.difference(&got).chain(got.difference(&wanted)).next() {
        Some((what, _)) => Err(Diagnostic::error(format!("{WHAT}: {what} would change")).help(
            "WGSL needs each member at a multiple of its alignment, as std430 and std140 have it",
        )),
        None => Ok(()),
    }
}

/// Facts about `module`: what each is about, and what holds of it.
fn interface(module: &Module) -> BTreeSet<(String, String)> {
    let entries = module.entry_points.iter().enumerate().map(|(index, entry)| {
        let overridden = entry.workgroup_size_overrides.unwrap_or_default();
        let size = entry
            .workgroup_size
            .iter()
            .zip(overridden)
            .map(|(size, by)| by.is_none().then_some(size));
        (
            "the workgroup size".to_owned(),
            format!("{index} {:?} {:?}", entry.stage, size.collect::<Vec<_>>()),
        )
    });
    let overrides = module.overrides.iter().filter_map(|(_, item)| {
        Some((
            format!("override {}", item.id?),
            format!("{:?} {}", module.types[item.ty].inner, item.init.is_some()),
        ))
    });
    let globals = module.global_variables.iter().filter_map(|(_, global)| {
        let what = match (&global.binding, global.space) {
            (Some(slot), _) => {
                format!("the layout of group {} binding {}", slot.group, slot.binding)
            }
            (None, AddressSpace::Immediate) => "the layout of the immediates".to_owned(),
            (None, _) => return None,
        };
        let space = match global.space {
            AddressSpace::Storage { access } => {
                format!("storage {}", access.contains(naga::StorageAccess::STORE))
            }
            other => format!("{other:?}"),
        };
        let mut leaves = Vec::new();
        layout(module, global.ty, 0, &mut leaves);
        Some((what, format!("{space} {leaves:?}")))
    });
    entries.chain(overrides).chain(globals).collect()
}

/// Lists where each part of `ty` lies. Structs themselves leave no trace: only their members matter.
fn layout(module: &Module, ty: Handle<Type>, offset: u32, leaves: &mut Vec<(u32, String)>) {
    match module.types[ty].inner {
        TypeInner::Struct { ref members, .. } => {
            members
                .iter()
                .for_each(|member| layout(module, member.ty, offset + member.offset, leaves));
        }
        TypeInner::Array { base, size, stride } => {
            let len = if let ArraySize::Constant(len) = size { len.get() } else { 0 };
            leaves.push((offset, format!("{len} of {stride}")));
            layout(module, base, offset, leaves);
        }
        TypeInner::BindingArray { base, .. } => layout(module, base, offset, leaves),
        ref leaf => leaves.push((offset, format!("{leaf:?}"))),
    }
}
