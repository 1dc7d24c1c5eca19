// Counts the visits to each row, on a grid that it folds itself.
//
//   binding 0: visits  u32, read-write  [rows]
//   binding 1: params  (rows, _)
//
// Dispatch: rows workgroups of 1, folded to 2-D

@group(0) @binding(0) var<storage, read_write> visits: array<atomic<u32>>;
@group(0) @binding(1) var<uniform> params: vec2<u32>;

@compute @workgroup_size(1)
fn main(@builtin(workgroup_id) id: vec3<u32>) {
    let row = id.y * 65535u + id.x;
    if row < params.x { atomicAdd(&visits[row], 1u); }
}
