// Replaces each negative value by zero, in place.
//
//   binding 0: x       f32, read-write  [n]
//   binding 1: params  (n)
//
// Dispatch: ceil(n / 256) workgroups of 256

struct Params {
    n: u32,
}

@group(0) @binding(0) var<storage, read_write> x: array<f32>;
@group(0) @binding(1) var<uniform> params: Params;

@compute @workgroup_size(256)
fn relu(@builtin(global_invocation_id) thread: vec3<u32>) {
    if thread.x < params.n {
        x[thread.x] = max(x[thread.x], 0.0);
    }
}
