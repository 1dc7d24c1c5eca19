// Finds the column of the largest value in each row. Ties and NaN are treated as in `argmax_f32`.
//
//   binding 0: x       f32, read   [n_rows][n_cols]
//   binding 1: out     u32, write  [n_rows]
//   binding 2: params  (n_rows, n_cols)
//
// Dispatch: n_rows workgroups of 256

#include "include/workgroup_argmax.wgsl"

struct Params {
    n_rows: u32,
    n_cols: u32,
}

@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> out: array<u32>;
@group(0) @binding(2) var<uniform> params: Params;

@compute @workgroup_size(256)
fn argmax_rows(
    @builtin(workgroup_id) row: vec3<u32>,
    @builtin(local_invocation_index) lane: u32,
) {
    var best = Candidate(0u, 0u);
    for (var column = lane; column < params.n_cols; column += 256u) {
        best = better(best, Candidate(rank_of(x[row.x * params.n_cols + column]), column));
    }
    let winner = workgroup_argmax(lane, best);
    if lane == 0u {
        out[row.x] = winner;
    }
}
