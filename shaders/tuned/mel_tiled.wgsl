// `mel_project` as a tiled product.
//
//   binding 0: power    f32, read   [n_frames][n_bins]
//   binding 1: filters  f32, read   [n_mel][n_bins]
//   binding 2: mel      f32, write  [n_mel][n_frames]
//   binding 3: params   (n_mel, n_frames, n_bins, eps)
//
// Variant: tile64 = TILE_M=64
// Variant: tile96 = TILE_M=96
// Variant: tile128 = TILE_M=128
// Dispatch: (ceil(n_frames / COLS), ceil(n_mel / ROWS), 1) workgroups of THREADS

#define RIGHT_ALONG_K
#include "include/product.wgsl"

struct Params {
    n_mel: u32,
    n_frames: u32,
    n_bins: u32,
    eps: f32,
}

@group(0) @binding(0) var<storage, read> power: array<f32>;
@group(0) @binding(1) var<storage, read> filters: array<f32>;
@group(0) @binding(2) var<storage, read_write> mel: array<f32>;
@group(0) @binding(3) var<uniform> params: Params;

fn left(band: u32, bin: u32) -> f32 {
    return filters[band * params.n_bins + bin];
}

fn right(bin: u32, frame: u32) -> f32 {
    return power[frame * params.n_bins + bin];
}

fn store(band: u32, frame: u32, energy: f32) {
    mel[band * params.n_frames + frame] = log(energy + params.eps);
}

@compute @workgroup_size(THREADS)
fn mel_tiled(@builtin(workgroup_id) tile: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    product(Extent(params.n_mel, params.n_frames, params.n_bins), tile.xy, thread);
}
