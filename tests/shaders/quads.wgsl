// Negates scalars, four at a time.
//
//   binding 0: values  f32, read-write  [n]
//   binding 1: params  (n, _)
//
// Dispatch: ceil(n / 4) workgroups of 1

@group(0) @binding(0) var<storage, read_write> values: array<vec4<f32>>;
@group(0) @binding(1) var<uniform> params: vec2<u32>;

@compute @workgroup_size(1)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x * 4u < params.x { values[id.x] = -values[id.x]; }
}
