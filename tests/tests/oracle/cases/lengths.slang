// A define sets a specialisation constant, also where slangc's WGSL would do.
// define: STEP 9 for 2

[[vk::binding(1)]] RWStructuredBuffer<uint> y;
[vk::constant_id(0)] const uint STEP = 2;

[shader("compute")] [numthreads(16, 1, 1)]
void main(uint3 id : SV_DispatchThreadID) {
    y[id.x] = id.x * STEP;
}
