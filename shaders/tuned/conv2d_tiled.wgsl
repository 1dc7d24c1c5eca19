// `conv2d_direct` as a tiled product of the filters with the input's patches, which are gathered
// on the fly. It suits layers with many channels in each group.
//
//   binding 0: input   f32, read   [in_ch][h_in][w_in]
//   binding 1: weight  f32, read   [out_ch][in_per_group][kh][kw]
//   binding 2: bias    f32, read   [out_ch]
//   binding 3: out     f32, write  [out_ch][h_out][w_out]
//   binding 4: params  (in_ch, out_ch, h_in, w_in, kh, kw, stride_h, stride_w,
//                       pad_h_lo, pad_w_lo, h_out, w_out, groups)
//
// Where: in_per_group = in_ch / groups, out_per_group = out_ch / groups
// Requires: groups > 0, in_ch % groups == 0, out_ch % groups == 0
// Variant: tile64 = TILE_M=64
// Variant: tile96 = TILE_M=96
// Variant: tile128 = TILE_M=128
// Dispatch: (ceil(h_out*w_out / COLS), ceil(out_per_group / ROWS), groups) workgroups of THREADS

#include "include/conv.wgsl"
#include "include/product.wgsl"

var<private> group: u32;

fn left(row: u32, k: u32) -> f32 {
    let depth = params.in_ch / params.groups * params.kh * params.kw;
    return weight[(group * (params.out_ch / params.groups) + row) * depth + k];
}

fn right(k: u32, position: u32) -> f32 {
    let channel = group * (params.in_ch / params.groups) + k / params.kw / params.kh;
    return tap(channel, k / params.kw % params.kh, k % params.kw, position);
}

fn store(row: u32, position: u32, sum: f32) {
    let channel = group * (params.out_ch / params.groups) + row;
    out[channel * (params.h_out * params.w_out) + position] = sum + bias[channel];
}

@compute @workgroup_size(THREADS)
fn conv2d_tiled(@builtin(workgroup_id) tile: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    // The remainder changes nothing, but folds to zero in a layer with one group.
    group = tile.z % params.groups;
    let depth = params.in_ch / params.groups * params.kh * params.kw;
    product(Extent(params.out_ch / params.groups, params.h_out * params.w_out, depth), tile.xy, thread);
}
