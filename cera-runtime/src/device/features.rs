//! The optional features of a device that the runtime can use.

use cera_contract::Feature;
use wgpu::Features;

/// Each optional feature of kernels, as wgpu names it.
const FEATURES: [(Feature, Features); 11] = [
    (Feature::F16, Features::SHADER_F16),
    (Feature::F64, Features::SHADER_F64),
    (Feature::Int16, Features::SHADER_I16),
    (Feature::Int64, Features::SHADER_INT64),
    (Feature::Int64Atomics, Features::SHADER_INT64_ATOMIC_ALL_OPS),
    (Feature::Float32Atomics, Features::SHADER_FLOAT32_ATOMIC),
    (Feature::TextureAtomics, Features::TEXTURE_ATOMIC),
    (Feature::Subgroups, Features::SUBGROUP),
    (Feature::SubgroupBarrier, Features::SUBGROUP_BARRIER),
    (Feature::Immediates, Features::IMMEDIATES),
    (Feature::CooperativeMatrix, Features::EXPERIMENTAL_COOPERATIVE_MATRIX),
];

/// Features that no contract names: more texture formats, memory qualifiers, timing and caching.
const EXTRAS: Features = Features::FLOAT32_FILTERABLE
    .union(Features::BGRA8UNORM_STORAGE)
    .union(Features::TEXTURE_FORMAT_16BIT_NORM)
    .union(Features::TEXTURE_ADAPTER_SPECIFIC_FORMAT_FEATURES)
    .union(Features::TEXTURE_INT64_ATOMIC)
    .union(Features::SHADER_INT64_ATOMIC_MIN_MAX)
    .union(Features::MEMORY_DECORATION_COHERENT)
    .union(Features::MEMORY_DECORATION_VOLATILE)
    .union(Features::PIPELINE_CACHE)
    .union(Features::TIMESTAMP_QUERY);

/// Features that a device may report and wgpu cannot use: in a browser it panics on immediates.
pub(crate) const UNUSABLE: Features =
    if cfg!(target_family = "wasm") { Features::IMMEDIATES } else { Features::empty() };

pub(crate) fn wgpu_features(feature: Feature) -> Features {
    FEATURES.iter().find(|(ours, _)| *ours == feature).map_or(Features::empty(), |found| found.1)
}

/// All that a device is asked for, where its adapter has it.
pub(crate) fn useful() -> Features {
    FEATURES.iter().fold(EXTRAS, |all, (_, feature)| all | *feature).difference(UNUSABLE)
}
