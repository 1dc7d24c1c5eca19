// `layernorm_batch` for rows that fit in a workgroup's registers, so that each is read once.
//
//   binding 0: src     f32, read        len >= max((N-1)*src_stride + n, 0)
//   binding 1: dst     f32, read-write  len >= max((N-1)*dst_stride + n, 0)
//   binding 2: weight  f32, read        [n]
//   binding 3: bias    f32, read        [n]
//   binding 4: params  (n, eps, src_stride, dst_stride)
//
// Host: N
// Requires: n <= LONGEST, N <= 1 || dst_stride >= n
// Variant: short = LANES=32, HELD=8
// Variant: long = LANES=256, HELD=16
// Dispatch: N workgroups of THREADS

#include "../include/unroll.wgsl"
#include "include/place.wgsl"

#ifndef LANES
#define LANES 128
#define HELD 8
#endif
const THREADS = u32(LANES);
const LONGEST = THREADS * HELD;

struct Params {
    n: u32,
    eps: f32,
    src_stride: u32,
    dst_stride: u32,
}

@group(0) @binding(0) var<storage, read> src: array<f32>;
@group(0) @binding(1) var<storage, read_write> dst: array<f32>;
@group(0) @binding(2) var<storage, read> weight: array<f32>;
@group(0) @binding(3) var<storage, read> bias: array<f32>;
@group(0) @binding(4) var<uniform> params: Params;

// One row for each of the two sums, so that no barrier is needed between them.
var<workgroup> partial_sums: array<array<f32, THREADS>, 2>;

fn sum_of_all(place: Place, round: u32, value: f32) -> f32 {
    let partial = subgroupAdd(value);
    if place.member == 0u {
        partial_sums[round][place.subgroup % THREADS] = partial;
    }
    workgroupBarrier();
    var sum = 0.0;
    for (var subgroup = 0u; subgroup < min(place.subgroups, THREADS); subgroup++) {
        sum += partial_sums[round][subgroup];
    }
    return sum;
}

@compute @workgroup_size(THREADS)
fn layernorm_held(
    @builtin(workgroup_id) row: vec3<u32>,
    @builtin(local_invocation_index) lane: u32,
    place: Place,
) {
    var held: array<f32, HELD>;
    var sum = 0.0;
    UNROLL(HELD, i,
        if lane + i * THREADS < params.n {
            held[i] = src[row.x * params.src_stride + (lane + i * THREADS)];
        }
    )
    UNROLL(HELD, i, sum += held[i];)
    let mean = sum_of_all(place, 0u, sum) / f32(params.n);

    var squares = 0.0;
    UNROLL(HELD, i,
        if lane + i * THREADS < params.n {
            held[i] -= mean;
            squares += held[i] * held[i];
        }
    )
    let scale = inverseSqrt(sum_of_all(place, 1u, squares) / f32(params.n) + params.eps);

    UNROLL(HELD, i,
        let column = lane + i * THREADS;
        if column < params.n {
            dst[row.x * params.dst_stride + column] = held[i] * scale * weight[column] + bias[column];
        }
    )
}
