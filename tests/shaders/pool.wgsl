// Sums each run of `k` values in a row, and adds the row's bias if there are biases.
//
//   binding 0: image   u32, read   [rows][w]
//   binding 1: bias    u32, read   len >= rows*biased
//   binding 2: pooled  u32, write  [rows][w_out]
//   binding 3: params  (rows, w, k, w_out, biased, _, _, _)
//
// Where: w_out = w / k
// Requires: k > 0, w % k == 0
// Dispatch: ceil(rows*w_out / 8) workgroups of 8

@group(0) @binding(0) var<storage, read> image: array<u32>;
@group(0) @binding(1) var<storage, read> bias: array<u32>;
@group(0) @binding(2) var<storage, read_write> pooled: array<u32>;
@group(0) @binding(3) var<uniform> params: array<vec4<u32>, 2>;

@compute @workgroup_size(8)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let k = params[0].z;
    if id.x >= params[0].x * params[0].w { return; }
    var sum = 0u;
    if params[1].x != 0u { sum = bias[id.x / params[0].w]; }
    for (var i = 0u; i < k; i++) { sum += image[id.x * k + i]; }
    pooled[id.x] = sum;
}
