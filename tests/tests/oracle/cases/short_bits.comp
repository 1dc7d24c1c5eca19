#version 450
#extension GL_EXT_shader_explicit_arithmetic_types : require
// Vulkan counts and finds bits only in 32.
// y: 9 -1 7 6 15 -1

layout(local_size_x = 1) in;
layout(binding = 1) buffer Y { int y[]; };

void main() {
    int16_t zero = int16_t(gl_LocalInvocationIndex), low = zero - 128s;
    y[0] = bitCount(low);
    y[1] = findLSB(uint16_t(zero));
    y[2] = findLSB(low);
    y[3] = findMSB(low);
    y[4] = findMSB(uint16_t(low));
    y[5] = findMSB(uint16_t(zero));
}
