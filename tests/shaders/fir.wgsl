// Filters a row with some taps, and copies its first `keep` values.
//
//   binding 0: x        u32, read   [n + n_taps - 1]
//   binding 1: taps     u32, read   [n_taps]
//   binding 2: sums     u32, write  [n]
//   binding 3: first    u32, write  [n][1]
//   binding 4: params   (n, n_taps, keep, _)
//
// Dispatch: ceil(n / 8) workgroups of 8

@group(0) @binding(0) var<storage, read> x: array<u32>;
@group(0) @binding(1) var<storage, read> taps: array<u32>;
@group(0) @binding(2) var<storage, read_write> sums: array<u32>;
@group(0) @binding(3) var<storage, read_write> first: array<u32>;
@group(0) @binding(4) var<uniform> params: vec4<u32>;

@compute @workgroup_size(8)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= params.x { return; }
    var sum = 0u;
    for (var i = 0u; i < params.y; i++) { sum += x[id.x + i] * taps[i]; }
    sums[id.x] = sum;
    if id.x < params.z { first[id.x] = x[id.x]; }
}
