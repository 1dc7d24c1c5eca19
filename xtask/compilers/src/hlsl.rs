//! Writes HLSL as wgpu's Direct3D 12 backend does for the runtime's layouts.

use anyhow::{Context, Result};
use cera_contract::{Contract, ParamsLocation};
use naga::back::hlsl::{
    BindTarget, OffsetsBindTarget, Options, PipelineOptions, SamplerIndexBufferKey, ShaderModel,
    Writer,
};
use naga::back::pipeline_constants::process_overrides;
use naga::valid::{Capabilities, ValidationFlags, Validator};
use naga::{AddressSpace, Module, ResourceBinding};

use crate::forms::Form;

pub fn write(form: &Form, contract: &Contract, shader_model: ShaderModel) -> Result<String> {
    let info =
        Validator::new(ValidationFlags::all(), Capabilities::all()).validate(&form.module)?;
    let entry = &form.module.entry_points[0];
    let constants = form.constants.iter().map(|(id, value)| (id.to_string(), *value)).collect();
    let (module, info) =
        process_overrides(&form.module, &info, Some((entry.stage, &entry.name)), &constants)?;
    let options = Options {
        shader_model,
        force_loop_bounding: form.counts_loops,
        zero_initialize_workgroup_memory: form.zeroes,
        ..layout(&form.module, contract)
    };
    let entry_point = Some((entry.stage, entry.name.clone()));
    let (pipeline, mut text) =
        (PipelineOptions { entry_point, multisampled: false }, String::new());
    let mut written = Writer::new(&mut text, &options, &pipeline).write(&module, &info, None)?;
    let name = written.entry_point_names.pop().context("it has no entry point")??;
    Ok(format!("// {name}\n{text}"))
}

/// Every resource gets the next register. Params in a storage buffer have a dynamic offset, which the
/// shader itself must add.
fn layout(module: &Module, contract: &Contract) -> Options {
    let mut registers = 0;
    let mut next = || {
        registers += 1;
        BindTarget { register: registers - 1, ..BindTarget::default() }
    };
    let mut options = Options {
        fake_missing_bindings: false,
        immediates_target: Some(next()),
        special_constants_binding: Some(next()),
        ..Options::default()
    };
    for (_, global) in module.global_variables.iter() {
        let Some(slot) = global.binding else { continue };
        let restrict_indexing = global.space == AddressSpace::Uniform;
        options.binding_map.insert(slot, BindTarget { restrict_indexing, ..next() });
        let samplers =
            options.sampler_buffer_binding_map.entry(SamplerIndexBufferKey { group: slot.group });
        samplers.or_insert_with(&mut next);
    }
    if let Some(ParamsLocation::Storage { group, index }) =
        contract.params.as_ref().map(|it| it.location)
        && let Some(target) =
            options.binding_map.get_mut(&ResourceBinding { group, binding: index })
    {
        target.dynamic_storage_buffer_offsets_index = Some(0);
        let offsets = OffsetsBindTarget { space: 0, register: next().register, size: 1 };
        options.dynamic_storage_buffer_offsets_targets.insert(group, offsets);
    }
    options
}
