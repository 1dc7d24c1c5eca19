#version 450
#extension GL_KHR_shader_subgroup_ballot : require
// A workgroup of several rows has its lanes too, in a function as well.

layout(local_size_x = 4, local_size_y = 4) in;
layout(binding = 1) buffer Y { uint y[]; };
uint rank() { return subgroupBallotExclusiveBitCount(subgroupBallot(true)) - gl_SubgroupInvocationID; }

void main() {
    y[16u * gl_WorkGroupID.x + gl_LocalInvocationIndex] = rank() + 100u * gl_SubgroupInvocationID + gl_SubgroupSize;
}
