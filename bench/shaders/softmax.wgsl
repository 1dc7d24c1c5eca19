// Turns each row of scores into odds that sum to one. A workgroup shares a row.
//
//   binding 0: scores  f32, read   [height][width]
//   binding 1: odds    f32, write  [height][width]
//   binding 2: params  Size
//
// Dispatch: height workgroups of 256

const LANES = 256u;

struct Size { height: u32, width: u32 }
@group(0) @binding(0) var<storage, read> scores: array<f32>;
@group(0) @binding(1) var<storage, read_write> odds: array<f32>;
@group(0) @binding(2) var<uniform> params: Size;

var<workgroup> peaks: array<f32, LANES>;
var<workgroup> masses: array<f32, LANES>;

fn highest(lane: u32, own: f32) -> f32 {
    peaks[lane] = own;
    for (var gap = LANES / 2u; gap > 0u; gap /= 2u) {
        workgroupBarrier();
        if lane < gap {
            peaks[lane] = max(peaks[lane], peaks[lane + gap]);
        }
    }
    workgroupBarrier();
    return peaks[0];
}

fn total(lane: u32, own: f32) -> f32 {
    masses[lane] = own;
    for (var gap = LANES / 2u; gap > 0u; gap /= 2u) {
        workgroupBarrier();
        if lane < gap {
            masses[lane] += masses[lane + gap];
        }
    }
    workgroupBarrier();
    return masses[0];
}

@compute @workgroup_size(LANES)
fn softmax(@builtin(workgroup_id) row: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let start = row.x * params.width;
    var peak = -3.0e38;
    for (var column = lane; column < params.width; column += LANES) {
        peak = max(peak, scores[start + column]);
    }
    peak = highest(lane, peak);

    var mass = 0.0;
    for (var column = lane; column < params.width; column += LANES) {
        mass += exp(scores[start + column] - peak);
    }
    mass = total(lane, mass);

    for (var column = lane; column < params.width; column += LANES) {
        odds[start + column] = exp(scores[start + column] - peak) / mass;
    }
}
