// The atomics of HLSL, on plain buffers, bytes and shared memory.
// type: bytes: u32 by 4

[[vk::binding(1)]] RWStructuredBuffer<uint> y;
struct Span { int low; int high; float plain; }
[[vk::binding(0)]] RWStructuredBuffer<Span> spans;
[[vk::binding(3)]] RWByteAddressBuffer bytes;
groupshared uint bins[4];

[shader("compute")] [numthreads(16, 1, 1)]
void main(uint i : SV_DispatchThreadID, uint lane : SV_GroupIndex) {
    if (lane < 4) bins[lane] = 0;
    GroupMemoryBarrierWithGroupSync();
    InterlockedAdd(bins[lane & 3], i);
    InterlockedMin(spans[i & 1].low, -int(i));
    bytes.InterlockedXor(8, i * 12345);
    bytes.Store<float2>(64 + 8 * i, bytes.Load<float4>(512 + 16 * i).wx);
    GroupMemoryBarrierWithGroupSync();
    Span far = spans[i + 2];
    y[i] = bins[i % 3] + far.high + asuint(far.plain);
}
