// Attention of one query over a cache, with heads of 64, taken 64 keys at a time.
//
// One query is too little work for a GPU unless its keys are split. For each chunk this writes
// the attention over that chunk alone, and the base-2 logarithm of its softmax's denominator.
// `attend_merge.wgsl` joins them. Each row of `cache` holds a position's keys, then its values,
// and only the first `n_keys` rows count.
//
//   binding 0: query     f32, read   [heads][64]
//   binding 1: cache     f32, read   [capacity][2][heads][64]
//   binding 2: partial   f32, write  [chunks][heads][64]
//   binding 3: log_mass  f32, write  [chunks][heads]
//   binding 4: params    (n_keys, capacity, heads)
//
// Where: chunks = ceil(n_keys / 64)
// Requires: n_keys > 0, n_keys <= capacity
// Dispatch: (chunks, heads, 1) workgroups of 64

#include "include/unroll.wgsl"

struct Params {
    n_keys: u32,
    capacity: u32,
    heads: u32,
}

@group(0) @binding(0) var<storage, read> query: array<vec4<f32>>;
@group(0) @binding(1) var<storage, read> cache: array<vec4<f32>>;
@group(0) @binding(2) var<storage, read_write> partial: array<vec4<f32>>;
@group(0) @binding(3) var<storage, read_write> log_mass: array<f32>;
@group(0) @binding(4) var<uniform> params: Params;

const KEY = 0u;
const VALUE = 1u;
// log2(e) / sqrt(64), so that the softmax can use exp2.
const SCALE = 0.18033688;
const MASKED = -1e30;

var<workgroup> scores: array<f32, 64>;
var<workgroup> sums: array<vec4<f32>, 64>;
var<workgroup> masses: array<f32, 64>;

// Rows past the end repeat the last one, and are masked.
fn load(row: u32, part: u32, head: u32, quad: u32) -> vec4<f32> {
    return cache[min(row, params.n_keys - 1u) * (params.heads * 32u) + (part * params.heads + head) * 16u + quad];
}

@compute @workgroup_size(64)
fn attend_chunks(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    let first = group.x * 64u;
    let head = group.y;

    // One key for each invocation. Written out, so that all its loads are in flight at once.
    var products = vec4(0.0);
    UNROLL_4(i, UNROLL_4(j,
        products += query[head * 16u + i * 4u + j] * load(first + thread, KEY, head, i * 4u + j);
    ))
    scores[thread] = select(MASKED, dot(products, vec4(SCALE)), first + thread < params.n_keys);
    workgroupBarrier();

    var peak = MASKED;
    for (var key = 0u; key < 64u; key++) {
        peak = max(peak, scores[key]);
    }

    // Four features of 16 values for each invocation.
    let lane = thread % 16u;
    var sum = vec4(0.0);
    var mass = 0.0;
    UNROLL_4(i, UNROLL_4(j,
        let key = thread / 16u * 16u + i * 4u + j;
        let weight = exp2(scores[key] - peak);
        sum += weight * load(first + key, VALUE, head, lane);
        mass += weight;
    ))
    sums[thread] = sum;
    masses[thread] = mass;
    workgroupBarrier();

    if thread < 16u {
        UNROLL_3(i,
            sum += sums[thread + 16u * (i + 1u)];
            mass += masses[thread + 16u * (i + 1u)];
        )
        let slot = group.x * params.heads + head;
        partial[slot * 16u + thread] = sum / mass;
        if thread == 0u {
            log_mass[slot] = peak + log2(mass);
        }
    }
}
