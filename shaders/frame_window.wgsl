// Cuts a signal into overlapping frames and multiplies each by a window.
//
// Frame `f` is centred on sample `origin + f*hop`. Beyond its ends the signal is mirrored, without
// repeating the end sample, as many times as a short signal needs.
//
//   binding 0: samples  f32, read   [n_samples]
//   binding 1: window   f32, read   [n_fft]
//   binding 2: frames   f32, write  [n_frames][n_fft]
//   binding 3: params   (n_samples, n_frames, n_fft, hop, origin)
//
// Requires: n_samples > 0, n_samples < 2147483648, origin + n_frames*hop + n_fft < 4294967296
// Dispatch: ceil(n_frames*n_fft / 256) workgroups of 256

struct Params {
    n_samples: u32,
    n_frames: u32,
    n_fft: u32,
    hop: u32,
    origin: u32,
}

@group(0) @binding(0) var<storage, read> samples: array<f32>;
@group(0) @binding(1) var<storage, read> window: array<f32>;
@group(0) @binding(2) var<storage, read_write> frames: array<f32>;
@group(0) @binding(3) var<uniform> params: Params;

@compute @workgroup_size(256)
fn frame_window(@builtin(global_invocation_id) thread: vec3<u32>) {
    if thread.x >= params.n_frames * params.n_fft {
        return;
    }
    let frame = thread.x / params.n_fft;
    let tap = thread.x % params.n_fft;

    // The mirrored signal is even and periodic, so only the distance from sample 0 matters.
    let shifted = params.origin + frame * params.hop + tap;
    let centre = params.n_fft / 2u;
    let period = max(2u * (params.n_samples - 1u), 1u);
    let phase = (max(shifted, centre) - min(shifted, centre)) % period;
    frames[thread.x] = samples[min(phase, period - phase)] * window[tap];
}
