// Lists the red of each texel.
//
//   binding 0: picture  texture, read  [h][w]
//   binding 1: reds     f32, write     [h][w]
//   binding 2: params   (w, h)
//
// Dispatch: (w, h, 1) workgroups

@group(0) @binding(0) var picture: texture_2d<f32>;
@group(0) @binding(1) var<storage, read_write> reds: array<f32>;
@group(0) @binding(2) var<uniform> size: vec2<u32>;

@compute @workgroup_size(1)
fn main(@builtin(workgroup_id) id: vec3<u32>) {
    reds[id.y * size.x + id.x] = textureLoad(picture, id.xy, 0).r;
}
