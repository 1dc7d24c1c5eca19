// Scales each bin of a spectrum by `max(1 - strength * noise / power, least)`.
//
// `power` is first smoothed over five frames (1 : 2 : 3 : 2 : 1) and three bins (1 : 8 : 1), with
// the edges repeated. Otherwise chance peaks of the noise would pass, and sound like chimes.
//
//   binding 0: power     f32, read        [n_frames][n_bins]
//   binding 1: noise     f32, read        [n_bins]
//   binding 2: spectrum  f32, read-write  [n_frames][n_bins][2]
//   binding 3: params    (n_frames, n_bins, strength, least)
//
// Dispatch: ceil(n_frames*n_bins / 256) workgroups of 256

struct Params {
    n_frames: u32,
    n_bins: u32,
    strength: f32,
    least: f32,
}

@group(0) @binding(0) var<storage, read> power: array<f32>;
@group(0) @binding(1) var<storage, read> noise: array<f32>;
@group(0) @binding(2) var<storage, read_write> spectrum: array<vec2<f32>>;
@group(0) @binding(3) var<uniform> params: Params;

@compute @workgroup_size(256)
fn spectral_gate(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= params.n_frames * params.n_bins {
        return;
    }
    let frame = id.x / params.n_bins;
    let bin = id.x % params.n_bins;
    let below = max(bin, 1u) - 1u;
    let above = min(bin + 1u, params.n_bins - 1u);
    var smoothed = 0.0;
    for (var tap = 0u; tap < 5u; tap++) {
        let row = min(max(frame + tap, 2u) - 2u, params.n_frames - 1u) * params.n_bins;
        let across = 0.1 * (power[row + below] + power[row + above]) + 0.8 * power[row + bin];
        smoothed += across * (3.0 - abs(f32(tap) - 2.0)) / 9.0;
    }
    spectrum[id.x] *= max(1.0 - params.strength * noise[bin] / max(smoothed, 1e-20), params.least);
}
