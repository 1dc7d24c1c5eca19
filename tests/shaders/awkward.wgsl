// Prose with [a link], <html>, "quotes", {braces}, */, "# and https://example.org in it.
//
//     assert!(false);
//
// ```
// panic!()
// ```
//
//   binding 0: match   u32, read   [fn]
//   binding 1: crate   u32, write  [fn]
//   binding 2: params  (fn, Self, dispatch, match_len)
//
// Where: match_len = fn * 10
// Dispatch: ceil(fn / 2) workgroups of 2

@group(0) @binding(0) var<storage, read> source: array<u32>;
@group(0) @binding(1) var<storage, read_write> sink: array<u32>;
@group(0) @binding(2) var<uniform> words: vec4<u32>;

@compute @workgroup_size(2)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x < words.x { sink[id.x] = source[id.x] * words.y + words.z + words.w; }
}
