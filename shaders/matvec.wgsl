// A linear layer on one vector: `y = weight · x + bias`.
//
//   binding 0: x       f32, read   [n_in]
//   binding 1: weight  f32, read   [n_out][n_in]
//   binding 2: bias    f32, read   [n_out]
//   binding 3: y       f32, write  [n_out]
//   binding 4: params  (n_in, n_out)
//
// Requires: n_in % 4 == 0
// Dispatch: ceil(n_out / 4) workgroups of 64

#include "include/linear_vector.wgsl"

@compute @workgroup_size(64)
fn matvec(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    let products = four_products(thread, group.x * 4u, params.n_out);
    let row = group.x * 4u + thread;
    if thread < 4u && row < params.n_out {
        y[row] = products[thread] + bias[row];
    }
}
