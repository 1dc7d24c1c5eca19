// Swaps the rows and columns of a matrix.
//
//   binding 0: src     f32, read   [n_rows][n_cols]
//   binding 1: dst     f32, write  [n_cols][n_rows]
//   binding 2: params  (n_rows, n_cols)
//
// Dispatch: ceil(n_cols*n_rows / 256) workgroups of 256

struct Params {
    n_rows: u32,
    n_cols: u32,
}

@group(0) @binding(0) var<storage, read> src: array<f32>;
@group(0) @binding(1) var<storage, read_write> dst: array<f32>;
@group(0) @binding(2) var<uniform> params: Params;

@compute @workgroup_size(256)
fn transpose_matrix(@builtin(global_invocation_id) thread: vec3<u32>) {
    if thread.x >= params.n_cols * params.n_rows {
        return;
    }
    let column = thread.x / params.n_rows;
    let row = thread.x % params.n_rows;
    dst[thread.x] = src[row * params.n_cols + column];
}
