// How far each frame stands above the noise: the mean over its bins of `power / noise`.
//
//   binding 0: power   f32, read   [n_frames][n_bins]
//   binding 1: noise   f32, read   [n_bins]
//   binding 2: level   f32, write  [n_frames]
//   binding 3: params  (n_frames, n_bins)
//
// Requires: n_bins > 0
// Dispatch: ceil(n_frames / 64) workgroups of 64

struct Params {
    n_frames: u32,
    n_bins: u32,
}

@group(0) @binding(0) var<storage, read> power: array<f32>;
@group(0) @binding(1) var<storage, read> noise: array<f32>;
@group(0) @binding(2) var<storage, read_write> level: array<f32>;
@group(0) @binding(3) var<uniform> params: Params;

@compute @workgroup_size(64)
fn frame_level(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x < params.n_frames {
        var sum = 0.0;
        for (var bin = 0u; bin < params.n_bins; bin++) {
            sum += power[id.x * params.n_bins + bin] / max(noise[bin], 1e-20);
        }
        level[id.x] = sum / f32(params.n_bins);
    }
}
