// Converts pairs of numbers.
//
//   binding 0: source  read   [n]
//   binding 1: result  write  [n]
//   binding 2: params  (n, _)
//
// Variant: signed = FROM=i32
// Variant: whole = TO=u32
// Dispatch: n workgroups of 1

#ifndef FROM
#define FROM u32
#endif
#ifndef TO
#define TO f32
#endif

@group(0) @binding(0) var<storage, read> source: array<vec2<FROM>>;
@group(0) @binding(1) var<storage, read_write> result: array<vec2<TO>>;
@group(0) @binding(2) var<uniform> params: vec2<u32>;

@compute @workgroup_size(1)
fn main(@builtin(workgroup_id) id: vec3<u32>) {
    if id.x < params.x { result[id.x] = vec2<TO>(source[id.x]); }
}
