// `overlap_add`, four samples at a time.
//
//   binding 0: time_domain  f32, read   [n_frames][n_fft]
//   binding 1: hann         f32, read   [n_fft]
//   binding 2: out          f32, write  [n_frames][hop]
//   binding 3: params       (n_frames, n_fft, hop)
//
// Requires: hop > 0, hop % 4 == 0, n_fft % 4 == 0
// Dispatch: ceil(n_frames * (hop / 4) / 256) workgroups of 256

struct Params {
    n_frames: u32,
    n_fft: u32,
    hop: u32,
}

@group(0) @binding(0) var<storage, read> time_domain: array<vec4<f32>>;
@group(0) @binding(1) var<storage, read> hann: array<vec4<f32>>;
@group(0) @binding(2) var<storage, read_write> out: array<vec4<f32>>;
@group(0) @binding(3) var<uniform> params: Params;

const LEAST_ENERGY = 1e-8;

@compute @workgroup_size(256)
fn overlap_add_quads(@builtin(global_invocation_id) thread: vec3<u32>) {
    let frame = params.n_fft / 4u;
    let hop = params.hop / 4u;
    if thread.x >= params.n_frames * hop {
        return;
    }
    let newest = thread.x / hop;
    let phase = thread.x % hop;

    var sum = vec4(0.0);
    var energy = vec4(0.0);
    // The count depends on the params alone, so a specialised pipeline issues all loads at once.
    for (var age = 0u; age < frame / hop + min(frame % hop, 1u); age++) {
        let tap = age * hop + phase;
        if (tap < frame) & (age <= newest) {
            let weight = hann[tap];
            sum += weight * time_domain[(newest - age) * frame + tap];
            energy += weight * weight;
        }
    }
    out[thread.x] = sum / select(vec4(1.0), energy, energy > vec4(LEAST_ENERGY));
}
