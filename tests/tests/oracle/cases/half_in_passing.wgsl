// No declaration has the type `f16`.

enable f16;

@group(0) @binding(1) var<storage, read_write> y: array<u32>;
@compute @workgroup_size(1)
fn main(@builtin(local_invocation_index) zero: u32) { y[0] = u32(f16(y[100] & 0x3ff) * 0.5h); }
