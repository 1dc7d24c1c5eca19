// A fence in a branch waits for nobody.

[[vk::binding(1)]] RWStructuredBuffer<uint> y;
groupshared uint ladder[16];

[shader("compute")] [numthreads(16, 1, 1)]
void main(uint i : SV_DispatchThreadID, uint lane : SV_GroupIndex) {
    ladder[lane] = i * i;
    GroupMemoryBarrierWithGroupSync();
    for (uint reach = 8; reach > 0; reach /= 2) {
        if (lane < reach) {
            ladder[lane] += 3 * ladder[lane + reach];
            GroupMemoryBarrier();
        }
        GroupMemoryBarrierWithGroupSync();
    }
    y[i] = ladder[0] + lane;
}
