// slangc's WGSL would negate only the first term.

[[vk::binding(1)]] RWStructuredBuffer<int> y;

[shader("compute")] [numthreads(16, 1, 1)]
void main(uint i : SV_DispatchThreadID) {
    int2 back = -(int2(i, 3) + int2(y[i + 32], y[i + 64]));
    y[i] = back.x ^ back.y;
}
