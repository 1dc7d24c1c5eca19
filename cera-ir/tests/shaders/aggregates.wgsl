// Only the part with a computed index stays memory, and integer vectors are split.

@group(0) @binding(0) var<storage, read> x: array<u32>;
@group(0) @binding(1) var<storage, read_write> y: array<u32>;

struct Held { count: u32, tile: array<u32, 4> }

@compute @workgroup_size(4)
fn main(@builtin(local_invocation_id) id: vec3u) {
    var held: Held;  // has: store held.tile, array<u32, 4>()
    held.count = (id.xy * 2u).y;  // next: = local_invocation_id.y * 2u
    held.tile[id.x] = 7u;  // next: store held.tile[local_invocation_id.x], 7u
    y[held.count] = held.tile[1];  // next: load held.tile[1u]
}
// has: write y[2*local_invocation_id.y]
// lacks: local_invocation_id.x * 2u
