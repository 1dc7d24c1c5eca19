// Each loop has a counter of its own, whatever its name.
// y: 6 30 2

RWStructuredBuffer<uint> y : register(u1);

[numthreads(1, 1, 1)]
void main(uint3 group : SV_GroupID) {
    if (group.x > 0) return;
    uint low = 0, high = 0;
    for (uint i = 1; i < 4; i++) low += i;
    for (uint i = 10; i < 30; i += 10) high += i;
    for (int i = -2; i < 0; i++) y[2] = i + 3;
    y[0] = low;
    y[1] = high;
}
