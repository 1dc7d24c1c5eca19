// The running sums of each block of 32 values, by doubling the distance between two halves of an array.
//
//   binding 0: values  f32, read   [n]
//   binding 1: sums    f32, write  [n]
//   binding 2: params  (n, _, _, _)
//
// Dispatch: ceil(n / 32) workgroups of 32

[[vk::binding(0)]] StructuredBuffer<float> values;
[[vk::binding(1)]] RWStructuredBuffer<float> sums;
[[vk::binding(2)]] StructuredBuffer<uint4> params;

groupshared float halves[64];

[shader("compute")]
[numthreads(32, 1, 1)]
void running_sums(uint3 thread : SV_DispatchThreadID, uint lane : SV_GroupIndex)
{
    const uint n = params[0].x;
    float sum = 0.0;
    if (thread.x < n)
    {
        sum = values[thread.x];
    }
    uint side = 0;
    for (uint distance = 1; distance < 32; distance *= 2)
    {
        halves[side + lane] = sum;
        GroupMemoryBarrierWithGroupSync();
        if (lane >= distance)
        {
            sum += halves[side + lane - distance];
        }
        side = 32 - side;
    }
    if (thread.x < n)
    {
        sums[thread.x] = sum;
    }
}
