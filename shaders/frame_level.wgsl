// How far each frame stands above the noise: the mean over its bins of `power / noise`.
//
// A bin that lies over 80 dB below the noise's loudest holds only leakage and rounding, which are
// not steady. It is measured against that floor instead, and counts as that fraction of a bin. The
// mean of fewer bins scatters more, so its distance from 1 is scaled to what all bins would give.
// Digital silence has the level 0.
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
        var loudest = 0.0;
        for (var bin = 0u; bin < params.n_bins; bin++) {
            loudest = max(loudest, noise[bin]);
        }
        let least = max(1e-8 * loudest, 1e-20);
        var sum = 0.0;
        var counted = 0.0;
        for (var bin = 0u; bin < params.n_bins; bin++) {
            let against = max(noise[bin], least);
            sum += power[id.x * params.n_bins + bin] / against;
            counted += select(noise[bin] / least, 1.0, noise[bin] >= least);
        }
        counted = max(counted, 1.0);
        // Written so that nothing cancels: a very quiet frame must stay above 0.
        let scale = sqrt(counted * f32(params.n_bins));
        level[id.x] = select(0.0, (sum + max(scale - counted, 0.0)) / scale, sum > 0.0);
    }
}
