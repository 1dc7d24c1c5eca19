// Indices as polynomials, with their guards, loops and ranges.

@group(0) @binding(0) var<storage, read> x: array<u32>;
@group(0) @binding(1) var<storage, read_write> y: array<u32>;
@group(0) @binding(2) var<uniform> size: vec2u;
@group(0) @binding(3) var<storage, read_write> bins: array<atomic<u32>, 16>;

@compute @workgroup_size(64)
fn main(@builtin(workgroup_id) row: vec3u, @builtin(local_invocation_index) lane: u32) {
    if row.x >= size.y { return; }
    for (var k = lane; k < size.x; k += 64u) {
        // has: read x[workgroup_id.x*size.x + %k]
        // next: in L1
        // next: if workgroup_id.x < size.y && %k < size.x
        let value = x[row.x * size.x + k];
        // has: update bins[mod(%value, 16)]
        // has: range 0 ..= 15
        atomicAdd(&bins[value & 15u], 1u);
    }
    if lane < 10u {
        // has: write y[4*local_invocation_index + div(local_invocation_index, 3)]
        // next: if workgroup_id.x < size.y && local_invocation_index <= 9
        // next: range 0 ..= 39
        y[(lane << 2u) + lane / 3u] = 0u;
    }
}
