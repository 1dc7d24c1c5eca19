// Adds a matrix times a vector to another vector. A workgroup shares a row.
//
//   binding 0: onto    f32, read          [rows]
//   binding 1: x       f32, read          [cols]
//   binding 2: w       f32|f16|u32, read  [rows][cols / PACK]
//   binding 3: scales  f32, read          [rows]
//   binding 4: y       f32, write         [rows]
//   binding 5: params  Params
//
// Variant: half = HALF
// Variant: bytes = BYTES
// Host: rows
// Requires: cols % 4 == 0
// Dispatch: rows workgroups of 32

#include "rows.wgsl"

struct Params { cols: u32 }
@group(0) @binding(0) var<storage, read> onto: array<f32>;
@group(0) @binding(1) var<storage, read> x: array<vec4f>;
@group(0) @binding(2) var<storage, read> w: array<Quad>;
@group(0) @binding(3) var<storage, read> scales: array<f32>;
@group(0) @binding(4) var<storage, read_write> y: array<f32>;
@group(0) @binding(5) var<uniform> params: Params;

@compute @workgroup_size(LANES)
fn add_product(@builtin(workgroup_id) row: vec3u, @builtin(local_invocation_index) lane: u32) {
    let quads = params.cols / 4u;
    var sum = vec4f();
    for (var i = lane; i < quads; i += LANES) {
        sum.x += dot(x[i], widen(w[row.x * quads + i]));
    }
    sum = total(lane, sum);
    if lane == 0u {
        y[row.x] = onto[row.x] + sum.x * scales[row.x];
    }
}
