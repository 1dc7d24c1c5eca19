// For most of these, slangc writes SPIR-V that Vulkan does not take in 16 bits.
// y: 9 -1 -1 15 6 -25536

[[vk::binding(1)]] RWStructuredBuffer<int> y;

[shader("compute")] [numthreads(1, 1, 1)]
void main(uint lane : SV_GroupIndex) {
    int16_t zero = int16_t(lane), low = zero - int16_t(128);
    y[0] = countbits(uint16_t(low));
    y[1] = firstbitlow(uint16_t(zero));
    y[2] = firstbithigh(uint16_t(zero));
    y[3] = firstbithigh(uint16_t(low));
    y[4] = firstbithigh(low);
    y[5] = mad(low, int16_t(-300), int16_t(1600));
}
