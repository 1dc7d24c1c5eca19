//! A launcher for each kernel in `shaders/tuned/`.

use cera_runtime::kernel;

#[kernel("tuned/argmax_merge.wgsl")]
pub struct ArgmaxMerge;

#[kernel("tuned/argmax_parts.wgsl")]
pub struct ArgmaxParts;

#[kernel("tuned/conv2d_blocked.wgsl")]
pub struct Conv2dBlocked;

#[kernel("tuned/conv2d_blocked.wgsl", variant = "eight")]
pub struct Conv2dBlocked8;

#[kernel("tuned/conv2d_tiled.wgsl", variant = "tile128")]
pub struct Conv2dTiled128;

#[kernel("tuned/conv2d_tiled.wgsl")]
pub struct Conv2dTiled32;

#[kernel("tuned/conv2d_tiled.wgsl", variant = "tile64")]
pub struct Conv2dTiled64;

#[kernel("tuned/conv2d_tiled.wgsl", variant = "tile96")]
pub struct Conv2dTiled96;

#[kernel("tuned/layernorm_held.wgsl")]
pub struct LayernormHeld;

#[kernel("tuned/layernorm_held.wgsl", variant = "long")]
pub struct LayernormHeldLong;

#[kernel("tuned/layernorm_held.wgsl", variant = "short")]
pub struct LayernormHeldShort;

#[kernel("tuned/linear_tiled.wgsl", variant = "tile128")]
pub struct LinearTiled128;

#[kernel("tuned/linear_tiled.wgsl")]
pub struct LinearTiled32;

#[kernel("tuned/linear_tiled.wgsl", variant = "tile64")]
pub struct LinearTiled64;

#[kernel("tuned/linear_tiled.wgsl", variant = "tile96")]
pub struct LinearTiled96;

#[kernel("tuned/matmul_cooperative.wgsl")]
pub struct MatmulCooperative;

#[kernel("tuned/matmul_cooperative.wgsl", variant = "eight")]
pub struct MatmulCooperative8;

#[kernel("tuned/matmul_f16.wgsl", variant = "tile128")]
pub struct MatmulF16Tiled128;

#[kernel("tuned/mel_tiled.wgsl", variant = "tile128")]
pub struct MelTiled128;

#[kernel("tuned/mel_tiled.wgsl")]
pub struct MelTiled32;

#[kernel("tuned/mel_tiled.wgsl", variant = "tile64")]
pub struct MelTiled64;

#[kernel("tuned/mel_tiled.wgsl", variant = "tile96")]
pub struct MelTiled96;

#[kernel("tuned/overlap_add_quads.wgsl")]
pub struct OverlapAddQuads;

#[kernel("tuned/pointwise_tiled.wgsl")]
pub struct PointwiseTiled;
