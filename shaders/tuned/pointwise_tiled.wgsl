// A convolution with a 1×1 filter and no stride, padding or groups, which loads and stores four
// positions at a time.
//
//   binding 0: input   f32, read   [in_ch][plane]
//   binding 1: weight  f32, read   [out_ch][in_ch]
//   binding 2: bias    f32, read   [out_ch]
//   binding 3: out     f32, write  [out_ch][plane]
//   binding 4: params  (in_ch, out_ch, plane)
//
// Requires: plane % 4 == 0
// Dispatch: (ceil(plane / COLS), ceil(out_ch / ROWS), 1) workgroups of THREADS

#define TILE_M 128
#define TURNS 4
#define VECTORS
#include "include/product.wgsl"

struct Params {
    in_ch: u32,
    out_ch: u32,
    plane: u32,
}

@group(0) @binding(0) var<storage, read> input: array<vec4<f32>>;
@group(0) @binding(1) var<storage, read> weight: array<f32>;
@group(0) @binding(2) var<storage, read> bias: array<f32>;
@group(0) @binding(3) var<storage, read_write> out: array<vec4<f32>>;
@group(0) @binding(4) var<uniform> params: Params;

fn left(channel: u32, source: u32) -> f32 {
    return weight[channel * params.in_ch + source];
}

fn right(source: u32, quad: u32) -> vec4<f32> {
    return input[source * (params.plane / 4u) + quad];
}

fn store(channel: u32, quad: u32, sum: vec4<f32>) {
    out[channel * (params.plane / 4u) + quad] = sum + bias[channel];
}

@compute @workgroup_size(THREADS)
fn pointwise_tiled(@builtin(workgroup_id) tile: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    product(Extent(params.out_ch, params.plane / 4u, params.in_ch), tile.xy, thread);
}
