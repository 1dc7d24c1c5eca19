//! Makes the bind groups of a validated launch.

use std::num::NonZeroU64;

use wgpu::{BindingResource, BufferUsages};

use super::Resource;
use super::layout::{Layout, Slot, Source};
use super::prepare::{Request, Target};
use crate::{Gpu, Result};

/// Shaders take their params from either address space.
pub(crate) const PARAMS_USAGE: BufferUsages = BufferUsages::UNIFORM.union(BufferUsages::STORAGE);

pub(crate) struct BindGroups {
    /// One for each of the layout's groups.
    pub raw: Vec<wgpu::BindGroup>,
    /// The allocations that they keep alive.
    pub buffers: Box<[u64]>,
    pub textures: Vec<wgpu::Texture>,
}

/// `sizes` has the bytes to bind for each binding.
pub(super) fn create(
    gpu: &Gpu,
    request: &Request<'_>,
    layout: &Layout,
    sizes: &[u64],
    uniforms: &[u8],
) -> Result<BindGroups> {
    let (gpu, contract) = (&gpu.shared, request.call.kernel.contract());
    let name = contract.name.as_str();
    let uniforms = match request.target {
        Target::Pass if !uniforms.is_empty() => {
            gpu.create_buffer(name, PARAMS_USAGE, uniforms.len() as u64, &[uniforms])?
        }
        _ => gpu.ring.clone(),
    };
    // wgpu binds no empty range, so an empty buffer is stood in for by one zeroed element.
    let stand_ins = contract.bindings.iter().zip(sizes).map(|(binding, &size)| {
        let layout = binding.buffer().filter(|_| size == 0);
        let size = layout.map(|layout| u64::from(layout.min_size.max(1)).next_multiple_of(4));
        size.map(|size| gpu.create_buffer(name, PARAMS_USAGE, size, &[])).transpose()
    });
    let stand_ins = stand_ins.collect::<Result<Vec<_>>>()?;

    let range = |buffer, offset, size| {
        BindingResource::Buffer(wgpu::BufferBinding { buffer, offset, size: NonZeroU64::new(size) })
    };
    let entry = |slot: &Slot| wgpu::BindGroupEntry {
        binding: slot.index,
        resource: match slot.source {
            Source::Uniforms { offset, size } => range(&uniforms, offset.into(), size.into()),
            Source::Binding(place) => match (request.call.bindings[place].0, &stand_ins[place]) {
                (_, Some(stand_in)) => stand_in.as_entire_binding(),
                (Resource::Buffer { region, .. }, _) => {
                    range(region.raw(), region.offset, sizes[place])
                }
                (Resource::Texture(view), _) => BindingResource::TextureView(view),
                (Resource::Sampler(sampler), _) => BindingResource::Sampler(sampler),
            },
        },
    };
    let raw = gpu.guard(name, |device| {
        let groups = layout.groups.iter().map(|group| {
            device.create_bind_group(&wgpu::BindGroupDescriptor {
                label: Some(name),
                layout: &group.raw,
                entries: &group.slots.iter().map(entry).collect::<Vec<_>>(),
            })
        });
        groups.collect()
    })?;
    let textures = request.call.bindings.iter().filter_map(|bound| match bound.0 {
        Resource::Texture(view) => Some(view.texture().clone()),
        _ => None,
    });
    let buffers = request.regions().map(|region| region.allocation.id).collect();
    Ok(BindGroups { raw, buffers, textures: textures.collect() })
}
