// `linear_rows` as a tiled product.
//
//   binding 0: x       f32, read   [n_rows][n_in]
//   binding 1: weight  f32, read   [n_out][n_in]
//   binding 2: bias    f32, read   [n_out]
//   binding 3: out     f32, write  [n_rows][n_out]
//   binding 4: params  (n_rows, n_in, n_out)
//
// Variant: tile64 = TILE_M=64
// Variant: tile96 = TILE_M=96
// Variant: tile128 = TILE_M=128
// Dispatch: (ceil(n_out / COLS), ceil(n_rows / ROWS), 1) workgroups of THREADS

#define RIGHT_ALONG_K
#if TILE_M == 128
#define TURNS 4
#endif
#include "include/product.wgsl"

struct Params {
    n_rows: u32,
    n_in: u32,
    n_out: u32,
}

@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read> weight: array<f32>;
@group(0) @binding(2) var<storage, read> bias: array<f32>;
@group(0) @binding(3) var<storage, read_write> out: array<f32>;
@group(0) @binding(4) var<uniform> params: Params;

fn left(row: u32, feature: u32) -> f32 {
    return x[row * params.n_in + feature];
}

fn right(feature: u32, unit: u32) -> f32 {
    return weight[unit * params.n_in + feature];
}

fn store(row: u32, unit: u32, sum: f32) {
    out[row * params.n_out + unit] = sum + bias[unit];
}

@compute @workgroup_size(THREADS)
fn linear_tiled(@builtin(workgroup_id) tile: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    product(Extent(params.n_rows, params.n_out, params.n_in), tile.xy, thread);
}
