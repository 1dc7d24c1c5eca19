// Each bin's mean power over the quiet frames: those whose level is at most `limit`.
//
// A frame counts only if its own level, and that of the frames `reach` before and after it, is
// above 0, which leaves out digital silence and the frames that overlap it. With fewer than
// `fewest` quiet frames the result is 0. A bin is averaged with its neighbours in the ratio
// 1 : 2 : 1, which steadies the estimate when pauses are few.
//
//   binding 0: power   f32, read   [n_frames][n_bins]
//   binding 1: level   f32, read   [n_frames]
//   binding 2: noise   f32, write  [n_bins]
//   binding 3: params  (n_frames, n_bins, reach, fewest, limit)
//
// Dispatch: n_bins workgroups of 256

#include "include/workgroup_sum.wgsl"

struct Params {
    n_frames: u32,
    n_bins: u32,
    reach: u32,
    fewest: u32,
    limit: f32,
}

@group(0) @binding(0) var<storage, read> power: array<f32>;
@group(0) @binding(1) var<storage, read> level: array<f32>;
@group(0) @binding(2) var<storage, read_write> noise: array<f32>;
@group(0) @binding(3) var<uniform> params: Params;

@compute @workgroup_size(256)
fn noise_floor(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let bin = group.x;
    let below = max(bin, 1u) - 1u;
    let above = min(bin + 1u, params.n_bins - 1u);
    var sum = 0.0;
    var count = 0.0;
    for (var frame = lane; frame < params.n_frames; frame += 256u) {
        let before = level[frame - min(frame, params.reach)];
        let after = level[frame + min(params.n_frames - 1u - frame, params.reach)];
        let counts = min(level[frame], min(before, after)) > 0.0;
        if counts && level[frame] <= params.limit {
            let row = frame * params.n_bins;
            sum += 0.25 * (power[row + below] + power[row + above]) + 0.5 * power[row + bin];
            count += 1.0;
        }
    }
    let total = workgroup_sum(lane, sum);
    let frames = workgroup_sum(lane, count);
    if lane == 0u {
        noise[bin] = select(0.0, total / max(frames, 1.0), frames >= f32(params.fewest));
    }
}
