#version 450
// A binding holds a texture or a sampler.

layout(local_size_x = 16) in;
layout(binding = 1) buffer Y { uint y[]; };
layout(binding = 2) uniform sampler2D both;

void main() {
    y[0] = uint(texelFetch(both, ivec2(0), 0).x);
    y[1] = uint(textureLod(both, vec2(0.5), 0.0).x); // refused: `sampler2D`
}
