#version 450
// Expressions of specialisation constants, also where they would be errors if they ran.

layout(local_size_x = 16, local_size_y_id = 4) in;
layout(binding = 1) buffer Y { uint y[]; };
layout(constant_id = 0) const uint WIDTH = 16;
layout(constant_id = 1) const int SKIP = 0;
layout(constant_id = 2) const bool TWICE = true;
layout(constant_id = 3) const float GAIN = 1.5;
const ivec2 BOTH = ivec2(SKIP - 3, int(WIDTH) % 5);
shared uint strip[2u * WIDTH + 1u];

void main() {
    uint i = gl_GlobalInvocationID.x, lane = gl_LocalInvocationIndex;
    uvec2 pair = uvec2(i, 7u);
    strip[2u * lane] = i * uint(BOTH.y - BOTH.x) * (TWICE ? 2u : 1u);
    barrier();
    y[i] = strip[30u - 2u * lane] + uint(GAIN * 4.0) + gl_WorkGroupSize.x;
    if (SKIP > 0) y[i] = i / uint(SKIP) + pair[SKIP - 1] + (i << (WIDTH * 4u));
}
