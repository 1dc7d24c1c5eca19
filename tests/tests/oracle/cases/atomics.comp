#version 450
// Atomics on parts of vectors, structs and arrays, beside plain use of the whole.
// type: tally: Tally by 48

layout(local_size_x = 16) in;
layout(binding = 1) buffer Y { uint y[]; };
struct Tally { uvec3 extent; int low; uint bins[4]; float plain; };
layout(binding = 0) buffer T { Tally tally; };
shared Tally own;

void main() {
    uint lane = gl_LocalInvocationIndex;
    if (lane == 0u) own = Tally(uvec3(1, 2, 3), 9, uint[4](0u, 0u, 0u, 0u), 1.5);
    barrier();
    atomicMax(own.extent[lane % 3u], lane);
    atomicMin(own.low, -int(lane));
    atomicAdd(own.bins[lane & 3u], lane);
    atomicXor(tally.extent.y, gl_GlobalInvocationID.x * 77u);
    uint seen = tally.bins[1], was;
    do { was = seen; seen = atomicCompSwap(tally.bins[1], was, was * 3u); } while (seen != was);
    barrier();
    Tally copy = own;
    y[gl_GlobalInvocationID.x] = copy.extent[lane % 3u] + copy.bins[lane & 3u] * 100u - copy.low * uint(copy.plain * 2e4);
}
