#version 450
// Textures as arguments, and an image that is written.

layout(local_size_x = 16) in;
layout(binding = 1) buffer Y { uint y[]; };
layout(binding = 2) uniform texture2D left;
layout(binding = 3) uniform texture2D right;
layout(binding = 4) uniform sampler nearest;
layout(binding = 5, r32ui) uniform uimage2D canvas;

uint corner(texture2D of, sampler by, vec2 at) { return packUnorm4x8(textureLod(sampler2D(of, by), at, 0.0)); }

void main() {
    if (gl_WorkGroupID.x > 0u) return;
    uint i = gl_LocalInvocationIndex;
    ivec2 at = ivec2(i & 3u, i >> 2);
    imageStore(canvas, at, uvec4(corner(left, nearest, vec2(0.1)) ^ corner(right, nearest, (vec2(at) + 0.5) / 4.0)));
    memoryBarrierImage();
    barrier();
    imageAtomicAdd(canvas, at.yx, i);
    memoryBarrierImage();
    barrier();
    y[i] = imageLoad(canvas, 3 - at).x;
}
