// The second half of `argmax_f32` over many workgroups: picks among what `argmax_parts` found.
//
//   binding 0: winners  u32, read        [parts][2]
//   binding 1: out      u32, read-write  len >= 1
//   binding 2: params   (parts)
//
// Requires: parts <= 1024
// Dispatch: 1 workgroup of 256

#include "include/subgroup_argmax.wgsl"

struct Params {
    parts: u32,
}

@group(0) @binding(0) var<storage, read> winners: array<vec2<u32>>;
@group(0) @binding(1) var<storage, read_write> out: array<u32>;
@group(0) @binding(2) var<uniform> params: Params;

@compute @workgroup_size(256)
fn argmax_merge(@builtin(local_invocation_index) lane: u32, place: Place) {
    var best = Candidate(0u, 0u);
    for (var part = lane; part < params.parts; part += 256u) {
        let winner = winners[part];
        best = better(best, Candidate(winner.x, winner.y));
    }
    best = best_of_all(place, best);
    if lane == 0u {
        out[0] = best.index;
    }
}
