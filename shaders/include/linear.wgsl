// The bindings and operands of a linear layer over many rows. The kernel supplies `store`.

#include "matmul.wgsl"

struct Params {
    rows: u32,
    n_in: u32,
    n_out: u32,
}

@group(0) @binding(0) var<storage, read> x: array<vec4<f32>>;
@group(0) @binding(1) var<storage, read> weight: array<vec4<f32>>;
@group(0) @binding(2) var<storage, read> bias: array<vec4<f32>>;
@group(0) @binding(3) var<storage, read_write> y: array<vec4<f32>>;
@group(0) @binding(4) var<uniform> params: Params;

fn left(row: u32, k_quad: u32) -> vec4<f32> {
    return x[row * (params.n_in / 4u) + k_quad];
}

fn right(col: u32, k_quad: u32) -> vec4<f32> {
    return weight[col * (params.n_in / 4u) + k_quad];
}
