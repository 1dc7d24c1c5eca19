// `conv2d_direct` with several positions of several channels in each invocation, which share their
// loads. It suits depthwise layers, and those with few input channels.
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
// Variant: eight = CHANNELS=8, POSITIONS=4, LANES=128
// Dispatch: ceil(groups * ceil(out_per_group / BLOCK) * ceil(h_out*w_out / SPOTS) / THREADS) workgroups of THREADS

#include "../include/unroll.wgsl"
#include "include/conv.wgsl"

#ifndef CHANNELS
#define CHANNELS 1
#define POSITIONS 2
#define LANES 256
#endif
const THREADS = u32(LANES);
const BLOCK = u32(CHANNELS);
const SPOTS = u32(POSITIONS);

// Whether a group has a channel of this number. The first test folds away the second.
fn exists(member: u32, out_per_group: u32) -> bool {
    return (out_per_group % BLOCK == 0u) | (member < out_per_group);
}

// A block that overhangs its group repeats the last channel, and does not store it again.
fn channel(group: u32, member: u32, out_per_group: u32) -> u32 {
    return group * out_per_group + select(out_per_group - 1u, member, exists(member, out_per_group));
}

@compute @workgroup_size(THREADS)
fn conv2d_blocked(@builtin(global_invocation_id) thread: vec3<u32>) {
    let plane = params.h_out * params.w_out;
    // An invocation's positions lie this far apart, so that neighbours store neighbours.
    let span = plane / SPOTS + min(plane % SPOTS, 1u);
    let out_per_group = params.out_ch / params.groups;
    let blocks = out_per_group / BLOCK + min(out_per_group % BLOCK, 1u);
    if thread.x >= params.groups * blocks * span {
        return;
    }
    let group = thread.x / span / blocks;
    let first = thread.x / span % blocks * BLOCK;
    let position = thread.x % span;
    let in_per_group = params.in_ch / params.groups;

    var sums: array<array<f32, POSITIONS>, CHANNELS>;
    UNROLL(CHANNELS, i,
        let offset = bias[channel(group, first + i, out_per_group)];
        UNROLL(POSITIONS, p, sums[i][p] = offset;)
    )
    for (var c = 0u; c < in_per_group; c++) {
        for (var dy = 0u; dy < params.kh; dy++) {
            for (var dx = 0u; dx < params.kw; dx++) {
                var seen: array<f32, POSITIONS>;
                UNROLL(POSITIONS, p, seen[p] = tap(group * in_per_group + c, dy, dx, position + p * span);)
                UNROLL(CHANNELS, i,
                    let plane_of_taps = channel(group, first + i, out_per_group) * in_per_group + c;
                    let factor = weight[(plane_of_taps * params.kh + dy) * params.kw + dx];
                    UNROLL(POSITIONS, p, sums[i][p] = fma(factor, seen[p], sums[i][p]);)
                )
            }
        }
    }
    UNROLL(POSITIONS, p,
        if position + p * span < plane {
            UNROLL(CHANNELS, i,
                if exists(first + i, out_per_group) {
                    out[(group * out_per_group + first + i) * plane + (position + p * span)] = sums[i][p];
                }
            )
        }
    )
}
