// An entry point's parameters keep their names.
// type: scales: f32 by 4
// type: y: u32 by 4

[shader("compute")] [numthreads(16, 1, 1)]
void main(uint3 id : SV_DispatchThreadID, StructuredBuffer<float> scales, RWStructuredBuffer<uint> y) {
    y[id.x] = asuint(scales[id.x]);
}
