// Takes two states round a chain that no compiler can shorten.
//
//   binding 0: states   u32, read-write  [2]
//   binding 1: lengths  u32, read        [2]
//   binding 2: params   Params
//
// Dispatch: 1 workgroup of 2

struct Params { rounds: u32 }

@group(0) @binding(0) var<storage, read_write> states: array<u32>;
@group(0) @binding(1) var<storage, read> lengths: array<u32>;
@group(0) @binding(2) var<uniform> params: Params;

@compute @workgroup_size(2)
fn fixed(@builtin(local_invocation_index) lane: u32) {
    var state = states[lane];
    for (var round = 0u; round < params.rounds; round++) { state = (state * 33u) ^ round; }
    states[lane] = state;
}

// Each lane has a loop of its own.
@compute @workgroup_size(2)
fn listed(@builtin(local_invocation_index) lane: u32) {
    var state = states[lane];
    if lane == 0u {
        for (var round = 0u; round < lengths[lane]; round++) { state = (state * 33u) ^ round; }
        states[0] = state;
        return;
    }
    for (var round = 0u; round < lengths[lane]; round++) { state = (state * 33u) ^ round; }
    states[1] = state;
}
