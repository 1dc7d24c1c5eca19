// Turns a natural-log mel spectrogram into Whisper's input, with time outermost.
//
// Levels become base 10, are raised to 1e-10 and to 80 dB below the loudest, and are mapped by
// `(level + 4) / 4`. `loudest` holds the index of the largest element of `mel`.
//
//   binding 0: mel       f32, read   [n_mel][n_frames]
//   binding 1: loudest   u32, read   [1]
//   binding 2: features  f32, write  [n_frames][n_mel]
//   binding 3: params    (n_mel, n_frames)
//
// Dispatch: (ceil(n_mel / 16), ceil(n_frames / 16), 1) workgroups of (16, 16)

struct Params {
    n_mel: u32,
    n_frames: u32,
}

@group(0) @binding(0) var<storage, read> mel: array<f32>;
@group(0) @binding(1) var<storage, read> loudest: array<u32>;
@group(0) @binding(2) var<storage, read_write> features: array<f32>;
@group(0) @binding(3) var<uniform> params: Params;

const LOG10_E = 0.4342944819;

@compute @workgroup_size(16, 16)
fn whisper_features(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x < params.n_mel && id.y < params.n_frames {
        let peak = LOG10_E * mel[min(loudest[0], params.n_mel * params.n_frames - 1u)];
        let level = max(LOG10_E * mel[id.x * params.n_frames + id.y], max(peak - 8.0, -10.0));
        features[id.y * params.n_mel + id.x] = (level + 4.0) / 4.0;
    }
}
