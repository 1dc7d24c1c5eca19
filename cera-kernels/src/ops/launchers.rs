//! A launcher for each kernel in `shaders/tuned/`.

use cera_runtime::kernel;

use super::MatmulF16Params;
use crate::kernels::*;

#[kernel("tuned/argmax_merge.wgsl")]
pub struct ArgmaxMerge;

#[kernel("tuned/argmax_parts.wgsl")]
pub struct ArgmaxParts;

#[kernel("tuned/conv2d_tiled.wgsl", variant = "tile128", params = Conv2dDirectParams)]
pub struct Conv2dTiled128;

#[kernel("tuned/conv2d_tiled.wgsl", params = Conv2dDirectParams)]
pub struct Conv2dTiled32;

#[kernel("tuned/conv2d_tiled.wgsl", variant = "tile64", params = Conv2dDirectParams)]
pub struct Conv2dTiled64;

#[kernel("tuned/conv2d_tiled.wgsl", variant = "tile96", params = Conv2dDirectParams)]
pub struct Conv2dTiled96;

#[kernel("tuned/linear_tiled.wgsl", variant = "tile128", params = LinearRowsParams)]
pub struct LinearTiled128;

#[kernel("tuned/linear_tiled.wgsl", params = LinearRowsParams)]
pub struct LinearTiled32;

#[kernel("tuned/linear_tiled.wgsl", variant = "tile64", params = LinearRowsParams)]
pub struct LinearTiled64;

#[kernel("tuned/linear_tiled.wgsl", variant = "tile96", params = LinearRowsParams)]
pub struct LinearTiled96;

#[kernel("tuned/matmul_cooperative.wgsl", params = MatmulF16Params)]
pub struct MatmulCooperative;

#[kernel("tuned/matmul_cooperative.wgsl", variant = "eight", params = MatmulF16Params)]
pub struct MatmulCooperative8;

#[kernel("tuned/matmul_f16.wgsl", variant = "tile128", params = MatmulF16Params)]
pub struct MatmulF16Tiled128;

#[kernel("tuned/pointwise_tiled.wgsl")]
pub struct PointwiseTiled;
