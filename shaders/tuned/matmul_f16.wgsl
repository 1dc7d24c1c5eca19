// `out = a · bᵀ` of half-precision matrices, summed in single precision, on any device with f16.
//
//   binding 0: a       f16, read   [m][k]
//   binding 1: b       f16, read   [n][k]
//   binding 2: out     f32, write  [m][n]
//   binding 3: params  (m, k, n)
//
// Variant: tile128 = TILE_M=128
// Dispatch: (ceil(n / COLS), ceil(m / ROWS), 1) workgroups of THREADS

enable f16;

#define RIGHT_ALONG_K
#include "include/product.wgsl"

struct Params {
    m: u32,
    k: u32,
    n: u32,
}

@group(0) @binding(0) var<storage, read> a: array<f16>;
@group(0) @binding(1) var<storage, read> b: array<f16>;
@group(0) @binding(2) var<storage, read_write> out: array<f32>;
@group(0) @binding(3) var<uniform> params: Params;

fn left(row: u32, k: u32) -> f32 {
    return f32(a[row * params.k + k]);
}

fn right(k: u32, col: u32) -> f32 {
    return f32(b[col * params.k + k]);
}

fn store(row: u32, col: u32, sum: f32) {
    out[row * params.n + col] = sum;
}

@compute @workgroup_size(THREADS)
fn matmul_f16(@builtin(workgroup_id) tile: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    product(Extent(params.m, params.n, params.k), tile.xy, thread);
}
