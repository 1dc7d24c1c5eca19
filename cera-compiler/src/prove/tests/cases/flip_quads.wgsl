// Mirrors the order of the quads in each tile of 8 by 32.
// The last tile along each axis is shifted inwards, and only those test what they store.
//
//   binding 0: x  f32, read   [1001][1204]
//   binding 1: y  f32, write  [1001][1204]
//
// Dispatch: 1260 workgroups

@group(0) @binding(0) var<storage, read> x: array<vec4f>;
@group(0) @binding(1) var<storage, read_write> y: array<vec4f>;
var<workgroup> tile: array<vec4f, 256>;

@compute @workgroup_size(128)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    let start = vec2u(group.x % 10u * 32u, group.x / 10u * 8u);
    let at = min(start, vec2u(269u, 993u)) + vec2u(lane % 32u, lane / 32u);
    let first = at.y * 301u + at.x;
    let second = first + 4u * 301u;
    if start.x <= 269u && start.y <= 993u {
        tile[lane] = x[first];
        tile[lane + 128u] = x[second];
        workgroupBarrier();
        y[first] = tile[255u - lane];
        y[second] = tile[127u - lane];
    } else {
        tile[lane] = x[first];
        tile[lane + 128u] = x[second];
        workgroupBarrier();
        if all(at >= start) { y[first] = tile[255u - lane]; }
        if all(at + vec2u(0u, 4u) >= start) { y[second] = tile[127u - lane]; }
    }
}
