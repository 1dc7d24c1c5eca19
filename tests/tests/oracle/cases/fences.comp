#version 450
// A fence in a branch waits for nobody, and the next barrier covers its memory.

layout(local_size_x = 16) in;
layout(binding = 1) buffer Y { uint y[]; };
layout(binding = 0) coherent buffer S { uint scratch[]; };
shared uint ladder[16];
shared uint tickets;

void main() {
    uint lane = gl_LocalInvocationIndex, first = 16u * gl_WorkGroupID.x;
    ladder[lane] = scratch[first + lane];
    if (lane == 3u) { tickets = 0u; memoryBarrierShared(); }
    barrier();
    for (uint reach = 1u; reach < 16u; reach *= 2u) {
        if (lane % (2u * reach) == 0u) {
            ladder[lane] ^= ladder[lane + reach] * 3u;
            scratch[first + lane] = ladder[lane];
            groupMemoryBarrier();
        }
        barrier();
    }
    bool last = atomicAdd(tickets, 1u) == 15u;
    memoryBarrier();
    if (last) y[gl_WorkGroupID.x] = ladder[0] + scratch[first + 8u];
}
