//   binding 0: out     f32, write  [n *]
//   binding 0: again   f32, read
//   binding 1: params  (n k)
//   binding 2: f32, read
//
// Where: m n / 2
// Requires: n is even
// Host: 3
// Variant: fast
// Dispatch: ceil(n / ) workgroups of 64

@group(0) @binding(0) var<storage, read_write> out: array<f32>;
@group(0) @binding(1) var<storage, read> p: vec2<u32>;

@compute @workgroup_size(64)
fn main() { out[p.x] = 1.0; }
