// The greatest value of every `step`th column of each row.
//
//   binding 0: values  f32, read   [rows][n]
//   binding 1: peaks   f32, write  [rows]
//   binding 2: params  (rows, n, step)
//
// Requires: step > 0, step <= 1024
// Dispatch: rows workgroups of 32

#version 450

layout(local_size_x = 32) in;

layout(binding = 0) readonly buffer Values { float values[]; };
layout(binding = 1) buffer Peaks { float peaks[]; };
layout(binding = 2) uniform Params { uint rows; uint n; uint step; } p;

shared float partial[32];

void main() {
    uint row = gl_WorkGroupID.x;
    uint lane = gl_LocalInvocationIndex;
    float peak = 0.0;
    for (uint column = lane; column < p.n; column += 32u) {
        if (column % p.step == 0u) {
            peak = max(peak, values[row * p.n + column]);
        }
    }
    partial[lane] = peak;
    for (uint span = 16u; span > 0u; span >>= 1u) {
        barrier();
        if (lane < span) {
            partial[lane] = max(partial[lane], partial[lane + span]);
        }
    }
    if (lane == 0u) {
        peaks[row] = partial[0];
    }
}
