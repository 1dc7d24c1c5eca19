// LayerNorm and the query, key and value projections of one position, in that order in `weight`.
//
// The key and the value go straight to row `position` of the cache that `attend_chunks.wgsl`
// reads. Its other rows stay as they are.
//
//   binding 0: x       f32, read        [n_in]
//   binding 1: gain    f32, read        [n_in]
//   binding 2: shift   f32, read        [n_in]
//   binding 3: weight  f32, read        [3][n_in][n_in]
//   binding 4: bias    f32, read        [3][n_in]
//   binding 5: query   f32, write       [n_in]
//   binding 6: cache   f32, read-write  [capacity][2][n_in]
//   binding 7: params  (n_in, position, capacity, eps)
//
// Requires: n_in % 4 == 0, position < capacity
// Dispatch: ceil(3*n_in / 4) workgroups of 64

#define LAYER_NORM
#include "include/matvec.wgsl"

struct Params {
    n_in: u32,
    position: u32,
    capacity: u32,
    eps: f32,
}

@group(0) @binding(0) var<storage, read> x: array<vec4<f32>>;
@group(0) @binding(1) var<storage, read> gain: array<vec4<f32>>;
@group(0) @binding(2) var<storage, read> shift: array<vec4<f32>>;
@group(0) @binding(3) var<storage, read> weight: array<vec4<f32>>;
@group(0) @binding(4) var<storage, read> bias: array<vec4<f32>>;
@group(0) @binding(5) var<storage, read_write> query: array<vec4<f32>>;
@group(0) @binding(6) var<storage, read_write> cache: array<vec4<f32>>;
@group(0) @binding(7) var<uniform> params: Params;

@compute @workgroup_size(64)
fn norm_qkv(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    let quads = params.n_in / 4u;
    let products = four_products(thread, group.x * 4u, 3u * params.n_in);
    if thread == 0u {
        if group.x < quads {
            query[group.x] = products + bias[group.x];
        } else {
            cache[params.position * (2u * quads) + (group.x - quads)] = products + bias[group.x];
        }
    }
}
