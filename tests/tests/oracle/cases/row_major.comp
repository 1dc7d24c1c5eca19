#version 450
// Matrices that are stored by rows, whole and in parts.
// type: held: Held by 144

layout(local_size_x = 16) in;
layout(binding = 1) buffer Y { uint y[]; };
struct Held { mat3x2 wide; mat2x3 tall[2]; mat4 square; };
layout(binding = 0, row_major) buffer H { Held held[]; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    Held before = held[i];
    held[i].wide = transpose(held[i].tall[i & 1u]);
    held[i].tall[1][i & 1u] = before.square[2].xzw;
    held[i].square[i & 3u][1] = before.wide[2][0];
    held[i].square[0].zy = held[i].tall[0][1].xy;
    held[i + 32u] = before;
    y[i] = floatBitsToUint(held[i].square[3][i & 3u]);
}
