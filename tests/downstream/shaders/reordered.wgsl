//   binding 0: y       u32, write  [rows][cols]
//   binding 1: params  (rows, cols)
//
// Dispatch: rows workgroups of 1

@group(0) @binding(0) var<storage, read_write> y: array<u32>;
@group(0) @binding(1) var<uniform> params: vec2<u32>;

@compute @workgroup_size(1)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let cols = params.x;
    y[id.x * cols] = 1u;
}
