// Adds `amount` to each element, and to the first of each workgroup also the workgroup's number.
// The barrier must stay uniform when the dispatch is folded.
//
//   binding 0: x       u32, read-write  [n]
//   binding 1: params  (n, amount)
//
// Dispatch: ceil(n / 2) workgroups of 2

@group(0) @binding(0) var<storage, read_write> x: array<u32>;
@group(0) @binding(1) var<uniform> params: vec2<u32>;

@compute @workgroup_size(2)
fn add(@builtin(global_invocation_id) id: vec3<u32>, @builtin(workgroup_id) group: vec3<u32>) {
    if id.x < params.x { x[id.x] += params.y; }
    storageBarrier();
    if id.x % 2 == 0 { x[id.x] += group.x; }
}
