// Stores each thread's place in its workgroup, scaled, and negated if asked.
//
//   binding 0: lanes   f32, write  [n]
//   binding 1: params  (n, _)
//
// Dispatch: ceil(n / LANES) workgroups of LANES

override LANES: u32 = 4u;
override SCRATCH: u32 = 1u;
override unit: f32 = 0.25;
override NEGATE: bool = false;

@group(0) @binding(0) var<storage, read_write> lanes: array<f32>;
@group(0) @binding(1) var<uniform> params: vec2<u32>;
var<workgroup> scratch: array<f32, SCRATCH>;

@compute @workgroup_size(LANES)
fn main(@builtin(global_invocation_id) id: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let value = f32(lane) * unit + scratch[0];
    if id.x < params.x { lanes[id.x] = select(value, -value, NEGATE); }
}
