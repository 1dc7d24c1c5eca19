// A pipeline with overrides evaluates no `let`, and a variable may start from an override.
// y: 9 5 4 3

@group(0) @binding(1) var<storage, read_write> y: array<u32>;
override SIDE: u32 = 3;
struct Range { low: u32, high: u32 }
const USUAL = Range(4, 5);
var<private> area = SIDE * SIDE;

@compute @workgroup_size(1)
fn main(@builtin(local_invocation_index) zero: u32) {
    let range = USUAL;
    let none = SIDE - 3;
    y[0] = area; y[1] = range.high; y[2] = vec2(SIDE, 4).y; y[3] = (SIDE + zero) / none;
}
