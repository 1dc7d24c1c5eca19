// Its bindings are in groups 0 and 2, and its params are immediates.
//
// Dispatch: ceil(n / 8) workgroups of 8
// cera: allow(unchecked_length) it tests bindings that the header does not list

struct Shift { n: u32, by: i32 }

@group(0) @binding(3) var<storage, read> source: array<i32>;
@group(2) @binding(1) var<storage, read_write> shifted: array<i32>;
var<immediate> shift: Shift;

@compute @workgroup_size(8)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x < shift.n { shifted[id.x] = source[id.x] + shift.by; }
}
