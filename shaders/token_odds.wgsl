// How unlikely the chosen token was: the sum of `exp(logits - logits[chosen[0]])`, which is one
// over its probability. Each workgroup leaves its part of the sum in row `position` of `odds`.
//
// A token that was chosen is never far below the best, so no search for the largest logit is
// needed to keep the terms finite. Exponents are held within 60 of zero.
//
//   binding 0: logits  f32, read        [n]
//   binding 1: chosen  u32, read        [1]
//   binding 2: odds    f32, read-write  [capacity][parts]
//   binding 3: params  (n, position, capacity, parts)
//
// Requires: n > 0, position < capacity, parts > 0, parts <= 1024
// Dispatch: parts workgroups of 256

#include "include/workgroup_sum.wgsl"

struct Params {
    n: u32,
    position: u32,
    capacity: u32,
    parts: u32,
}

@group(0) @binding(0) var<storage, read> logits: array<f32>;
@group(0) @binding(1) var<storage, read> chosen: array<u32>;
@group(0) @binding(2) var<storage, read_write> odds: array<f32>;
@group(0) @binding(3) var<uniform> params: Params;

@compute @workgroup_size(256)
fn token_odds(@builtin(workgroup_id) part: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let own = logits[min(chosen[0], params.n - 1u)];
    var sum = 0.0;
    for (var token = part.x * 256u + lane; token < params.n; token += params.parts * 256u) {
        sum += exp(clamp(logits[token] - own, -60.0, 60.0));
    }
    let total = workgroup_sum(lane, sum);
    if lane == 0u {
        odds[params.position * params.parts + part.x] = total;
    }
}
