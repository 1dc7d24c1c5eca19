// Looks up a token's row of a matrix.
//
//   binding 0: token   u32, read          [1]
//   binding 1: w       f32|f16|u32, read  [rows][cols / PACK]
//   binding 2: scales  f32, read          [rows]
//   binding 3: y       f32, write         [cols]
//   binding 4: params  Params
//
// Variant: half = HALF
// Variant: bytes = BYTES
// Host: rows
// Requires: cols % 4 == 0
// Assumes: token < rows
// Dispatch: ceil(cols / 128) workgroups of 32

#include "rows.wgsl"

struct Params { cols: u32 }
@group(0) @binding(0) var<storage, read> token: array<u32>;
@group(0) @binding(1) var<storage, read> w: array<Quad>;
@group(0) @binding(2) var<storage, read> scales: array<f32>;
@group(0) @binding(3) var<storage, read_write> y: array<vec4f>;
@group(0) @binding(4) var<uniform> params: Params;

@compute @workgroup_size(LANES)
fn embed(@builtin(global_invocation_id) id: vec3u) {
    let quads = params.cols / 4u;
    let row = token[0];
    if id.x < quads {
        y[id.x] = widen(w[row * quads + id.x]) * scales[row];
    }
}
