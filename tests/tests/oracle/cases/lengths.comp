#version 450
// Specialisation constants as the lengths of local, nested, passed and copied arrays.
// define: ROWS 3 for 2
// define: BIAS -7 for 5
// define: GAIN 0.25 for 1.5
// define: WIDE false for true

layout(local_size_x_id = 0, local_size_x = 16) in;
layout(binding = 1) buffer Y { uint y[]; };
layout(constant_id = 0) const uint LANES = 16;
layout(constant_id = 1) const uint ROWS = 2;
layout(constant_id = 2) const int BIAS = 5;
layout(constant_id = 3) const bool WIDE = true;
layout(constant_id = 4) const float GAIN = 1.5;
layout(constant_id = 5) const uint FREE = 4;
const uint COLS = (WIDE ? 8u : LANES / 5u) + uint(BIAS / 2 + 4) + (ROWS << 1) % 4u;
const ivec4 FOLDED = ivec4(BIAS >> 1, BIAS % 4, -BIAS ^ ~int(ROWS), int(uint(BIAS) >> 28) * BIAS);
const bvec4 ORDER = bvec4(BIAS < int(ROWS), uint(BIAS) <= ROWS, BIAS >= -7 && !WIDE, ROWS != 3u || WIDE);
struct Sums { uint of[COLS]; };
shared uint board[FREE][ROWS][gl_WorkGroupSize.x];

void fill(inout uint grid[ROWS][COLS], uint seed) {
    for (uint at = 0u; at < ROWS * COLS; at++) grid[at / COLS][at % COLS] = seed * at + uint(BIAS);
}

void main() {
    uint i = gl_GlobalInvocationID.x, lane = gl_LocalInvocationIndex;
    uint grid[ROWS][COLS];
    fill(grid, i);
    Sums sums;
    for (uint at = 0u; at < COLS; at++) sums.of[at] = grid[i % ROWS][at];
    board[FREE - 1u][ROWS - 1u][lane] = sums.of[i % COLS];
    barrier();
    y[i] = board[FREE - 1u][ROWS - 1u][LANES - 1u - lane] + uint(GAIN * 8.0) + 1000u * COLS;
    y[32u + i] = FOLDED[i % 4u];
    y[64u + i] = uint(ORDER[i % 4u]);
    if (ROWS > 3u) y[i] = grid[ROWS][0] / (ROWS - 3u) + (i << (ROWS * 20u)) + 7u / (ROWS - 3u);
}
