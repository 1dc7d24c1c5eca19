// What is unused goes, unless it can fault.

@group(0) @binding(0) var<storage, read> x: array<u32>;
@group(0) @binding(1) var<storage, read_write> y: array<u32>;

@compute @workgroup_size(1)
fn main(@builtin(workgroup_id) id: vec3u) {
    var unused = id.x ^ 77u;  // lacks: 77u
    let loaded = x[id.x];  // has: load x[workgroup_id.x]
    let divided = 9u / id.y;  // has: 9u / workgroup_id.y
    let picked = vec2(1.0, 2.0)[id.z];  // has: [workgroup_id.z]
    var same = 3u;
    for (var i = 0u; i < 4u; i++) {  // has: loop L1(%i = 0u) {
        unused += i;
        same = same;
    }
    y[0] = same;  // has: store y[0u], 3u
}
