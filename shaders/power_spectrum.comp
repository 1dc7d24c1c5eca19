// The squared magnitude of each bin of a spectrum.
//
//   binding 0: spectrum  f32, read   [n_frames][n_bins][2]
//   binding 1: power     f32, write  [n_frames][n_bins]
//   binding 2: params    (n_frames, n_bins)
//
// Dispatch: ceil(n_frames*n_bins / 256) workgroups of 256

#version 450

layout(local_size_x = 256) in;

layout(binding = 0) readonly buffer Spectrum { float spectrum[]; };
layout(binding = 1) buffer Power { float power[]; };
layout(binding = 2) uniform Params { uint n_frames; uint n_bins; } params;

void main() {
    uint bin = gl_GlobalInvocationID.x;
    if (bin >= params.n_frames * params.n_bins) {
        return;
    }
    vec2 value = vec2(spectrum[bin * 2u], spectrum[bin * 2u + 1u]);
    power[bin] = dot(value, value);
}
