#version 450
#extension GL_KHR_shader_subgroup_basic : require
// Nothing says how a workgroup of several rows is cut into subgroups.

layout(local_size_x = 4, local_size_y = 4) in;
layout(binding = 1) buffer Y { uint y[]; };

void main() {
    y[0] = gl_SubgroupID; // refused: the index of a subgroup
}
