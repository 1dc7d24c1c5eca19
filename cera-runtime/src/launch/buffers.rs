//! Checks a launch's buffers, and works out the range that each binds.

use cera_contract::{Binding, BufferLayout, BufferSpace, Scope};
use wgpu::BufferUsages;

use super::request::Request;
use crate::device::Device;
use crate::error::{Place, Result, within_limit};
use crate::memory::{Region, SLICE_ALIGNMENT};

/// Checks what does not depend on the arguments, and returns the element count.
pub(super) fn len(
    device: &Device,
    place: Place<'_>,
    layout: &BufferLayout,
    region: Region<'_>,
) -> Result<u64> {
    let usage = match layout.space {
        BufferSpace::Storage => BufferUsages::STORAGE,
        BufferSpace::Uniform => BufferUsages::UNIFORM,
    };
    region.check(device, place, usage, alignment(&device.limits).into())?;
    match layout.len_of(region.size) {
        Some(len) => Ok(len),
        None => place.not_whole(region.size, layout.head_size().into(), layout.stride.into()),
    }
}

/// What the offset of a binding must be a multiple of.
pub(super) fn alignment(limits: &wgpu::Limits) -> u32 {
    let device =
        limits.min_storage_buffer_offset_alignment.max(limits.min_uniform_buffer_offset_alignment);
    device.max(SLICE_ALIGNMENT as u32)
}

/// The bytes to bind for each binding: zero for an empty buffer, a texture or a sampler.
pub(super) fn binding_sizes(
    device: &Device,
    request: &Request<'_>,
    scope: &Scope<'_>,
) -> Result<Vec<u64>> {
    let bindings = request.call.kernel.contract().bindings.iter().zip(request.call.bindings);
    bindings
        .map(|(binding, bound)| match binding.buffer().zip(bound.region()) {
            Some((layout, region)) => binding_size(device, request, scope, binding, layout, region),
            None => Ok(0),
        })
        .collect()
}

fn binding_size(
    device: &Device,
    request: &Request<'_>,
    scope: &Scope<'_>,
    binding: &Binding,
    layout: &BufferLayout,
    region: Region<'_>,
) -> Result<u64> {
    let (place, bytes) = (request.place(&binding.name), region.size);
    let sees_lengths = request.call.kernel.sees_lengths;
    if bytes == 0 && layout.code_stride.is_some() {
        if sees_lengths {
            let reason = "an empty range cannot be bound, and `arrayLength` would count padding";
            return place.wrong_size(bytes, reason);
        }
        return Ok(0);
    }
    let size = region.word_size(place, binding.access.writes())?;
    if size < layout.min_size.into() {
        return place.wrong_size(bytes, format!("the shader's type takes {}", layout.min_size));
    }
    if let Some(stride) = layout.code_stride.map(u64::from).filter(|&stride| stride > 0) {
        if sees_lengths && size != bytes && stride.min(layout.stride.into()) < 4 {
            let reason =
                "only whole 4-byte words can be bound, and `arrayLength` would count padding";
            return place.wrong_size(bytes, reason);
        }
        let reachable = size - size.saturating_sub(layout.head_size().into()) % stride;
        // A buffer that is longer than its minimum may end in a part of an element.
        if reachable < bytes
            && scope
                .needed_len(&binding.name)?
                .is_none_or(|n| reachable < layout.byte_size(n.into()))
        {
            let reason = format!("the shader reaches only whole elements of {stride} bytes");
            return place.wrong_size(bytes, reason);
        }
    }
    let (limits, Place { subject, name }) = (&device.limits, place);
    match layout.space {
        BufferSpace::Storage => within_limit!(
            subject,
            size,
            limits.max_storage_buffer_binding_size,
            "the byte size of {name}"
        ),
        BufferSpace::Uniform => within_limit!(
            subject,
            size,
            limits.max_uniform_buffer_binding_size,
            "the byte size of {name}"
        ),
    }
    Ok(size)
}
