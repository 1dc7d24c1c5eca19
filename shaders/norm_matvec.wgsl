// LayerNorm and a linear layer on one vector: `y = weight · norm(x) + bias`, then GELU in the
// variant `gelu`.
//
//   binding 0: x       f32, read   [n_in]
//   binding 1: gain    f32, read   [n_in]
//   binding 2: shift   f32, read   [n_in]
//   binding 3: weight  f32, read   [n_out][n_in]
//   binding 4: bias    f32, read   [n_out]
//   binding 5: y       f32, write  [n_out]
//   binding 6: params  (n_in, n_out, eps)
//
// Requires: n_in % 4 == 0, n_out % 4 == 0
// Variant: gelu = GELU
// Dispatch: ceil(n_out / 4) workgroups of 64

#define LAYER_NORM
#include "include/gelu.wgsl"
#include "include/matvec.wgsl"

struct Params {
    n_in: u32,
    n_out: u32,
    eps: f32,
}

@group(0) @binding(0) var<storage, read> x: array<vec4<f32>>;
@group(0) @binding(1) var<storage, read> gain: array<vec4<f32>>;
@group(0) @binding(2) var<storage, read> shift: array<vec4<f32>>;
@group(0) @binding(3) var<storage, read> weight: array<vec4<f32>>;
@group(0) @binding(4) var<storage, read> bias: array<vec4<f32>>;
@group(0) @binding(5) var<storage, read_write> y: array<vec4<f32>>;
@group(0) @binding(6) var<uniform> params: Params;

@compute @workgroup_size(64)
fn norm_matvec(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    let products = four_products(thread, group.x * 4u, params.n_out);
    if thread == 0u {
#ifdef GELU
        y[group.x] = gelu(products + bias[group.x]);
#else
        y[group.x] = products + bias[group.x];
#endif
    }
}
