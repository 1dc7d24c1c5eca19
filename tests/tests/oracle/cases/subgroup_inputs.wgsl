// Subgroup built-ins in a struct, bitwise operations on signed integers, and one under a condition.
// y: -4 -1 1 -8 -4 -1 1 -8

enable subgroups;
diagnostic(off, subgroup_uniformity);

struct Place {
    @builtin(workgroup_id) group: vec3<u32>,
    @builtin(subgroup_invocation_id) lane: u32,
}

@group(0) @binding(1) var<storage, read_write> y: array<i32>;
@compute @workgroup_size(4)
fn main(place: Place, @builtin(local_invocation_index) index: u32) {
    let own = -1 - i32(place.lane);
    var results = vec4(subgroupAnd(own), subgroupOr(vec2(0, own)).y, 0, 0);
    if place.lane < 2 {
        results.z = subgroupXor(own);
    }
    results.w = subgroupAnd(own - 4);
    if index == 0 {
        for (var i = 0u; i < 4; i++) { y[4 * place.group.x + i] = results[i]; }
    }
}
