#version 450
//   binding 0: values  f32, read        [n]
//   binding 1: total   u32, read-write
//   binding 2: params  (n, limit)
//
// Dispatch: ceil(n / 64) workgroups of 64

layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer Values { float values[]; };
layout(binding = 1) buffer Total { uint total; };
layout(binding = 2) readonly buffer Words { uint words[]; };

bool above(float value, uint limit) { return value > uintBitsToFloat(limit); }

void main() {
    uint n = words[0];
    uint i = gl_GlobalInvocationID.x;
    if (i < n && above(values[i], words[1])) atomicAdd(total, 1u);
}
