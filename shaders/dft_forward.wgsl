// The spectrum of each real frame, summed term by term. It gives what `fft_forward` gives, for
// the frame lengths that the FFT does not take.
//
//   binding 0: frames    f32, read   [n_frames][n_fft]
//   binding 1: twiddles  f32, read   [n_fft][2]
//   binding 2: spectrum  f32, write  [n_frames][n_bins][2]
//   binding 3: params    (n_frames, n_fft)
//
// Where: n_bins = n_fft / 2 + 1
// Requires: n_fft > 0, n_fft <= 65536
// Dispatch: ceil(n_frames*n_bins / 256) workgroups of 256

#include "include/complex.wgsl"

struct Params {
    n_frames: u32,
    n_fft: u32,
}

@group(0) @binding(0) var<storage, read> frames: array<f32>;
@group(0) @binding(1) var<storage, read> twiddles: array<f32>;
@group(0) @binding(2) var<storage, read_write> spectrum: array<f32>;
@group(0) @binding(3) var<uniform> params: Params;

@compute @workgroup_size(256)
fn dft_forward(@builtin(global_invocation_id) thread: vec3<u32>) {
    let n_bins = params.n_fft / 2u + 1u;
    if thread.x >= params.n_frames * n_bins {
        return;
    }
    let frame = thread.x / n_bins;
    let bin = thread.x % n_bins;

    var sum = vec2(0.0);
    for (var tap = 0u; tap < params.n_fft; tap++) {
        sum += frames[frame * params.n_fft + tap] * twiddle(bin * tap % params.n_fft);
    }
    spectrum[thread.x * 2u] = sum.x;
    spectrum[thread.x * 2u + 1u] = sum.y;
}
