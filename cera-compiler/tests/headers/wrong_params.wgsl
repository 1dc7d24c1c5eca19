//   binding 0: out     f32, write  [rows][cols]
//   binding 1: params  (cols, rows, step_bits, _)
//
// Dispatch: by the caller

@group(0) @binding(0) var<storage, read_write> out: array<f32>;
@group(0) @binding(1) var<storage, read> p: array<vec4<u32>>;
@group(0) @binding(2) var<uniform> small: vec2<u32>;

fn twice(value: u32) -> u32 { return 2 * value; }

@compute @workgroup_size(1)
fn misnamed() {
    let rows = p[0].x;
    let cols = p[0].y;
    let gain = bitcast<f32>(p[0].w);
    let first = p[1].x;
    out[first + rows * cols + twice(p[0].z)] = gain;
}

//   binding 2: sizes  vec4<u32> (rows, cols, depth)
@compute @workgroup_size(1)
fn too_long() { out[small.x] = 0.0; }
