// A form feed or a line separator ends a comment.
// y: 1 2

@group(0) @binding(1) var<storage, read_write> y: array<u32>;
@compute @workgroup_size(1)
fn main(@builtin(local_invocation_index) zero: u32) {
    // oney[0] = 1;
    // two y[1] = 2;
}
