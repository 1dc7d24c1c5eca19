// The first half of `argmax_f32` over many workgroups: each finds the best of its share of `x`, and
// stores its rank and index for `argmax_merge`.
//
//   binding 0: x        f32, read   len >= n
//   binding 1: winners  u32, write  [parts][2]
//   binding 2: params   (n, parts)
//
// Requires: parts > 0, parts <= 1024, n > 0, n <= 2147483648
// Dispatch: parts workgroups of 256

#include "../include/unroll.wgsl"
#include "include/subgroup_argmax.wgsl"

struct Params {
    n: u32,
    parts: u32,
}

@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> winners: array<vec2<u32>>;
@group(0) @binding(2) var<uniform> params: Params;

@compute @workgroup_size(256)
fn argmax_parts(
    @builtin(workgroup_id) part: vec3<u32>,
    @builtin(local_invocation_index) lane: u32,
    place: Place,
) {
    var best = Candidate(0u, 0u);
    let rounds = (params.n + params.parts * 1024u - 1u) / (params.parts * 1024u);
    for (var round = 0u; round < rounds; round++) {
        // Four loads with no branch between them. Seeing the last value again changes nothing.
        UNROLL_4(i,
            let index = min((round * params.parts + part.x) * 1024u + i * 256u + lane, params.n - 1u);
            best = better(best, Candidate(rank_of(x[index]), index));
        )
    }
    best = best_of_all(place, best);
    if lane == 0u {
        winners[part.x] = vec2(best.rank, best.index);
    }
}
