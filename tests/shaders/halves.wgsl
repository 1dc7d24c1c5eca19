// Doubles half-precision values.
//
//   binding 0: values  f16, read-write  [n]
//   binding 1: params  (n, _)
//
// Dispatch: ceil(n / 8) workgroups of 8

enable f16;

@group(0) @binding(0) var<storage, read_write> values: array<f16>;
@group(0) @binding(1) var<uniform> params: vec2<u32>;

@compute @workgroup_size(8)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x < params.x { values[id.x] *= 2.0h; }
}
