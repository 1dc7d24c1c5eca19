// Scales a vector in place.
//
//   binding 0: x       f32, read-write  [n]
//   binding 1: params  (n, _, _, _)
//
// Dispatch: ceil(n / 64) workgroups of 64

#include "gain.h"

[[vk::binding(0)]] RWStructuredBuffer<float> x;
[[vk::binding(1)]] StructuredBuffer<uint4> params;

[shader("compute")]
[numthreads(64, 1, 1)]
void scale(uint3 id : SV_DispatchThreadID) {
    if (id.x < params[0].x) x[id.x] *= GAIN;
}
