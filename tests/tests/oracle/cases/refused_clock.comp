#version 450
#extension GL_ARB_shader_clock : require
// An instruction with no translation is named as the source names it.

layout(local_size_x = 16) in;
layout(binding = 1) buffer Y { uint y[]; };
void main() {
    y[0] = max(clock2x32ARB().x, 1u); // refused: `clock2x32ARB` has no counterpart
}
