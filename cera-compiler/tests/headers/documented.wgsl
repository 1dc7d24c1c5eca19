// Averages each `k` rows of an image.
//
//   binding 0: image   f32, read        [ch][h][w]
//   binding 1: pooled  f32, write       [ch][h_out][w]
//   binding 2: params  (ch, h, w, k, h_out, scale_bits, _, _)
//
// Where: total = ch*h_out*w, h_out = h / k
// Requires: k > 0, h % k == 0, len(pooled) <= len(image)
// Dispatch: ceil(total / 256) workgroups of 256

@group(0) @binding(0) var<storage, read> a: array<f32>;
@group(0) @binding(1) var<storage, read_write> b: array<f32>;
@group(0) @binding(2) var<storage, read> p: array<vec4<u32>>;

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let w = p[0].z;
    let k = p[0].w;
    if id.x >= p[0].x * p[1].x * w { return; }
    var sum = 0.0;
    for (var i = 0u; i < k; i++) { sum += a[(id.x / w * k + i) * w + id.x % w]; }
    b[id.x] = sum * bitcast<f32>(p[1].y);
}
