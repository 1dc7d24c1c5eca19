// naga accepts this barrier, which only some invocations reach. A browser must not.
//
//   binding 0: x  u32, read-write  [4]
//
// Dispatch: 1 workgroup of 4

@group(0) @binding(0) var<storage, read_write> x: array<u32>;

@compute @workgroup_size(4)
fn divergent(@builtin(local_invocation_index) lane: u32) {
    if x[lane] > 0 { return; }
    workgroupBarrier(); // cera: allow(non_uniform_barrier) the test is of that refusal
    x[lane] = 1;
}
