// A linear layer over many rows: `y = x · weightᵀ + bias`, then GELU in the variant `gelu`.
//
//   binding 0: x       f32, read   [rows][n_in]
//   binding 1: weight  f32, read   [n_out][n_in]
//   binding 2: bias    f32, read   [n_out]
//   binding 3: y       f32, write  [rows][n_out]
//   binding 4: params  (rows, n_in, n_out)
//
// Requires: n_in % 4 == 0, n_out % 4 == 0
// Variant: gelu = GELU
// Dispatch: (ceil(n_out / 32), ceil(rows / 48), 1) workgroups of 128

#include "include/gelu.wgsl"
#include "include/linear.wgsl"

fn store(row: u32, col_quad: u32, sum: vec4<f32>) {
#ifdef GELU
    y[row * (params.n_out / 4u) + col_quad] = gelu(sum + bias[col_quad]);
#else
    y[row * (params.n_out / 4u) + col_quad] = sum + bias[col_quad];
#endif
}

@compute @workgroup_size(128)
fn linear(@builtin(workgroup_id) tile: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    matmul(tile.xy, thread, params.rows, params.n_out, params.n_in / 4u);
}
