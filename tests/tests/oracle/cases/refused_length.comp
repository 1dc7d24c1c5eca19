#version 450
// A constant that sizes a local array is fixed, and its default may give no length.

layout(local_size_x = 1) in;
layout(binding = 1) buffer Y { uint y[]; };
layout(constant_id = 0) const uint TAPS = 4;
layout(constant_id = 1) const uint STEP = 8;

void main() {
    uint window[TAPS / STEP];
    window[y[0]] = 1u; // refused: an array of length 0
    y[1] = window[y[2]];
}
