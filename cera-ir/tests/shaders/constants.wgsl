// Promotion shows constants that naga would refuse in these places. Lowering hides them again.

@group(0) @binding(0) var<storage, read> x: array<u32>;
@group(0) @binding(1) var<storage, read_write> y: array<u32>;

@compute @workgroup_size(1)
fn main() {
    var zero = 0u;
    var far = 40u;
    var pair = array(1u, 2u);
    let lanes = vec2(3u, 4u);
    y[0] = x[0] / zero;  // has: / 0u
    y[1] = x[0] << far;  // has: << 40u
    y[2] = pair[far];  // has: load pair[40u]
    y[3] = lanes[far];  // has: [40u]
    y[4] = clamp(x[0], far, zero);  // has: 40u, 0u)
}
