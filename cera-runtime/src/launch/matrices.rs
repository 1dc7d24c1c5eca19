//! Whether an adapter has a kernel's cooperative matrices. wgpu passes any shape on to the driver.

use cera_contract::{MatrixUse, Scalar};
use wgpu::{CooperativeMatrixProperties, CooperativeScalarType};

use crate::device::Device;

/// The first of `uses` that the adapter lacks, in words.
pub(super) fn missing(device: &Device, uses: &[MatrixUse]) -> Option<String> {
    let offered = || device.matrices.get_or_init(|| look_up(&device.raw));
    let missing = uses.iter().find(|used| !offered().iter().any(|offer| suits(used, offer)))?;
    let MatrixUse { m, n, k, inputs, sums } = *missing;
    let sizes = [("m", m), ("n", n), ("k", k)];
    let sizes = sizes.into_iter().filter_map(|(name, size)| Some(format!("{name} = {}", size?)));
    let types = [("inputs", inputs), ("sums", sums)];
    let types = types.into_iter().filter_map(|(name, ty)| Some(format!("{} {name}", ty?)));
    Some(format!("cooperative matrices with {}", sizes.chain(types).collect::<Vec<_>>().join(", ")))
}

fn suits(used: &MatrixUse, offer: &CooperativeMatrixProperties) -> bool {
    let scalar = |ty| match ty {
        CooperativeScalarType::F16 => Scalar::F16,
        CooperativeScalarType::F32 => Scalar::F32,
        CooperativeScalarType::I32 => Scalar::I32,
        CooperativeScalarType::U32 => Scalar::U32,
    };
    let sizes = [(used.m, offer.m_size), (used.n, offer.n_size), (used.k, offer.k_size)];
    let types = [(used.inputs, offer.ab_type), (used.sums, offer.cr_type)];
    sizes.iter().all(|&(used, offered)| used.is_none_or(|size| size == offered))
        && types.iter().all(|&(used, offered)| used.is_none_or(|ty| ty == scalar(offered)))
}

/// The matrices of a device that the caller opened. Only an adapter tells them, so we find it anew.
#[cfg(not(target_family = "wasm"))]
fn look_up(device: &wgpu::Device) -> Vec<CooperativeMatrixProperties> {
    let info = device.adapter_info();
    let backends = info.backend.into();
    let defaults = wgpu::InstanceDescriptor::new_without_display_handle_from_env();
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor { backends, ..defaults });
    let adapters = pollster::block_on(instance.enumerate_adapters(backends));
    let same = adapters.iter().find(|adapter| adapter.get_info() == info);
    same.map(wgpu::Adapter::cooperative_matrix_properties).unwrap_or_default()
}

#[cfg(target_family = "wasm")]
fn look_up(_: &wgpu::Device) -> Vec<CooperativeMatrixProperties> {
    Vec::new()
}
