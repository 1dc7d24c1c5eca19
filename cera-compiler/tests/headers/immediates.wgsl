//   binding 0: out  f32, write  [size.x][size.y]
//
// Variant: wide = WIDE, STEP=2
// Dispatch: one thread per cell, ceil(size.x*size.y / 64) workgroups

struct Push { size: vec2<u32>, value: f32 }
override GROUP: u32 = 64;

var<immediate> push: Push;
@group(0) @binding(0) var<storage, read_write> out: array<vec4<f32>>;

@compute @workgroup_size(GROUP)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x < push.size.x * push.size.y { out[id.x / 4][id.x % 4] = push.value; }
}
