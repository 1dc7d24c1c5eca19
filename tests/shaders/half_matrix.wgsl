//   binding 0: poses   Pose, read-write  [n]
//   binding 1: params  (n, _)
//
// Requires: n > 0
// Dispatch: 1 workgroup of 1

enable f16;

struct Pose { turns: array<mat3x3<f16>, 2> }

@group(0) @binding(0) var<storage, read_write> poses: array<Pose>;
@group(0) @binding(1) var<uniform> params: vec2<u32>;

@compute @workgroup_size(1)
fn mark_last() {
    poses[params.x - 1u].turns[0][1][2] = 6.0h;
}
