// Multiplies each element by a gain.
//
//   binding 0: x       f32, read   [n]
//   binding 1: y       f32, write  [n]
//   binding 2: params  Params
//
// Dispatch: ceil(n / 64) workgroups of 64

struct Params {
    n: u32,
    gain: f32,
}

@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;
@group(0) @binding(2) var<uniform> params: Params;

@compute @workgroup_size(64)
fn scale(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x < params.n {
        y[id.x] = x[id.x] * params.gain;
    }
}
