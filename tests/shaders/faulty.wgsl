// One entry point for each fault that the sanitizer finds, and some that only look faulty.
//
//   binding 0: x       f32, read   [n]
//   binding 1: y       f32, write  [n]
//   binding 2: params  (n, _)
//
// Dispatch: ceil(n / 64) workgroups of 64

@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;
@group(0) @binding(2) var<uniform> params: vec2<u32>;

var<workgroup> spare: array<f32, 3>;
var<workgroup> tile: array<f32, 64>;

fn next(i: u32) -> f32 {
    return x[i + 1u];
}

@compute @workgroup_size(64)
fn past_the_end(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x < params.x { y[id.x] = next(id.x); }
}

@compute @workgroup_size(64)
fn before_a_local(@builtin(global_invocation_id) id: vec3<u32>) {
    var taps = array(1.0, 2.0, 3.0);
    if id.x < params.x { y[id.x] = x[id.x] * taps[min(i32(id.x) - 1, 2)]; }
}

@compute @workgroup_size(64)
fn skips_the_tail(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x + 2u < params.x { y[id.x] = x[id.x]; }
}

@compute @workgroup_size(64)
fn accumulates(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x < params.x { y[id.x] += x[id.x]; } // cera: allow(read_first) the fault to find
}

@compute @workgroup_size(64)
fn collides(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x < params.x { y[id.x] = x[id.x]; }
    if id.x == 65u { y[1] = 0.0; }
}

// Every invocation stores the same value, so the result is right in any order.
@compute @workgroup_size(64)
fn reads_early(@builtin(global_invocation_id) id: vec3<u32>, @builtin(local_invocation_index) t: u32) {
    tile[t] = 0.0;
    if id.x < params.x { y[id.x] = x[id.x] + tile[63u - t]; }
}

@compute @workgroup_size(64)
fn overwrites_early(@builtin(global_invocation_id) id: vec3<u32>, @builtin(local_invocation_index) t: u32) {
    tile[t] = 1.0;
    workgroupBarrier();
    let first = tile[0];
    if t == 0u { tile[0] = 1.0; }
    if id.x < params.x { y[id.x] = x[id.x] * first; }
}

struct Ids { @builtin(global_invocation_id) global: vec3<u32>, @builtin(local_invocation_index) t: u32 }

@compute @workgroup_size(64)
fn orderly(ids: Ids) {
    let i = ids.global.x;
    tile[ids.t] = 1.0;
    if ids.t == 5u { spare[0] = 2.0; }
    workgroupBarrier();
    if i < params.x { y[i] = x[i] * tile[63u - ids.t]; }
    storageBarrier();
    if (i ^ 1u) < params.x { y[i ^ 1u] *= spare[0]; }
}
