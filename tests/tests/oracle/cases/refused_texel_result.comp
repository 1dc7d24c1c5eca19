#version 450
// WGSL's atomics on textures give no result.

layout(local_size_x = 16) in;
layout(binding = 1) buffer Y { uint y[]; };
layout(binding = 5, r32ui) uniform uimage2D canvas;

void main() {
    y[0] = imageAtomicAdd(canvas, ivec2(0), 1u); // refused: `imageAtomicAdd` on a texture, where its result is used
}
