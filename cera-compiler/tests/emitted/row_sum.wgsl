// Sums each row. The input is declared writable, and the workgroup size is an override.
//
//   binding 0: cells   f32, read   [rows][cols]
//   binding 1: sums    f32, write  [rows]
//   binding 2: params  (rows, cols)
//
// Dispatch: ceil(rows / WIDTH) workgroups of WIDTH

override WIDTH: u32 = 64u;

@group(0) @binding(0) var<storage, read_write> cells: array<f32>;
@group(0) @binding(1) var<storage, read_write> sums: array<f32>;
@group(0) @binding(2) var<uniform> params: vec2<u32>;

@compute @workgroup_size(WIDTH)
fn row_sum_f32(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= params.x { return; }
    var sum = 0.0;
    for (var col = 0u; col < params.y; col++) { sum += cells[id.x * params.y + col]; }
    sums[id.x] = sum;
}
