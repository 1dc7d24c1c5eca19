// A constant buffer that holds one matrix keeps its name.
// type: tilt: array<vec2<f32>, 2> at 0

[[vk::binding(1)]] RWStructuredBuffer<uint> y;
struct Params { float2x2 tilt; }
[[vk::binding(2)]] ConstantBuffer<Params> params;

[shader("compute")] [numthreads(16, 1, 1)]
void main(uint i : SV_DispatchThreadID, uint lane : SV_GroupIndex) { y[i] = asuint(params.tilt[0][1]) ^ asuint(params.tilt[1][0]) * 3; }
