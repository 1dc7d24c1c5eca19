// Unmasked self-attention with heads of 64: `y = softmax(q · kᵀ / 8) · v`.
//
// The scores never reach storage. A workgroup takes 20 queries of one head through the keys,
// 64 at a time, and rescales its sums whenever a query's highest score rises. Each row of
// `qkv` holds a position's queries, then its keys, then its values.
//
//   binding 0: qkv     f32, read   [rows][3][heads][64]
//   binding 1: y       f32, write  [rows][heads][64]
//   binding 2: params  (rows, heads)
//
// Dispatch: (ceil(rows / 20), heads, 1) workgroups of 64

#include "include/mac.wgsl"
#include "include/unroll.wgsl"

struct Params {
    rows: u32,
    heads: u32,
}

@group(0) @binding(0) var<storage, read> qkv: array<vec4<f32>>;
@group(0) @binding(1) var<storage, read_write> y: array<vec4<f32>>;
@group(0) @binding(2) var<uniform> params: Params;

const QUERY = 0u;
const KEY = 1u;
const VALUE = 2u;
// 1 / sqrt(64). A power of two, so the queries are not rounded again.
const SCALE = 0.125;
const MASKED = -1e30;

// The spare slots of each pitch avoid bank conflicts. Together these fill WebGPU's 16 KiB.
const ROW_PITCH = 17u;
const STAGE_PITCH = 66u;
var<workgroup> queries: array<vec4<f32>, 20u * ROW_PITCH>;
var<workgroup> weights: array<vec4<f32>, 20u * ROW_PITCH>;
// A quarter of 64 keys (16 features of each) or of their values (16 whole values).
var<workgroup> stage: array<vec4<f32>, 4u * STAGE_PITCH>;
// One number from each of the 16 invocations that share a query.
var<workgroup> shares: array<f32, 20u * 16u>;

// Rows past the end repeat the last one: they are masked, or never stored.
fn load(row: u32, part: u32, head: u32, quad: u32) -> vec4<f32> {
    return qkv[min(row, params.rows - 1u) * (params.heads * 48u) + (part * params.heads + head) * 16u + quad];
}

fn load_four(row: u32, part: u32, head: u32, quad: u32) -> mat4x4<f32> {
    return mat4x4(
        load(row, part, head, quad),
        load(row + 1u, part, head, quad),
        load(row + 2u, part, head, quad),
        load(row + 3u, part, head, quad),
    );
}

fn fetch_keys(first: u32, head: u32, quarter: u32, thread: u32) -> mat4x4<f32> {
    return load_four(first + thread / 4u * 4u, KEY, head, quarter * 4u + thread % 4u);
}

fn fetch_values(first: u32, head: u32, quarter: u32, thread: u32) -> mat4x4<f32> {
    return load_four(first + quarter * 16u + thread / 16u * 4u, VALUE, head, thread % 16u);
}

fn put(quad: u32, lane: u32, block: mat4x4<f32>) {
    UNROLL_4(i, stage[quad * STAGE_PITCH + i * 16u + lane] = block[i];)
}

fn take(quad: u32, lane: u32) -> mat4x4<f32> {
    let at = quad * STAGE_PITCH + lane;
    return mat4x4(stage[at], stage[at + 16u], stage[at + 32u], stage[at + 48u]);
}

fn four_shares(query: u32, quad: u32) -> vec4<f32> {
    let at = query * 16u + quad * 4u;
    return vec4(shares[at], shares[at + 1u], shares[at + 2u], shares[at + 3u]);
}

fn largest(v: vec4<f32>) -> f32 {
    return max(max(v.x, v.y), max(v.z, v.w));
}

@compute @workgroup_size(64)
fn attention(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    let head = group.y;
    // An invocation has five queries, and for each of them four scores and four features.
    let lane = thread % 16u;
    let band = thread / 16u * 5u;
    var peak = array(MASKED, MASKED, MASKED, MASKED, MASKED);
    var mass = array<f32, 5>();
    var sums = array<vec4<f32>, 5>();
    UNROLL_5(r, queries[(band + r) * ROW_PITCH + lane] = SCALE * load(group.x * 20u + band + r, QUERY, head, lane);)

    // Each quarter is fetched during the arithmetic of the one before.
    var next = fetch_keys(0u, head, 0u, thread);
    let tiles = (params.rows + 63u) / 64u;
    for (var tile = 0u; tile < tiles; tile++) {
        let first = tile * 64u;
        var scores = array<vec4<f32>, 5>();
        for (var quarter = 0u; quarter < 4u; quarter++) {
            put(thread % 4u, thread / 4u, next);
            workgroupBarrier();
            if quarter < 3u {
                next = fetch_keys(first, head, quarter + 1u, thread);
            } else {
                next = fetch_values(first, head, 0u, thread);
            }
            // Short sums round less, and the exponential magnifies a large score's error.
            var part = array<vec4<f32>, 5>();
            UNROLL_4(quad,
                let keys = transpose(take(quad, lane));
                UNROLL_5(r, part[r] = mac(part[r], keys, queries[(band + r) * ROW_PITCH + quarter * 4u + quad]);)
            )
            UNROLL_5(r, scores[r] += part[r];)
            workgroupBarrier();
        }

        let exists = vec4(first + lane * 4u) + vec4(0u, 1u, 2u, 3u) < vec4(params.rows);
        UNROLL_5(r,
            scores[r] = select(vec4(MASKED), scores[r], exists);
            shares[(band + r) * 16u + lane] = largest(scores[r]);
        )
        workgroupBarrier();
        UNROLL_5(r,
            var highest = vec4(peak[r]);
            UNROLL_4(quad, highest = max(highest, four_shares(band + r, quad));)
            let risen = largest(highest);
            let shrink = exp(peak[r] - risen);
            let weight = exp(scores[r] - risen);
            weights[(band + r) * ROW_PITCH + lane] = weight;
            peak[r] = risen;
            mass[r] = mass[r] * shrink + dot(weight, vec4(1.0));
            sums[r] *= shrink;
        )

        // Each tile has a sum of its own: one running sum over all keys would round far worse.
        var recent = array<vec4<f32>, 5>();
        for (var quarter = 0u; quarter < 4u; quarter++) {
            put(thread / 16u, lane, next);
            workgroupBarrier();
            if quarter < 3u {
                next = fetch_values(first, head, quarter + 1u, thread);
            } else {
                next = fetch_keys(first + 64u, head, 0u, thread);
            }
            var part = array<vec4<f32>, 5>();
            UNROLL_4(quad,
                let values = take(quad, lane);
                UNROLL_5(r, part[r] = mac(part[r], values, weights[(band + r) * ROW_PITCH + quarter * 4u + quad]);)
            )
            UNROLL_5(r, recent[r] += part[r];)
            workgroupBarrier();
        }
        UNROLL_5(r, sums[r] += recent[r];)
    }

    UNROLL_5(r, shares[(band + r) * 16u + lane] = mass[r];)
    workgroupBarrier();
    UNROLL_5(r,
        var total = vec4(0.0);
        UNROLL_4(quad, total += four_shares(band + r, quad);)
        let row = group.x * 20u + band + r;
        if row < params.rows {
            y[row * (params.heads * 16u) + head * 16u + lane] = sums[r] / dot(total, vec4(1.0));
        }
    )
}
