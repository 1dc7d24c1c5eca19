#version 450
// Here the fence alone orders the sum before the ticket.

layout(local_size_x = 16) in;
layout(binding = 1) buffer Y { uint y[]; };
layout(binding = 0) coherent buffer S { uint ticket; uint sums[]; };

void main() {
    if (gl_LocalInvocationIndex == 0u) {
        sums[gl_WorkGroupID.x] = 5u;
        memoryBarrierBuffer(); // refused: `memoryBarrierBuffer` as a fence for atomics
        if (atomicAdd(ticket, 1u) == 1u) y[0] = sums[0] + sums[1];
    }
}
