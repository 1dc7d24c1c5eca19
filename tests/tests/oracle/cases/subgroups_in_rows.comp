#version 450
#extension GL_KHR_shader_subgroup_basic : require
// A subgroup's index in a workgroup of several rows, beside the coordinates.

layout(local_size_x_id = 0, local_size_x = 4, local_size_y = 3, local_size_z = 2) in;
layout(binding = 1) buffer Y { uint y[]; };
uint digits(uvec3 of) { return of.x + 10u * of.y + 100u * of.z; }
uint lane() { return gl_SubgroupID * gl_SubgroupSize + gl_SubgroupInvocationID; }

void main() {
    uint at = 24u * gl_WorkGroupID.x + gl_LocalInvocationIndex;
    y[at] = lane() + 100u * digits(gl_LocalInvocationID);
    y[64u + at] = digits(gl_GlobalInvocationID) + 1000u * digits(gl_WorkGroupSize);
}
