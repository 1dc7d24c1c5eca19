// Applies a fully connected layer to each row. The weights are laid out as in PyTorch's `Linear`.
//
//   binding 0: x       f32, read   [n_rows][n_in]
//   binding 1: weight  f32, read   [n_out][n_in]
//   binding 2: bias    f32, read   [n_out]
//   binding 3: out     f32, write  [n_rows][n_out]
//   binding 4: params  (n_rows, n_in, n_out)
//
// Dispatch: ceil(n_rows*n_out / 256) workgroups of 256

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

@compute @workgroup_size(256)
fn linear_rows(@builtin(global_invocation_id) thread: vec3<u32>) {
    if thread.x >= params.n_rows * params.n_out {
        return;
    }
    let row = thread.x / params.n_out;
    let unit = thread.x % params.n_out;
    var sum = bias[unit];
    for (var feature = 0u; feature < params.n_in; feature++) {
        sum += x[row * params.n_in + feature] * weight[unit * params.n_in + feature];
    }
    out[thread.x] = sum;
}
