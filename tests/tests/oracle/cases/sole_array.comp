#version 450
// A block that holds one array keeps its name.
// type: steps: array<i32, 3> at 0

layout(local_size_x = 16) in;
layout(binding = 1) buffer Y { uint y[]; };
layout(binding = 2) uniform Params { int steps[3]; };

void main() { y[gl_GlobalInvocationID.x] = steps[0] ^ steps[1] ^ steps[2]; }
