// The one element of the params is copied whole.

@group(0) @binding(1) var<storage, read_write> y: array<u32>;
struct Shape { rows: u32, skew: vec2<i32> }
@group(0) @binding(2) var<storage, read> params: array<Shape>;

@compute @workgroup_size(1)
fn main(@builtin(local_invocation_index) zero: u32) {
    var own = params[0];
    own.rows++;
    y[0] = own.rows ^ u32(own.skew.y);
}
