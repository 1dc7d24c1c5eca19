// Scales a matrix, 4 rows to a workgroup. Dispatch: ceil(m/4) × 32.

@group(0) @binding(0) var<storage, read_write> matrix: array<f32>; // [M×K] row-major
@group(0) @binding(1) var<storage, read> params: array<u32>;

@compute @workgroup_size(32)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let m = params[0];
    let k = params[1];
    let factor = bitcast<f32>(params[3]);
    if id.x < m * k + params[4] { matrix[id.x] *= factor; }
}
