// Takes its param as an immediate.
//
//   binding 0: x  u32, write  [1]
//
// Dispatch: 1 workgroup of 1

struct Params { value: u32 }

@group(0) @binding(0) var<storage, read_write> x: array<u32>;
var<immediate> params: Params;

@compute @workgroup_size(1)
fn pushed() {
    x[0] = params.value;
}
