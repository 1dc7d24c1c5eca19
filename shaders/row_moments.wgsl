// Adds `count` columns of each row, from column `first` on, to that row's running mean and
// population variance.
//
// `moments` holds a (mean, variance) pair for each row, over the `seen` columns of earlier
// launches. Start from zeros. A row that is too long for one buffer can so be taken in pieces.
//
//   binding 0: x        f32, read        [n_rows][n_cols]
//   binding 1: moments  f32, read-write  [n_rows][2]
//   binding 2: params   (n_rows, n_cols, first, count, seen)
//
// Requires: count > 0, first + count <= n_cols
// Dispatch: n_rows workgroups of 256

#include "include/workgroup_sum.wgsl"

struct Params {
    n_rows: u32,
    n_cols: u32,
    first: u32,
    count: u32,
    seen: u32,
}

@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> moments: array<f32>;
@group(0) @binding(2) var<uniform> params: Params;

@compute @workgroup_size(256)
fn row_moments(
    @builtin(workgroup_id) row: vec3<u32>,
    @builtin(local_invocation_index) lane: u32,
) {
    let start = row.x * params.n_cols + params.first;
    let added = f32(params.count);

    // Summing offsets from one value gives a constant row, such as silence, its exact mean.
    let pivot = x[start];
    var sum = 0.0;
    for (var column = lane; column < params.count; column += 256u) {
        sum += x[start + column] - pivot;
    }
    let mean = pivot + workgroup_sum(lane, sum) / added;

    var squares = 0.0;
    for (var column = lane; column < params.count; column += 256u) {
        let centred = x[start + column] - mean;
        squares += centred * centred;
    }
    let variance = workgroup_sum(lane, squares) / added;

    if lane == 0u {
        let kept = f32(params.seen) / (f32(params.seen) + added);
        let share = 1.0 - kept;
        let shift = mean - moments[row.x * 2u];
        moments[row.x * 2u] += share * shift;
        moments[row.x * 2u + 1u] =
            kept * moments[row.x * 2u + 1u] + share * (variance + kept * shift * shift);
    }
}
