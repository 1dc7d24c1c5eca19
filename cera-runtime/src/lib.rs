//! Typed, validated launches of compute shaders on wgpu.
