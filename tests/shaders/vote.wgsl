// Counts the threads of one workgroup, a subgroup at a time.
//
//   binding 0: votes  u32, read-write  [1]
//
// Dispatch: 1 workgroup of 48

enable subgroups;

@group(0) @binding(0) var<storage, read_write> votes: array<atomic<u32>>;

@compute @workgroup_size(48)
fn main(@builtin(subgroup_invocation_id) lane: u32) {
    let count = subgroupAdd(1u);
    if lane == 0u { atomicAdd(&votes[0], count); }
}
