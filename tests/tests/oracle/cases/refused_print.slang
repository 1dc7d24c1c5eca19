// wgpu has nowhere to print.

[[vk::binding(1)]] RWStructuredBuffer<uint> y;
[shader("compute")] [numthreads(16, 1, 1)]
void main(uint i : SV_DispatchThreadID, uint lane : SV_GroupIndex) {
    printf("%u", i); // refused: `printf` has no counterpart
    y[i] = i;
}
