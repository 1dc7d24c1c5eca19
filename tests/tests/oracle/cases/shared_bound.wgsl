// A loop with a barrier, and within it one of each invocation's own that has the same bound.

@group(0) @binding(0) var<uniform> p: vec4<u32>;
@group(0) @binding(1) var<storage, read_write> y: array<u32>;
var<workgroup> ring: array<u32, 8>;

@compute @workgroup_size(8)
fn main(@builtin(local_invocation_index) lane: u32, @builtin(global_invocation_id) id: vec3<u32>) {
    var sum = lane;
    for (var k = 0u; k < p.x; k += p.x / 4 + 1) {
        for (var j = lane; j < p.x; j += p.x / 2 + 9) { sum += j ^ k; }
        ring[lane] = sum;
        workgroupBarrier();
        sum += ring[7 - lane];
        workgroupBarrier();
    }
    y[id.x] = sum;
}
