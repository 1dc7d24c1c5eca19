// Two matrices times the RMS norm of a vector, of which the first gates the second.
//
//   binding 0: x       f32, read          [cols]
//   binding 1: gain    f32, read          [cols]
//   binding 2: w       f32|f16|u32, read  [2*rows][cols / PACK]
//   binding 3: scales  f32, read          [2*rows]
//   binding 4: y       f32, write         [rows]
//   binding 5: params  Params
//
// Variant: half = HALF
// Variant: bytes = BYTES
// Requires: cols % 4 == 0
// Dispatch: rows workgroups of 32

#include "rows.wgsl"

struct Params { rows: u32, cols: u32, eps: f32 }
@group(0) @binding(0) var<storage, read> x: array<vec4f>;
@group(0) @binding(1) var<storage, read> gain: array<vec4f>;
@group(0) @binding(2) var<storage, read> w: array<Quad>;
@group(0) @binding(3) var<storage, read> scales: array<f32>;
@group(0) @binding(4) var<storage, read_write> y: array<f32>;
@group(0) @binding(5) var<uniform> params: Params;

@compute @workgroup_size(LANES)
fn swiglu(@builtin(workgroup_id) row: vec3u, @builtin(local_invocation_index) lane: u32) {
    let quads = params.cols / 4u;
    let upper = params.rows + row.x;
    var sum = vec4f();
    for (var i = lane; i < quads; i += LANES) {
        sum.x += dot(x[i], x[i]);
        sum.y += dot(x[i] * gain[i], widen(w[row.x * quads + i]));
        sum.z += dot(x[i] * gain[i], widen(w[upper * quads + i]));
    }
    sum = total(lane, sum);
    if lane == 0u {
        let norm = inverseSqrt(sum.x / f32(params.cols) + params.eps);
        let gate = sum.y * scales[row.x] * norm;
        y[row.x] = gate / (1.0 + exp(min(-gate, 80.0))) * sum.z * scales[upper] * norm;
    }
}
