// A break out of two loops, and a workgroup size that is a specialisation constant.

[[vk::binding(1)]] RWStructuredBuffer<uint> y;
[vk::constant_id(0)] const uint WIDTH = 16;

[shader("compute")] [numthreads(WIDTH, 1, 1)]
void main(uint i : SV_DispatchThreadID) {
    uint steps = 0;
    outer: for (uint a = 0; a < 6; a++) {
        for (uint b = 0; b < 6; b++) {
            switch ((a + b + i) % 7) {
                case 0: continue;
                case 1: if (a > 1) break outer;
                default: steps += b;
            }
        }
    }
    y[i] = steps;
}
