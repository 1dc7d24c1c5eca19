// Each kind of HLSL's buffers, in Direct3D's layouts.
// type: points: Point by 28
// type: moved: vec3<f32> by 12

struct Point { float3 at; float3 speed; int tag; };
enum Side { LEFT, RIGHT };
cbuffer Settings : register(b2) { uint mask; float3 pull; uint taps[2]; row_major float2x3 turn; };
StructuredBuffer<Point> points : register(t0);
RWByteAddressBuffer y : register(u1);
ByteAddressBuffer raw : register(t3);
[[vk::binding(4)]] RWStructuredBuffer<float3> moved : register(u0);
groupshared uint strip[16];

[numthreads(16, 1, 1)]
void main(uint3 id : SV_DispatchThreadID, uint lane : SV_GroupIndex) {
    uint2 pair = raw.Load2(8 * id.x);
    strip[lane] = WaveActiveSum(pair.x & mask) + WavePrefixSum(pair.y) + RIGHT;
    GroupMemoryBarrierWithGroupSync();
    y.Store(4 * id.x, strip[15 - lane] ^ taps[lane % 2] ^ points[id.x].tag);
    y.InterlockedMax(4 * 40, pair.x);
    moved[id.x] = max(points[id.x].speed, min(pull, turn[lane % 2]));
}

float4 shade() : SV_Target { return 1; }
