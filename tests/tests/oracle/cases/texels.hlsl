// A storage texture that states no format has 32 bits in each channel of its type.

RWTexture2D<uint> counts : register(u0);
RWStructuredBuffer<uint> y : register(u1);

[numthreads(16, 1, 1)]
void main(uint3 id : SV_DispatchThreadID) {
    y[id.x] = counts[uint2(id.x % 4, id.x / 8)];
}
