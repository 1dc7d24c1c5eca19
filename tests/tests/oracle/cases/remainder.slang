// A remainder takes the dividend's sign, and NaN differs from itself.
// y: 7 -1 1 -1.5 1 -23 -1 -8 12

[[vk::binding(1)]] RWStructuredBuffer<uint> y;
[shader("compute")] [numthreads(16, 1, 1)]
void main(uint i : SV_DispatchThreadID, uint lane : SV_GroupIndex) {
    int zero = int(lane >> 8);
    y[0] = (2147483647 + zero) % 10;
    y[1] = (zero - 7) % 3;
    y[2] = (zero + 7) % -3;
    y[3] = asuint((zero - 7.5) % 2.0);
    float odd = asfloat(y[200] | 0x7fc00000);
    y[4] = odd != odd;
    // slangc's SPIR-V has these two wrong.
    y[5] = mad(zero - 4, 7, 5);
    y[6] = abs(uint(zero - 1));

    int2 shorts = int16_t2(int2(-32768, 30000) + zero) % int16_t2(10, -17);
    y[7] = shorts.x; y[8] = shorts.y;
}
