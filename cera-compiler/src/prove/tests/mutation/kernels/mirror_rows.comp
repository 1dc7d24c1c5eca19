// Reverses each row of 16 in place, and then each pair within it.
//
//   binding 0: cells   f32, read-write  [rows][16]
//   binding 1: params  (rows)
//
// Dispatch: rows workgroups of 16

#version 450

layout(local_size_x = 16) in;

layout(binding = 0) buffer Cells { float cells[]; };
layout(binding = 1) uniform Params { uint rows; } p;

shared float line[16];

void main() {
    uint lane = gl_LocalInvocationIndex;
    uint start = gl_WorkGroupID.x * 16u;
    if (gl_WorkGroupID.x >= p.rows) {
        return;
    }
    float opposite = cells[start + 15u - lane];
    line[lane] = opposite;
    memoryBarrierBuffer();
    barrier();
    if (lane % 2u == 0u) {
        cells[start + lane] = line[lane + 1u];
        cells[start + lane + 1u] = line[lane];
    }
}
