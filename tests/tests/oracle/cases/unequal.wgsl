// NaN differs from everything, itself too.
// y: 1 1 0

@group(0) @binding(1) var<storage, read_write> y: array<u32>;
@compute @workgroup_size(1)
fn main(@builtin(local_invocation_index) zero: u32) {
    let odd = bitcast<f32>(y[200] | 0x7fc00000);
    let differs = vec2(odd, 2.0) != vec2(2.0);
    y[0] = u32(odd != odd); y[1] = u32(differs.x); y[2] = u32(differs.y);
}
