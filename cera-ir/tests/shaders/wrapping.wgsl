// A guard and a range speak of the value that the device holds, after any wrap-around.

@group(0) @binding(0) var<storage, read> x: array<u32>;
@group(0) @binding(1) var<storage, read_write> y: array<u32>;

@compute @workgroup_size(8)
fn main(@builtin(local_invocation_index) lane: u32, @builtin(workgroup_id) id: vec3u) {
    // has: write y[local_invocation_index - 1]
    // next: range 0 ..= 4294967295
    y[lane - 1u] = 0u;
    // has: write y[local_invocation_index - 1]
    // has: range 0 ..= 6
    if lane > 0u { y[lane - 1u] = 1u; }
    // has: if wrap(workgroup_id.x + 5) <= 8
    if id.x + 5u < 9u { y[0] = 2u; }
    // has: if i32(workgroup_id.x) < 0
    if i32(id.x) < 0 { y[1] = 3u; }
}
