// Takes each row's mean from it, and divides it by the square root of `eps` plus its variance, in
// place. The (mean, variance) pairs come from `row_moments`.
//
//   binding 0: x        f32, read-write  [n_rows][n_cols]
//   binding 1: moments  f32, read        [n_rows][2]
//   binding 2: params   (n_rows, n_cols, eps)
//
// Dispatch: ceil(n_rows*n_cols / 256) workgroups of 256

struct Params {
    n_rows: u32,
    n_cols: u32,
    eps: f32,
}

@group(0) @binding(0) var<storage, read_write> x: array<f32>;
@group(0) @binding(1) var<storage, read> moments: array<f32>;
@group(0) @binding(2) var<uniform> params: Params;

@compute @workgroup_size(256)
fn normalize_rows(@builtin(global_invocation_id) thread: vec3<u32>) {
    if thread.x >= params.n_rows * params.n_cols {
        return;
    }
    let row = thread.x / params.n_cols;
    let scale = inverseSqrt(moments[row * 2u + 1u] + params.eps);
    x[thread.x] = (x[thread.x] - moments[row * 2u]) * scale;
}
