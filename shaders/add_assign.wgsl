// Adds one buffer to another: `y += x`.
//
//   binding 0: x       f32, read        [n]
//   binding 1: y       f32, read-write  [n]
//   binding 2: params  (n)
//
// Dispatch: ceil(n / 256) workgroups of 256

struct Params {
    n: u32,
}

@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;
@group(0) @binding(2) var<uniform> params: Params;

@compute @workgroup_size(256)
fn add_assign(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x < params.n {
        y[id.x] += x[id.x];
    }
}
