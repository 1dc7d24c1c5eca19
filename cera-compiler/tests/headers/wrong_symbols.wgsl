//   binding 0: out     f32, write  [n][gain][Rows]
//   binding 1: params  (n, gain_bits, rows, n)
//
// Host: batch
// Where: a = b + 1, b = 2*a, c = len(two), TILE = 8, batch = 2
// Requires: len(nothing) > 0, TILE > 9, HALF > 0
// Dispatch: somehow

const TILE = 4u;
const HALF = 0.5;

@group(0) @binding(0) var<storage, read_write> out: array<f32>;
@group(0) @binding(1) var<storage, read> p: vec4<u32>;

@compute @workgroup_size(1)
fn main() { out[p.x] = bitcast<f32>(p.y); }
