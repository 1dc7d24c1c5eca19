//! The encoder's layers. Each holds its weights on the GPU, and queues one kernel.

use cera_runtime::{Buffer, Gpu};

use super::EncoderWeights;
use crate::kernels::*;
use crate::pipeline::word;
use crate::{Error, Result, ops};

/// `[channels][bands][steps]` on the GPU.
pub(super) struct Planes {
    pub values: Buffer<f32>,
    pub channels: u32,
    pub bands: u32,
    pub steps: u32,
}

/// `[steps][features]` on the GPU.
pub(super) struct Rows {
    pub values: Buffer<f32>,
    pub steps: u32,
    pub features: u32,
}

impl Planes {
    pub(super) fn relu(mut self, gpu: &Gpu) -> Result<Self> {
        let params = ReluParams { n: word(self.values.len())? };
        gpu.launch(Relu { x: &mut self.values, params })?;
        Ok(self)
    }

    /// Makes each band of each channel a channel of its own. No value moves.
    pub(super) fn flatten(self) -> Self {
        Self { channels: self.channels * self.bands, bands: 1, ..self }
    }

    pub(super) fn to_rows(&self, gpu: &Gpu) -> Result<Rows> {
        let (steps, features) = (self.steps, self.channels * self.bands);
        let params = TransposeMatrixParams { n_rows: features, n_cols: steps };
        let mut values = gpu.zeros(params.dst_len()?)?;
        gpu.launch(TransposeMatrix { src: &self.values, dst: &mut values, params })?;
        Ok(Rows { values, steps, features })
    }
}

impl Rows {
    pub(super) fn argmax(&self, gpu: &Gpu) -> Result<Buffer<u32>> {
        let params = ArgmaxRowsParams { n_rows: self.steps, n_cols: self.features };
        let mut out = gpu.zeros(params.out_len()?)?;
        gpu.launch(ArgmaxRows { x: &self.values, out: &mut out, params })?;
        Ok(out)
    }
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
        let (bands, steps) = (x.bands.div_ceil(stride), x.steps.div_ceil(stride));
        let params = Conv2dDirectParams {
            in_ch: x.channels,
            out_ch: self.outputs,
            h_in: x.bands,
            w_in: x.steps,
            kh,
            kw,
            stride_h: stride,
            stride_w: stride,
            pad_h_lo: (kh - 1) / 2,
            pad_w_lo: (kw - 1) / 2,
            h_out: bands,
            w_out: steps,
            groups,
        };
        let mut values = gpu.zeros(params.out_len()?)?;
        let (weight, bias) = (&self.weight, &self.bias);
        ops::launch(
            gpu,
            Conv2dDirect { input: &x.values, weight, bias, out: &mut values, params },
        )?;
        Ok(Planes { values, channels: self.outputs, bands, steps })
    }

    pub(super) fn layernorm(&self, gpu: &Gpu, x: &Rows, eps: f32) -> Result<Rows> {
        let n = x.features;
        let params = LayernormBatchParams { n, eps, src_stride: n, dst_stride: n, N: x.steps };
        let mut values = gpu.zeros(params.dst_len()?)?;
        let (weight, bias) = (&self.weight, &self.bias);
        ops::launch(
            gpu,
            LayernormBatch { src: &x.values, dst: &mut values, weight, bias, params },
        )?;
        Ok(Rows { values, ..*x })
    }

    pub(super) fn linear(&self, gpu: &Gpu, x: &Rows) -> Result<Rows> {
        let params = LinearRowsParams { n_rows: x.steps, n_in: x.features, n_out: self.outputs };
        let mut values = gpu.zeros(params.out_len()?)?;
        let (weight, bias) = (&self.weight, &self.bias);
        ops::launch(gpu, LinearRows { x: &x.values, weight, bias, out: &mut values, params })?;
        Ok(Rows { values, steps: x.steps, features: self.outputs })
    }
}
