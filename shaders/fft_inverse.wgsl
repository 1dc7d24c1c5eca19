// The real frame of each spectrum: the inverse of `fft_forward`, as NumPy's `irfft`.
//
// The imaginary parts of the first and last bins are ignored. For an odd or a longer frame, use
// `dft_inverse`.
//
//   binding 0: spectrum  f32, read   [n_frames][n_bins][2]
//   binding 1: twiddles  f32, read   [n_fft][2]
//   binding 2: frames    f32, write  [n_frames][n_fft]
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

@group(0) @binding(0) var<storage, read> spectrum: array<f32>;
@group(0) @binding(1) var<storage, read> twiddles: array<f32>;
@group(0) @binding(2) var<storage, read_write> frames: array<f32>;
@group(0) @binding(3) var<uniform> params: Params;

fn read_bin(frame: u32, bin: u32) -> vec2<f32> {
    let n_bins = params.n_fft / 2u + 1u;
    let at = (frame * n_bins + bin) * 2u;
    return vec2(spectrum[at], select(spectrum[at + 1u], 0.0, bin == 0u || bin == n_bins - 1u));
}

@compute @workgroup_size(256)
fn fft_inverse(
    @builtin(workgroup_id) frame: vec3<u32>,
    @builtin(local_invocation_index) lane: u32,
) {
    let n_points = params.n_fft / 2u;

    // Conjugating before and after turns the forward transform into the inverse.
    for (var bin = lane; bin < n_points; bin += 256u) {
        let direct = read_bin(frame.x, bin);
        let mirrored = conjugate(read_bin(frame.x, n_points - bin));
        let odd = times(direct - mirrored, conjugate(twiddle(bin)));
        set_point(0u, bin, conjugate(direct + mirrored + times(odd, vec2(0.0, 1.0))));
    }
    let side = transform_points(lane, params.n_fft);

    for (var index = lane; index < n_points; index += 256u) {
        let pair = conjugate(point(side, index)) / f32(params.n_fft);
        let at = frame.x * params.n_fft + index * 2u;
        frames[at] = pair.x;
        frames[at + 1u] = pair.y;
    }
}
