// Counts the numbers from `first` below `end`, `step` apart.
//
//   binding 0: count   u32, write  [1]
//   binding 1: params  (first, end, step, _)
//
// Dispatch: 1 workgroup of 1

@group(0) @binding(0) var<storage, read_write> count: array<u32>;
@group(0) @binding(1) var<uniform> params: vec4<u32>;

@compute @workgroup_size(1)
fn main() {
    var found = 0u;
    for (var i = params.x; i < params.y; i += params.z) { found += 1u; }
    count[0] = found;
}
