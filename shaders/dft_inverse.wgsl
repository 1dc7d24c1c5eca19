// The real frame of each spectrum, summed term by term. It gives what `fft_inverse` gives, for
// the frame lengths that the FFT does not take.
//
//   binding 0: spectrum  f32, read   [n_frames][n_bins][2]
//   binding 1: twiddles  f32, read   [n_fft][2]
//   binding 2: frames    f32, write  [n_frames][n_fft]
//   binding 3: params    (n_frames, n_fft)
//
// Where: n_bins = n_fft / 2 + 1
// Requires: n_fft > 0, n_fft <= 65536
// Dispatch: ceil(n_frames*n_fft / 256) workgroups of 256

#include "include/complex.wgsl"

struct Params {
    n_frames: u32,
    n_fft: u32,
}

@group(0) @binding(0) var<storage, read> spectrum: array<f32>;
@group(0) @binding(1) var<storage, read> twiddles: array<f32>;
@group(0) @binding(2) var<storage, read_write> frames: array<f32>;
@group(0) @binding(3) var<uniform> params: Params;

@compute @workgroup_size(256)
fn dft_inverse(@builtin(global_invocation_id) thread: vec3<u32>) {
    if thread.x >= params.n_frames * params.n_fft {
        return;
    }
    let frame = thread.x / params.n_fft;
    let tap = thread.x % params.n_fft;
    let n_bins = params.n_fft / 2u + 1u;

    var sum = 0.0;
    for (var bin = 0u; bin < n_bins; bin++) {
        let at = (frame * n_bins + bin) * 2u;
        let term = dot(vec2(spectrum[at], spectrum[at + 1u]), twiddle(bin * tap % params.n_fft));
        // A bin also stands for its mirror image, unless it is its own.
        sum += select(2.0, 1.0, bin == 0u || bin * 2u == params.n_fft) * term;
    }
    frames[thread.x] = sum / f32(params.n_fft);
}
