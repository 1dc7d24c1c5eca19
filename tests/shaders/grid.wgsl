// Each workgroup stores its own number plus the size of the grid.
//
//   binding 0: marks   u32, write  [n]
//   binding 1: params  (n, _)
//
// Dispatch: n workgroups of 1

@group(0) @binding(0) var<storage, read_write> marks: array<u32>;
@group(0) @binding(1) var<uniform> params: vec2<u32>;

@compute @workgroup_size(1)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(num_workgroups) grid: vec3<u32>) {
    if id.x < params.x { marks[id.x] = id.x + grid.x; }
}
