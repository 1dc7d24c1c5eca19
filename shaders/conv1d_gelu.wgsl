// A convolution over time with zero padding on both sides, then GELU.
//
// It is a matrix product whose left rows are gathered on the fly. Channels are innermost
// everywhere, so the weights are PyTorch's with the last two axes swapped.
//
//   binding 0: x       f32, read   [t_in][n_in]
//   binding 1: weight  f32, read   [n_out][taps][n_in]
//   binding 2: bias    f32, read   [n_out]
//   binding 3: y       f32, write  [t_out][n_out]
//   binding 4: params  (t_in, t_out, n_in, n_out, taps, stride, pad)
//
// Where: t_out = (t_in + 2*pad - taps) / stride + 1
// Requires: n_in > 0, n_in % 4 == 0, n_out % 4 == 0, stride > 0, taps > 0, taps <= t_in + 2*pad
// Dispatch: (ceil(n_out / 32), ceil(t_out / 48), 1) workgroups of 128

#include "include/gelu.wgsl"
#include "include/matmul.wgsl"

struct Params {
    t_in: u32,
    t_out: u32,
    n_in: u32,
    n_out: u32,
    taps: u32,
    stride: u32,
    pad: u32,
}

@group(0) @binding(0) var<storage, read> x: array<vec4<f32>>;
@group(0) @binding(1) var<storage, read> weight: array<vec4<f32>>;
@group(0) @binding(2) var<storage, read> bias: array<vec4<f32>>;
@group(0) @binding(3) var<storage, read_write> y: array<vec4<f32>>;
@group(0) @binding(4) var<uniform> params: Params;

fn left(row: u32, k_quad: u32) -> vec4<f32> {
    let quads = params.n_in / 4u;
    // In the leading padding this wraps around, so one comparison finds both ends.
    let t = row * params.stride + k_quad / quads - params.pad;
    if t < params.t_in {
        return x[t * quads + k_quad % quads];
    }
    return vec4(0.0);
}

fn right(col: u32, k_quad: u32) -> vec4<f32> {
    return weight[col * (params.taps * (params.n_in / 4u)) + k_quad];
}

fn store(row: u32, col_quad: u32, sum: vec4<f32>) {
    y[row * (params.n_out / 4u) + col_quad] = gelu(sum + bias[col_quad]);
}

@compute @workgroup_size(128)
fn conv1d_gelu(@builtin(workgroup_id) tile: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    matmul(tile.xy, thread, params.t_out, params.n_out, params.taps * (params.n_in / 4u));
}
