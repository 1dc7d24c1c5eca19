// The spectrum of each real frame, by a mixed-radix FFT in workgroup memory.
//
// Bins are unscaled (real, imaginary) pairs, as from NumPy's `rfft`. Row `k` of `twiddles` is
// exp(-2 pi i k / n_fft). For an odd or a longer frame, use `dft_forward`.
//
//   binding 0: frames    f32, read   [n_frames][n_fft]
//   binding 1: twiddles  f32, read   [n_fft][2]
//   binding 2: spectrum  f32, write  [n_frames][n_bins][2]
//   binding 3: params    (n_frames, n_fft)
//
// Where: n_bins = n_fft / 2 + 1
// Requires: n_fft >= 2, n_fft <= 2048, n_fft % 2 == 0
// Dispatch: n_frames workgroups of 256

#include "include/stockham.wgsl"

struct Params {
    n_frames: u32,
    n_fft: u32,
}

@group(0) @binding(0) var<storage, read> frames: array<f32>;
@group(0) @binding(1) var<storage, read> twiddles: array<f32>;
@group(0) @binding(2) var<storage, read_write> spectrum: array<f32>;
@group(0) @binding(3) var<uniform> params: Params;

@compute @workgroup_size(256)
fn fft_forward(
    @builtin(workgroup_id) frame: vec3<u32>,
    @builtin(local_invocation_index) lane: u32,
) {
    let n_points = params.n_fft / 2u;
    let n_bins = n_points + 1u;

    // Even samples become real parts and odd ones imaginary parts, which halves the transform.
    for (var index = lane; index < n_points; index += 256u) {
        let at = frame.x * params.n_fft + index * 2u;
        set_point(0u, index, vec2(frames[at], frames[at + 1u]));
    }
    let side = transform_points(lane, params.n_fft);

    for (var bin = lane; bin < n_bins; bin += 256u) {
        let direct = point(side, bin % n_points);
        let mirrored = conjugate(point(side, (n_points - bin) % n_points));
        let even = 0.5 * (direct + mirrored);
        let odd = times(direct - mirrored, vec2(0.0, -0.5));
        let value = even + times(odd, twiddle(bin));
        let at = (frame.x * n_bins + bin) * 2u;
        spectrum[at] = value.x;
        spectrum[at + 1u] = value.y;
    }
}
