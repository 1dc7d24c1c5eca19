#version 450
// Arrays and matrices with std140's strides, indexed and copied.
// type: spin: array<vec2<f32>, 2> at 0
// type: weights: array<f32, 20> at 32
// type: ends: array<End, 2> at 352

layout(local_size_x = 16) in;
layout(binding = 1) buffer Y { uint y[]; };
struct End { float at; vec2 span[2]; };
layout(binding = 2) uniform Params { mat2 spin; float weights[20]; End ends[2]; bool flip; };

float nth(float all[20], uint at) { return all[at]; }

void main() {
    uint i = gl_GlobalInvocationID.x;
    End end = ends[i & 1u];
    mat2 own = spin;
    y[4u * i] = floatBitsToUint(nth(weights, i % 20u));
    y[4u * i + 1u] = floatBitsToUint(end.span[i >> 1 & 1u].y);
    y[4u * i + 2u] = floatBitsToUint(flip ? own[1].x : end.at);
    y[4u * i + 3u] = floatBitsToUint(spin[i & 1u][i >> 1 & 1u]);
}
