// Bits that are shifted out of a specialisation constant are no error.

[[vk::binding(1)]] RWStructuredBuffer<uint> y;
[vk::constant_id(0)] const uint MARK = 7;

[shader("compute")] [numthreads(16, 1, 1)]
void main(uint i : SV_DispatchThreadID) { y[i] = (MARK << 30) + i; }
