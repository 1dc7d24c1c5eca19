// Places points along a sine wave that spans the viewport, in clip space.
//
//   binding 0: heights  f32, read         [n]
//   binding 1: points   vec2<f32>, write  [n]
//   binding 2: params   (n, phase_bits)
//
// Dispatch: ceil(n / 64) workgroups of 64

@group(0) @binding(0) var<storage, read> heights: array<f32>;
@group(0) @binding(1) var<storage, read_write> points: array<vec2<f32>>;
@group(0) @binding(2) var<uniform> params: vec2<u32>;

const TURN = 6.2831853;

@compute @workgroup_size(64)
fn wave(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= params.x { return; }
    let along = (f32(id.x) + 0.5) / f32(params.x);
    let y = heights[id.x] * sin(TURN * along + bitcast<f32>(params.y));
    points[id.x] = vec2(2.0 * along - 1.0, y);
}
