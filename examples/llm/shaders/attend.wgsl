// Attention of one token to itself and all before it. A workgroup shares a head, and the heads of
// a group share their keys and values.
//
//   binding 0: q       f32, read   [heads][64]
//   binding 1: keys    f32, read   [context][groups][64]
//   binding 2: values  f32, read   [context][groups][64]
//   binding 3: y       f32, write  [heads*64]
//   binding 4: params  Params
//
// Host: heads, context
// Where: sharing = heads / groups
// Requires: position < context, context <= LONGEST, groups > 0, heads == sharing*groups
// Dispatch: heads workgroups of 256

const LONGEST = 2048u;

struct Params { groups: u32, sharing: u32, position: u32 }
@group(0) @binding(0) var<storage, read> q: array<vec4f>;
@group(0) @binding(1) var<storage, read> keys: array<vec4f>;
@group(0) @binding(2) var<storage, read> values: array<vec4f>;
@group(0) @binding(3) var<storage, read_write> y: array<vec4f>;
@group(0) @binding(4) var<uniform> params: Params;

var<workgroup> scores: array<f32, LONGEST>;
var<workgroup> peaks: array<f32, 256>;
var<workgroup> masses: array<f32, 256>;
var<workgroup> mixes: array<vec4f, 256>;

@compute @workgroup_size(256)
fn attend(@builtin(workgroup_id) head: vec3u, @builtin(local_invocation_index) lane: u32) {
    let group = head.x / params.sharing;
    var peak = -3.0e38;
    for (var t = lane; t <= params.position; t += 256u) {
        var score = 0.0;
        for (var i = 0u; i < 16u; i++) {
            score += dot(q[head.x * 16u + i], keys[(t * params.groups + group) * 16u + i]) / 8.0;
        }
        scores[t] = score;
        peak = max(peak, score);
    }
    peaks[lane] = peak;
    for (var gap = 128u; gap > 0u; gap /= 2u) {
        workgroupBarrier();
        if lane < gap {
            peaks[lane] = max(peaks[lane], peaks[lane + gap]);
        }
    }
    workgroupBarrier();

    // Sixteen lanes span a value, so the workgroup takes sixteen positions at a time.
    var mass = 0.0;
    var mixed = vec4f();
    for (var t = lane / 16u; t <= params.position; t += 16u) {
        let weight = exp(scores[t] - peaks[0]);
        mass += weight;
        mixed += weight * values[(t * params.groups + group) * 16u + lane % 16u];
    }
    masses[lane] = mass;
    mixes[lane] = mixed;
    workgroupBarrier();
    if lane < 16u {
        for (var part = 1u; part < 16u; part++) {
            mass += masses[part * 16u + lane];
            mixed += mixes[part * 16u + lane];
        }
        y[head.x * 16u + lane] = mixed / mass;
    }
}
