#version 450
// What rounding loses from a sum or a product stays visible.
// y: 0.0 1.0 0.0

layout(local_size_x = 16) in;
layout(binding = 1) buffer Y { float y[]; };
void main() {
    float one = float(gl_NumWorkGroups.y), large = 16777216.0 * one, odd = 4097.0 * one;
    precise float sum = large + one;
    precise float kept = sum - large;
    precise float rest = odd * odd - 16785408.0;
    y[0] = kept; y[1] = one - kept; y[2] = rest;
}
