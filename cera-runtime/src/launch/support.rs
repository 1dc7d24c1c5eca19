//! Whether a device has the features and limits that a kernel needs.

use cera_contract::{Expr, Feature, Scope};
use wgpu::{BindingType, BufferBindingType};

use super::layout::{self, Slot, Source, Uniforms};
use super::pipeline::Form;
use super::{Kernel, matrices};
use crate::device::features::{UNUSABLE, wgpu_features};
use crate::device::{Device, RING_SIZE};
use crate::error::{Error, Result, within_limit};

/// Checks what `kernel` needs whatever its arguments are.
pub(crate) fn check_kernel(device: &Device, kernel: &Kernel) -> Result<()> {
    check(device, kernel, Form::Plain, &Scope::new(kernel.contract(), &[], &[]))
}

/// Checks all that `scope` has values for.
pub(super) fn check(
    device: &Device,
    kernel: &Kernel,
    form: Form<'_>,
    scope: &Scope<'_>,
) -> Result<()> {
    let (program, contract) = (kernel.program(), kernel.contract());
    let (name, limits) = (&contract.name, &device.limits);
    let unsupported = |feature, needs| {
        let (kernel, device) = (name.clone(), device.raw.adapter_info().name);
        Err(Error::Unsupported { kernel, feature, needs, device })
    };
    let features = device.raw.features().difference(UNUSABLE);
    let missing =
        contract.features.iter().find(|&&needed| !features.contains(wgpu_features(needed)));
    if let Some(&feature) = missing {
        let names: Vec<_> = wgpu_features(feature).iter_names().map(|(name, _)| name).collect();
        return unsupported(feature, format!("the feature {}", names.join(" and ")));
    }
    if let Some(needs) = matrices::missing(device, &program.matrices) {
        return unsupported(Feature::CooperativeMatrix, needs);
    }

    let value = |expr: &Expr| expr.eval(scope).map_or(1, |n| n.clamp(0, u64::MAX.into()) as u64);
    let [x, y, z] = contract.workgroup_size.each_ref().map(value);
    let (threads, memory) =
        (x.saturating_mul(y).saturating_mul(z), value(&program.workgroup_memory));
    within_limit!(name, x, limits.max_compute_workgroup_size_x, "the workgroup size in x");
    within_limit!(name, y, limits.max_compute_workgroup_size_y, "the workgroup size in y");
    within_limit!(name, z, limits.max_compute_workgroup_size_z, "the workgroup size in z");
    within_limit!(
        name,
        threads,
        limits.max_compute_invocations_per_workgroup,
        "the workgroup size"
    );
    within_limit!(
        name,
        memory,
        limits.max_compute_workgroup_storage_size,
        "the byte size of the workgroup memory"
    );
    let immediates = layout::immediate_size(contract);
    within_limit!(name, immediates, limits.max_immediate_size, "the byte size of the params");
    let uniforms = Uniforms::of(program, form, limits);
    if uniforms.size as usize > RING_SIZE {
        return Err(Error::Limit {
            subject: name.clone(),
            what: "the byte size of the params".into(),
            needs: uniforms.size.into(),
            allows: RING_SIZE as u64,
            limit: "the params of one batch",
        });
    }
    check_slots(name, &layout::slots(device, program, form)?, limits)
}

fn check_slots(name: &str, slots: &[Slot], limits: &wgpu::Limits) -> Result<()> {
    let [mut storage, mut uniform, mut sampled, mut stored, mut samplers] = [0u32; 5];
    for slot in slots {
        let (groups, indices) = (u64::from(slot.group) + 1, u64::from(slot.index) + 1);
        within_limit!(name, groups, limits.max_bind_groups, "the number of bind groups");
        within_limit!(
            name,
            indices,
            limits.max_bindings_per_bind_group,
            "the range of binding indices"
        );
        match slot.ty {
            BindingType::Buffer { ty: BufferBindingType::Uniform, .. } => {
                uniform += 1;
                if let Source::Uniforms { size, .. } = slot.source {
                    within_limit!(
                        name,
                        size,
                        limits.max_uniform_buffer_binding_size,
                        "the byte size of the params"
                    );
                }
            }
            BindingType::Buffer { .. } => storage += 1,
            BindingType::Texture { .. } => sampled += 1,
            BindingType::StorageTexture { .. } => stored += 1,
            _ => samplers += 1,
        }
    }
    macro_rules! count {
        ($count:ident, $limit:ident, $what:literal) => {
            within_limit!(name, $count, limits.$limit, "the number of {}", $what)
        };
    }
    count!(storage, max_storage_buffers_per_shader_stage, "storage buffers");
    count!(uniform, max_uniform_buffers_per_shader_stage, "uniform buffers");
    let moved = slots.iter().filter(|slot| slot.ty.has_dynamic_offset()).count();
    if moved > layout::MOST_DYNAMIC {
        return Err(Error::Limit {
            subject: name.to_owned(),
            what: "the number of uniforms that hold values".into(),
            needs: moved as u64,
            allows: layout::MOST_DYNAMIC as u64,
            limit: "max_dynamic_uniform_buffers_per_pipeline_layout",
        });
    }
    // Metal has one table for both kinds.
    let buffers = storage + uniform;
    count!(buffers, max_buffers_and_acceleration_structures_per_shader_stage, "buffers");
    count!(sampled, max_sampled_textures_per_shader_stage, "sampled textures");
    count!(stored, max_storage_textures_per_shader_stage, "storage textures");
    count!(samplers, max_samplers_per_shader_stage, "samplers");
    Ok(())
}
