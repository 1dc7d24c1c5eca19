// Appends the token that the GPU chose to a sequence: `tokens[position] = chosen[0]`.
//
//   binding 0: chosen  u32, read        [1]
//   binding 1: tokens  u32, read-write  [capacity]
//   binding 2: params  (position, capacity)
//
// Requires: position < capacity
// Dispatch: (1, 1, 1) workgroups of 1

struct Params {
    position: u32,
    capacity: u32,
}

@group(0) @binding(0) var<storage, read> chosen: array<u32>;
@group(0) @binding(1) var<storage, read_write> tokens: array<u32>;
@group(0) @binding(2) var<uniform> params: Params;

@compute @workgroup_size(1)
fn store_token() {
    tokens[params.position] = chosen[0];
}
