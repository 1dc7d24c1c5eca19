// Multiplies each element by a gain. The examples in this crate's documentation launch it.
//
//   binding 0: x       f32, read   [n]
//   binding 1: y       f32, write  [n]
//   binding 2: params  (n, gain_bits)
//
// Variant: wide = WIDTH=256
// Dispatch: ceil(n / WIDTH) workgroups of WIDTH

#ifndef WIDTH
#define WIDTH 64
#endif

@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;
@group(0) @binding(2) var<uniform> params: vec2<u32>;

@compute @workgroup_size(WIDTH)
fn scale(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x < params.x { y[id.x] = x[id.x] * bitcast<f32>(params.y); }
}
