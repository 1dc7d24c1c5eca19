//   binding 0: frames  float4x4, write  [count]
//   binding 1: params  View
//
// Dispatch: count workgroups

struct View { float4x4 camera; float weights[3]; float2 corners[2]; uint count; }

[[vk::binding(0)]] RWStructuredBuffer<float4x4> frames;
[[vk::binding(1)]] ConstantBuffer<View> view;

[shader("compute")]
[numthreads(1, 1, 1)]
void place(uint3 id : SV_DispatchThreadID) {
    if (id.x < view.count) frames[id.x] = view.camera * view.weights[1] * view.corners[1].y;
}
