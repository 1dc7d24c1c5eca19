// Adds `gain` to the cells up to `position`.
//
//   binding 0: cells   f32, read-write
//   binding 1: params  (position, count, all, gain_bits)
//
// Where: count = position + 1, all = len(cells)
// Requires: count <= all, is_pow2(all), gain > 0
// Dispatch: ceil(count / 4) workgroups of 4

@group(0) @binding(0) var<storage, read_write> cells: array<f32>;
@group(0) @binding(1) var<uniform> params: vec4<u32>;

@compute @workgroup_size(4)
fn prefix(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x < min(params.y, params.z) { cells[id.x] += bitcast<f32>(params.w); }
}
