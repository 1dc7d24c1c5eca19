// Samples each part of each row. `rows` is [N*parts, n], and two symbols are left open.
//
//   binding 0: rows    f32, read
//   binding 1: sums    f32, write  [N][per_part]
//   binding 2: params  (n, parts)
//
// Dispatch: N * parts workgroups, folded to 2-D.

@group(0) @binding(0) var<storage, read> rows: array<f32>;
@group(0) @binding(1) var<storage, read_write> sums: array<f32>;
@group(0) @binding(2) var<storage, read> params: vec2<u32>;

@compute @workgroup_size(1)
fn main(@builtin(workgroup_id) id: vec3<u32>) {
    let width = params.x;
    let per_part = width / max(params.y, 1u);
    let part = id.x + id.y * 65535u;
    sums[part] = rows[part * per_part];
}
