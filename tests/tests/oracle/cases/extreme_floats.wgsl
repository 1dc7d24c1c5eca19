// The largest floats, and the bits of those that are not finite.
// y: -3.4028235e38 3.4028235e38 -inf inf -inf inf

const LOWEST = -0x1.fffffep127f;
const MINUS_INFINITY = 0xff800000u;
override INFINITY = 0x7f800000u;
override HIGHEST = 3.4028234e38f;

@group(0) @binding(1) var<storage, read_write> y: array<f32>;
@compute @workgroup_size(1)
fn main(@builtin(workgroup_id) group: vec3<u32>) {
    if group.x > 0 { return; }
    y[0] = LOWEST;
    y[1] = HIGHEST;
    y[2] = bitcast<f32>(MINUS_INFINITY);
    y[3] = bitcast<f32>(INFINITY);
    y[4] = bitcast<vec2<f32>>(vec2(0, -0x800000)).y;
    y[5] = unpack2x16float(0x7c00).x;
}
