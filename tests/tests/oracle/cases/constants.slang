// A constant buffer with a flag, matrices of both orders and an array.
// type: tilt: array<vec2<f32>, 3> at 16
// type: square: mat4x4<f32> at 96
// type: gains: array<f32, 3> at 160

[[vk::binding(1)]] RWStructuredBuffer<uint> y;
struct Params { bool flip; float2x3 tilt; row_major float2x3 rows; float4x4 square; float gains[3]; }
[[vk::binding(2)]] ConstantBuffer<Params> params;

[shader("compute")] [numthreads(16, 1, 1)]
void main(uint i : SV_DispatchThreadID, uint lane : SV_GroupIndex) {
    Params own = params;
    y[4 * i] = asuint(params.flip ? params.tilt[i & 1][i % 3] : 0.0);
    y[4 * i + 1] = asuint(own.rows[i & 1][i % 3]);
    y[4 * i + 2] = asuint(params.square[i & 3].z);
    y[4 * i + 3] = asuint(own.gains[i % 3]);
}
