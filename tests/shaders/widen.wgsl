// Turns counts into floats, times a constant.
//
//   binding 0: counts  u32, read       [n]
//   binding 1: values  f32|f16, write  [n]
//   binding 2: params  (n, _)
//
// Variant: half = HALF, WIDTH=8
// Variant: wide = WIDTH=64
// Dispatch: ceil(n / WIDTH) workgroups of WIDTH

#ifdef HALF
enable f16;
alias Real = f16;
#else
alias Real = f32;
#endif
#ifndef WIDTH
#define WIDTH 4
#endif

const GAIN = 0.5;
const shift: i32 = -3;
const AREA = 3 * 4;
const THIRD: f32 = 1.0 / 3.0;

@group(0) @binding(0) var<storage, read> counts: array<u32>;
@group(0) @binding(1) var<storage, read_write> values: array<Real>;
@group(0) @binding(2) var<uniform> params: vec2<u32>;

@compute @workgroup_size(WIDTH)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x < params.x { values[id.x] = Real(counts[id.x]) * GAIN; }
}
