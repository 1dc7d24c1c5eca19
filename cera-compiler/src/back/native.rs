//! SPIR-V, MSL and HLSL. Each keeps naga's bounds, division and loop checks.

use cera_contract::{Contract, Feature};
use naga::back::{hlsl, msl, spv};
use naga::proc::{BoundsCheckPolicies, BoundsCheckPolicy};
use naga::valid::ModuleInfo;
use naga::{Module, ResourceBinding};

use super::json::NATIVE_ENTRY;
use super::slots::{HLSL_EXTRA_SPACE, Metal, Table};
use super::{Target, mend, portable};
use crate::{Diagnostic, ir};

type Written = Result<Vec<u8>, Box<dyn std::error::Error>>;

pub(super) fn write(
    module: &Module,
    contract: &Contract,
    target: Target,
) -> Result<Vec<u8>, Diagnostic> {
    let what = format!("the shader cannot be written as {target}");
    if let Some(item) = contract.overrides.iter().find(|item| item.default.is_none()) {
        return Err(Diagnostic::error(format!("{what}: the override `{}` has no default", item.name))
            .help("only wgsl keeps overrides; give it a default, or make it a define of a `Variant:` line"));
    }
    let mut module = mend::mended(module)?.unwrap_or_else(|| module.clone());
    if target == Target::Hlsl {
        module = portable::portable(&module)?.unwrap_or(module);
    }
    let mut written = || -> Written {
        module.entry_points[0].name = NATIVE_ENTRY.to_owned();
        let info = ir::validate(&module).map_err(|error| error.into_inner())?;
        let defaults =
            contract.overrides.iter().filter_map(|item| Some((item.id.to_string(), item.default?)));
        let (module, info) = naga::back::pipeline_constants::process_overrides(
            &module,
            &info,
            None,
            &defaults.collect(),
        )?;
        match target {
            Target::Msl => write_msl(&module, &info, contract),
            Target::Hlsl => write_hlsl(&module, &info, contract),
            _ => write_spirv(&module, &info),
        }
    };
    written().map_err(|error| ir::failure(&what, &*error))
}

fn write_spirv(module: &Module, info: &ModuleInfo) -> Written {
    // The default flags differ between debug and release builds of naga.
    let options = spv::Options {
        lang_version: (1, 3),
        flags: spv::WriterFlags::empty(),
        bounds_check_policies: bounds(),
        ..spv::Options::default()
    };
    Ok(spv::write_vec(module, info, &options, None)?
        .into_iter()
        .flat_map(u32::to_le_bytes)
        .collect())
}

fn write_msl(module: &Module, info: &ModuleInfo, contract: &Contract) -> Written {
    let metal = Metal::new(contract);
    let resources = metal.bindings.iter().map(|bound| {
        let slot_in = |table| (bound.table == table).then_some(bound.slot);
        let target = msl::BindTarget {
            buffer: slot_in(Table::Buffer),
            texture: slot_in(Table::Texture),
            sampler: slot_in(Table::Sampler).map(msl::BindSamplerTarget::Resource),
            external_texture: None,
            mutable: bound.writes,
        };
        (ResourceBinding { group: bound.group, binding: bound.index }, target)
    });
    let resources = msl::EntryPointResources {
        resources: resources.collect(),
        immediates_buffer: metal.immediates_buffer,
        sizes_buffer: Some(metal.sizes_buffer),
    };
    let options = msl::Options {
        lang_version: (3, 1),
        per_entry_point_map: [(NATIVE_ENTRY.to_owned(), resources)].into(),
        fake_missing_bindings: false,
        bounds_check_policies: bounds(),
        ..msl::Options::default()
    };
    let (text, translation) =
        msl::write_string(module, info, &options, &msl::PipelineOptions::default())?;
    translation.entry_point_names.into_iter().try_for_each(|name| name.map(drop))?;
    Ok(text.into_bytes())
}

fn write_hlsl(module: &Module, info: &ModuleInfo, contract: &Contract) -> Written {
    let extra =
        |space, register| hlsl::BindTarget { space, register, ..hlsl::BindTarget::default() };
    let needs =
        |features: &[Feature]| features.iter().any(|feature| contract.features.contains(feature));
    let samplers = contract.bindings.iter().map(|binding| {
        (
            hlsl::SamplerIndexBufferKey { group: binding.group },
            extra(HLSL_EXTRA_SPACE, binding.group),
        )
    });
    let options = hlsl::Options {
        shader_model: if needs(&[Feature::Int64Atomics]) {
            hlsl::ShaderModel::V6_6
        } else if needs(&[Feature::F16, Feature::Int16]) {
            hlsl::ShaderModel::V6_2
        } else {
            hlsl::ShaderModel::V6_0
        },
        // With no binding map, a binding's register is its index and its space is its group.
        fake_missing_bindings: true,
        immediates_target: Some(extra(HLSL_EXTRA_SPACE, 0)),
        special_constants_binding: Some(extra(HLSL_EXTRA_SPACE, 1)),
        sampler_buffer_binding_map: samplers.collect(),
        sampler_heap_target: hlsl::SamplerHeapBindTargets {
            standard_samplers: extra(HLSL_EXTRA_SPACE + 1, 0),
            comparison_samplers: extra(HLSL_EXTRA_SPACE + 2, 0),
        },
        ..hlsl::Options::default()
    };
    let mut text = String::new();
    let reflection = hlsl::Writer::new(&mut text, &options, &hlsl::PipelineOptions::default())
        .write(module, info, None)?;
    reflection.entry_point_names.into_iter().try_for_each(|name| name.map(drop))?;
    Ok(text.into_bytes())
}

fn bounds() -> BoundsCheckPolicies {
    let clamp = BoundsCheckPolicy::Restrict;
    BoundsCheckPolicies {
        index: clamp,
        buffer: clamp,
        image_load: clamp,
        ..BoundsCheckPolicies::default()
    }
}
