// slangc's WGSL would lay this out as std430.
// type: points: Point by 20

[[vk::binding(1)]] RWStructuredBuffer<uint> y;
struct Point { uint tag; float3 at; uint more; }
struct Turn { float3x4 by; }
[[vk::binding(0)]] StructuredBuffer<Point, ScalarDataLayout> points;

[[vk::binding(3)]] StructuredBuffer<Turn, ScalarDataLayout> turns;

[shader("compute")] [numthreads(16, 1, 1)]
void main(uint i : SV_DispatchThreadID, uint lane : SV_GroupIndex) { y[i] = asuint(points[i].at.y) ^ points[i].more ^ asuint(turns[i].by[1][2]); }
