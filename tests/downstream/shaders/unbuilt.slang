[[vk::binding(0)]] RWStructuredBuffer<uint> cell;

[shader("compute")]
[numthreads(1, 1, 1)]
void mark() { cell[0] = 1; }
