// A matrix product through workgroup tiles, with vectors, clamped rows and a running offset.
//
//   binding 0: a       f32, read   [m][k]
//   binding 1: b       f32, read   [k][n]
//   binding 2: c       f32, write  [m][n]
//   binding 3: params  (m, n, k)
//
// Requires: k % 4 == 0
// Dispatch: (ceil(n / 8), ceil(m / 16), 1) workgroups of 8x8

struct Params { m: u32, n: u32, k: u32 }

@group(0) @binding(0) var<storage, read> a: array<vec4<f32>>;
@group(0) @binding(1) var<storage, read> b: array<f32>;
@group(0) @binding(2) var<storage, read_write> c: array<f32>;
@group(0) @binding(3) var<uniform> p: Params;

var<workgroup> tile: array<array<f32, 8>, 4>;

@compute @workgroup_size(8, 8)
fn tiled_product(@builtin(workgroup_id) block: vec3<u32>, @builtin(local_invocation_id) lane: vec3<u32>) {
    let corner = block.xy * vec2(8u, 16u) + lane.xy * vec2(1u, 2u);
    var rows: array<u32, 2>;
    for (var r = 0u; r < 2u; r++) { rows[r] = min(corner.y + r, p.m - 1u); }
    var sums: array<f32, 2>;
    var offset = lane.y * p.n + corner.x;
    for (var depth = 0u; depth < p.k; depth += 4u) {
        if lane.y < 4u && corner.x < p.n { tile[lane.y][lane.x] = b[offset]; }
        offset += 4u * p.n;
        workgroupBarrier();
        for (var r = 0u; r < 2u; r++) {
            let quad = a[(rows[r] * p.k + depth) / 4u];
            for (var j = 0u; j < 4u; j++) { sums[r] += quad[j] * tile[j][lane.x]; }
        }
        workgroupBarrier();
    }
    for (var r = 0u; r < 2u; r++) {
        if corner.y + r < p.m && corner.x < p.n { c[(corner.y + r) * p.n + corner.x] = sums[r]; }
    }
}
