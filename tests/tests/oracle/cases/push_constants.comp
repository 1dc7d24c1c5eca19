#version 450
#extension GL_EXT_shader_explicit_arithmetic_types : require
// Push constants with an array and small scalars.
// type: shift: i8 at 13

layout(local_size_x = 16) in;
layout(binding = 1) buffer Y { uint y[]; };
layout(push_constant) uniform Push { float gains[3]; uint8_t tag; int8_t shift; uint16_t count; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    y[i] = floatBitsToUint(gains[i % 3u]) + uint(tag) + uint(count) + uint(int(shift));
}
