// Finds the largest of the first `n` values of `x`, and stores its index at the start of `out`.
//
// Of equal values the lowest index wins, and the two zeros are equal. NaN loses to every number,
// negative infinity included. So the answer is 0 when all values are negative infinity, when all
// are NaN, and when there are none.
//
//   binding 0: x       f32, read        len >= n
//   binding 1: out     u32, read-write  len >= 1
//   binding 2: params  (n, _)
//
// Dispatch: 1 workgroup of 256

#include "include/workgroup_argmax.wgsl"

@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> out: array<u32>;
@group(0) @binding(2) var<storage, read> params: vec2<u32>;

@compute @workgroup_size(256)
fn argmax_f32(@builtin(local_invocation_index) lane: u32) {
    let n = params.x;
    var best = Candidate(0u, 0u);
    for (var index = lane; index < n; index += 256u) {
        // The indices rise, so the first of equals stays.
        let rank = rank_of(x[index]);
        if rank > best.rank {
            best = Candidate(rank, index);
        }
    }
    let winner = workgroup_argmax(lane, best);
    if lane == 0u {
        out[0] = winner;
    }
}
