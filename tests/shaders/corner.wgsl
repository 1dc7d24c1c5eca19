// Paints the last texel of an image.
//
//   binding 0: canvas  texture, write  [h][w]
//   binding 1: params  (w, h)
//
// Dispatch: 1 workgroup of 1

@group(0) @binding(0) var canvas: texture_storage_2d<rgba8unorm, write>;
@group(0) @binding(1) var<uniform> size: vec2<u32>;

@compute @workgroup_size(1)
fn main() {
    textureStore(canvas, size - 1u, vec4(1.0));
}
