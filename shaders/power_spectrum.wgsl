// The squared magnitude of each bin of a spectrum.
//
//   binding 0: spectrum  f32, read   [n_frames][n_bins][2]
//   binding 1: power     f32, write  [n_frames][n_bins]
//   binding 2: params    (n_frames, n_bins)
//
// Dispatch: ceil(n_frames*n_bins / 256) workgroups of 256

struct Params {
    n_frames: u32,
    n_bins: u32,
}

@group(0) @binding(0) var<storage, read> spectrum: array<f32>;
@group(0) @binding(1) var<storage, read_write> power: array<f32>;
@group(0) @binding(2) var<uniform> params: Params;

@compute @workgroup_size(256)
fn power_spectrum(@builtin(global_invocation_id) thread: vec3<u32>) {
    if thread.x >= params.n_frames * params.n_bins {
        return;
    }
    let value = vec2(spectrum[thread.x * 2u], spectrum[thread.x * 2u + 1u]);
    power[thread.x] = dot(value, value);
}
