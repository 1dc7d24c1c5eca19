#version 450
#extension GL_EXT_shader_explicit_arithmetic_types : require
// Several views of one binding see each other's writes.
// type: halves: f16 by 2

layout(local_size_x = 16) in;
layout(binding = 1) buffer Y { uint y[]; };
layout(binding = 0) buffer Quads { vec4 quads[]; };
layout(binding = 0) buffer Singles { float singles[]; };
layout(binding = 0) buffer Halves { float16_t halves[]; };
layout(binding = 0) buffer Longs { int64_t longs[]; };
layout(binding = 0) buffer Headed { uint total; uvec2 pairs[]; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i < 15u) {
        vec4 quad = quads[i + 1u];
        singles[4u * i + 5u] = quad.w;
        halves[8u * i + 15u] = halves[8u * i + 8u];
        y[i] = uint(longs[2u * i + 2u] >> 20) ^ floatBitsToUint(quads[i + 1u].w);
        longs[i + 40u] = int64_t(i) - 5l;
    }
    atomicAdd(total, pairs[60].y + pairs.length());
}
