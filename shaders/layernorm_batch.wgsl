// Layer normalisation of `N` rows of `n` values, with a scale and a shift for each column.
//
// A row loses its mean and is divided by the square root of `eps` plus its population variance.
// Rows start `src_stride` and `dst_stride` elements apart. What lies between two rows of `dst` keeps
// its value.
//
//   binding 0: src     f32, read        len >= max((N-1)*src_stride + n, 0)
//   binding 1: dst     f32, read-write  len >= max((N-1)*dst_stride + n, 0)
//   binding 2: weight  f32, read        [n]
//   binding 3: bias    f32, read        [n]
//   binding 4: params  (n, eps_bits, src_stride, dst_stride)
//
// Host: N
// Requires: N <= 1 || dst_stride >= n
// Dispatch: N workgroups of 256

#include "include/workgroup_sum.wgsl"

@group(0) @binding(0) var<storage, read> src: array<f32>;
@group(0) @binding(1) var<storage, read_write> dst: array<f32>;
@group(0) @binding(2) var<storage, read> weight: array<f32>;
@group(0) @binding(3) var<storage, read> bias: array<f32>;
@group(0) @binding(4) var<storage, read> params: vec4<u32>;

@compute @workgroup_size(256)
fn layernorm_batch(
    @builtin(workgroup_id) row: vec3<u32>,
    @builtin(local_invocation_index) lane: u32,
) {
    let n = params.x;
    let eps = bitcast<f32>(params.y);
    let src_stride = params.z;
    let dst_stride = params.w;

    var sum = 0.0;
    for (var column = lane; column < n; column += 256u) {
        sum += src[row.x * src_stride + column];
    }
    let mean = workgroup_sum(lane, sum) / f32(n);

    // A second pass: the mean of squares less the squared mean cancels badly in f32.
    var squares = 0.0;
    for (var column = lane; column < n; column += 256u) {
        let centred = src[row.x * src_stride + column] - mean;
        squares += centred * centred;
    }
    let scale = inverseSqrt(workgroup_sum(lane, squares) / f32(n) + eps);

    for (var column = lane; column < n; column += 256u) {
        let centred = src[row.x * src_stride + column] - mean;
        dst[row.x * dst_stride + column] = centred * scale * weight[column] + bias[column];
    }
}
