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
    region.check(device, place, usage, 1)?;
    match layout.len_of(region.size) {
        Some(len) => Ok(len),
        None => place.not_whole(region.size, layout.head_size().into(), layout.stride.into()),
    }
}

/// What the offset of a binding must be a multiple of.
pub(crate) fn alignment(limits: &wgpu::Limits) -> u32 {
    let device =
        limits.min_storage_buffer_offset_alignment.max(limits.min_uniform_buffer_offset_alignment);
    device.max(SLICE_ALIGNMENT as u32)
}

/// The bytes that the shader may reach of each binding: zero for an empty buffer, a texture or a sampler.
pub(super) fn binding_sizes(
    device: &Device,
    request: &Request<'_>,
    scope: &Scope<'_>,
) -> Result<Vec<u64>> {
    let bindings = request.call.kernel.contract().bindings.iter().zip(request.call.bindings);
    bindings
        .enumerate()
        .map(|(at, (binding, bound))| match binding.buffer().zip(bound.region()) {
            Some((layout, region)) => binding_size(device, request, scope, at, layout, region),
            None => Ok(0),
        })
        .collect()
}

/// Whether the binding at `place` ends inside a word, of whose rest only a view can keep the shader.
pub(super) fn is_ragged(request: &Request<'_>, place: usize, region: Region<'_>) -> bool {
    let kernel = request.call.kernel;
    let counts_padding = kernel.sees_lengths && !region.size.is_multiple_of(4);
    has_halves(request, place) && (region.ends_inside_word() || counts_padding)
}

/// Whether a view at `place` has elements that can end inside a word.
fn has_halves(request: &Request<'_>, place: usize) -> bool {
    let elements = request.call.kernel.program().views.elements(place);
    elements.is_some_and(|it| !it.stride.is_multiple_of(4))
}

fn binding_size(
    device: &Device,
    request: &Request<'_>,
    scope: &Scope<'_>,
    at: usize,
    layout: &BufferLayout,
    region: Region<'_>,
) -> Result<u64> {
    let binding = &request.call.kernel.contract().bindings[at];
    let (place, bytes) = (request.place(&binding.name), region.size);
    let sees_lengths = request.call.kernel.sees_lengths;
    if bytes == 0 && layout.code_stride.is_some() {
        if sees_lengths {
            let reason = "an empty range cannot be bound, and `arrayLength` would count padding";
            return place.wrong_size(bytes, reason);
        }
        return Ok(0);
    }
    region.words(place)?;
    let size = if has_halves(request, at) { bytes } else { bytes.next_multiple_of(4) };
    if size != bytes && binding.access.writes() && region.ends_inside_word() {
        return place.wrong_size(bytes, "it must end on a multiple of 4 bytes");
    }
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
    check_size(device, request, binding, size).map(|()| size)
}

/// Checks that the device can bind so many bytes to `binding`.
pub(super) fn check_size(
    device: &Device,
    request: &Request<'_>,
    binding: &Binding,
    size: u64,
) -> Result<()> {
    let (limits, Place { subject, name }) = (&device.limits, request.place(&binding.name));
    match binding.buffer().map_or(BufferSpace::Storage, |layout| layout.space) {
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
    Ok(())
}
