// Stores a number that comes from an include of an include.
//
//   binding 0: cell  u32, write  [1]
//
// Variant: loud = LOUD
// Dispatch: 1 workgroup of 1

#include "parts/scaled.wgsl.inc"

@group(0) @binding(0) var<storage, read_write> cell: array<u32>;

@compute @workgroup_size(1)
fn main() { cell[0] = SCALED; }
