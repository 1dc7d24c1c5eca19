#version 450
#extension GL_EXT_shader_explicit_arithmetic_types : require
// A remainder is exact, and takes the divisor's sign.
// y: 7 0 2 -2 1 -1 4 3 5 -6 2 -5

layout(local_size_x = 16) in;
layout(binding = 1) buffer Y { uint y[]; };
void main() {
    int zero = int(gl_LocalInvocationID.y);
    y[0] = (2147483647 + zero) % 10;
    y[1] = (zero - 9) % 3;
    y[2] = (zero - 7) % 3;
    y[3] = (zero + 7) % -3;
    ivec4 rest = (ivec4(16777217, -7, 1000000004, -1) + zero) % ivec4(2, -3, 5, 4);
    y[4] = rest.x; y[5] = rest.y; y[6] = rest.z; y[7] = rest.w;
    ivec2 bytes = i8vec2(ivec2(-128, 127) + zero) % i8vec2(7, -7);
    ivec2 shorts = i16vec2(ivec2(-32768, 30000) + zero) % i16vec2(10, -17);
    y[8] = bytes.x; y[9] = bytes.y; y[10] = shorts.x; y[11] = shorts.y;
}
