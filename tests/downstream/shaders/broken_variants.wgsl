// Variant: single = T=f32
// Variant: whole = T=u32

#include "sample.wgsl.inc"

@group(0) @binding(0) var<storage, read_write> samples: array<Sample>;

@compute @workgroup_size(1)
fn main() { samples[0].level = ; }
