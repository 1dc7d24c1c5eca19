#version 450
// In WGSL an override can size only the whole of a workgroup variable.

layout(local_size_x = 1) in;
layout(binding = 1) buffer Y { uint y[]; };
layout(constant_id = 0) const uint TAPS = 4;

void main() {
    uint window[TAPS];
    window[y[0] % TAPS] = 1u; // refused: a specialisation constant as the length
    y[1] = window[0];
}
