// Multiplies two matrices, with an invocation for each element of the product.
//
//   binding 0: left     f32, read   [m][k]
//   binding 1: right    f32, read   [k][n]
//   binding 2: product  f32, write  [m][n]
//   binding 3: params   Size
//
// Dispatch: (ceil(n / 16), ceil(m / 16), 1) workgroups of 256

struct Size { m: u32, k: u32, n: u32 }
@group(0) @binding(0) var<storage, read> left: array<f32>;
@group(0) @binding(1) var<storage, read> right: array<f32>;
@group(0) @binding(2) var<storage, read_write> product: array<f32>;
@group(0) @binding(3) var<uniform> params: Size;

@compute @workgroup_size(16, 16)
fn matmul(@builtin(global_invocation_id) at: vec3<u32>) {
    if at.y < params.m && at.x < params.n {
        var total = 0.0;
        for (var k = 0u; k < params.k; k++) {
            total += left[at.y * params.k + k] * right[k * params.n + at.x];
        }
        product[at.y * params.n + at.x] = total;
    }
}
