// The params and the input of a convolution.
#pragma once

struct Params {
    in_ch: u32,
    out_ch: u32,
    h_in: u32,
    w_in: u32,
    kh: u32,
    kw: u32,
    stride_h: u32,
    stride_w: u32,
    pad_h_lo: u32,
    pad_w_lo: u32,
    h_out: u32,
    w_out: u32,
    groups: u32,
}

@group(0) @binding(0) var<storage, read> input: array<f32>;
@group(0) @binding(1) var<storage, read> weight: array<f32>;
@group(0) @binding(2) var<storage, read> bias: array<f32>;
@group(0) @binding(3) var<storage, read_write> out: array<f32>;
@group(0) @binding(4) var<uniform> params: Params;

// What the tap (dy, dx) sees of `channel` for the output at `position` in its plane.
fn tap(channel: u32, dy: u32, dx: u32, position: u32) -> f32 {
    // A tap in the low padding wraps to a huge value, so one test covers both sides.
    let row = position / params.w_out * params.stride_h + dy - params.pad_h_lo;
    let column = position % params.w_out * params.stride_w + dx - params.pad_w_lo;
    var value = 0.0;
    if (row < params.h_in) & (column < params.w_in) {
        value = input[(channel * params.h_in + row) * params.w_in + column];
    }
    return value;
}
