//! The encoder's layers. Each holds its weights on the GPU, and queues one kernel.

use cera_runtime::{Buffer, Gpu, Tensor};

use super::EncoderWeights;
use crate::kernels::*;
use crate::pipeline::word;
use crate::{Error, Result, ops};

/// `[channels][bands][steps]`
pub(super) type Planes = Tensor<f32>;
/// `[steps][features]`
pub(super) type Rows = Tensor<f32>;

pub(super) fn relu(gpu: &Gpu, x: Planes) -> Result<Planes> {
    gpu.call(ReluCall { x: &mut x.reshape([x.len()])? })?;
    Ok(x)
}

/// The extents of a tensor of `N` axes, as params.
fn extents<const N: usize>(x: &Tensor<f32>) -> Result<[u32; N]> {
    word(x.len())?;
    Ok(std::array::from_fn(|axis| x.shape()[axis] as u32))
}

/// A weight, and a bias with one value for each output.
pub(super) struct Layer {
    weight: Buffer<f32>,
    bias: Buffer<f32>,
    outputs: u32,
}

impl Layer {
    pub(super) fn upload(gpu: &Gpu, weights: &EncoderWeights, name: &str) -> Result<Self> {
        let upload = |part: &str| -> Result<Buffer<f32>> {
            let name = format!("{name}.{part}");
            let missing = || Error::Setting(format!("the weights have no tensor `{name}`"));
            Ok(gpu.upload(weights.tensor(&name).ok_or_else(missing)?)?)
        };
        let bias = upload("bias")?;
        Ok(Self { weight: upload("weight")?, outputs: word(bias.len())?, bias })
    }

    /// A convolution that is padded so that only its stride changes the size.
    pub(super) fn convolve(
        &self,
        gpu: &Gpu,
        x: &Planes,
        [kh, kw]: [u32; 2],
        stride: u32,
        groups: u32,
    ) -> Result<Planes> {
        let [in_ch, h_in, w_in] = extents(x)?;
        let (h_out, w_out) = (h_in.div_ceil(stride), w_in.div_ceil(stride));
        let params = Conv2dDirectParams {
            in_ch,
            out_ch: self.outputs,
            h_in,
            w_in,
            kh,
            kw,
            stride_h: stride,
            stride_w: stride,
            pad_h_lo: (kh - 1) / 2,
            pad_w_lo: (kw - 1) / 2,
            h_out,
            w_out,
            groups,
        };
        let mut out = gpu.tensor_zeros([self.outputs, h_out, w_out].map(|n| n as usize))?;
        let (weight, bias) = (&self.weight, &self.bias);
        ops::launch(gpu, Conv2dDirect { input: x, weight, bias, out: &mut out, params })?;
        Ok(out)
    }

    pub(super) fn layernorm(&self, gpu: &Gpu, x: &Rows, eps: f32) -> Result<Rows> {
        let [steps, n] = extents(x)?;
        let params = LayernormBatchParams { n, eps, src_stride: n, dst_stride: n, N: steps };
        let (weight, bias, mut out) = (&self.weight, &self.bias, gpu.tensor_zeros(x.shape())?);
        gpu.launch(LayernormBatch { src: x, dst: &mut out, weight, bias, params })?;
        Ok(out)
    }

    pub(super) fn linear(&self, gpu: &Gpu, x: &Rows) -> Result<Rows> {
        let ([n_rows, n_in], weight, bias) = (extents(x)?, &self.weight, &self.bias);
        let params = LinearRowsParams { n_rows, n_in, n_out: self.outputs };
        let mut out = gpu.tensor_zeros([n_rows as usize, bias.len()])?;
        ops::launch(gpu, LinearRows { x, weight, bias, out: &mut out, params })?;
        Ok(out)
    }
}
