#version 450
#extension GL_EXT_shader_atomic_float : require
// Atomic sums of floats, in shared memory and in a buffer.
// y: 120.0 16.0

layout(local_size_x = 16) in;
layout(binding = 1) buffer Y { float y[]; };
shared float sum;

void main() {
    if (gl_WorkGroupID.x > 0u) return;
    if (gl_LocalInvocationIndex == 0u) { sum = 0.0; y[1] = 0.0; }
    memoryBarrierBuffer();
    barrier();
    atomicAdd(sum, float(gl_LocalInvocationIndex));
    atomicAdd(y[1], 1.0);
    barrier();
    y[0] = sum;
}
