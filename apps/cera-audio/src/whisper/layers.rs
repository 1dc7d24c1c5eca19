//! The layers that the encoder and the decoder are made of: their weights, and their launches.

use cera_kernels::kernels::*;
use cera_kernels::pipeline::word;
use cera_runtime::{Gpu, Input, Output, Tensor};

use super::checkpoint::Checkpoint;
use crate::Result;

pub(super) type In<'a> = &'a dyn Input<f32>;
pub(super) type Out<'a> = &'a mut dyn Output<f32>;

const EPS: f32 = 1e-5;

/// Uploads the layers whose names share a prefix.
#[derive(Clone)]
pub(super) struct Loader<'a> {
    pub gpu: &'a Gpu,
    checkpoint: &'a Checkpoint,
    prefix: String,
}

impl<'a> Loader<'a> {
    pub fn new(gpu: &'a Gpu, checkpoint: &'a Checkpoint) -> Self {
        Self { gpu, checkpoint, prefix: String::new() }
    }

    pub fn within(&self, name: impl std::fmt::Display) -> Self {
        Self { prefix: format!("{}{name}.", self.prefix), ..*self }
    }

    pub fn values(&self, name: &str, shape: &[u32]) -> Result<Vec<f32>> {
        self.checkpoint.tensor(&format!("{}{name}", self.prefix), shape)
    }

    pub fn tensor(&self, name: &str, shape: &[u32]) -> Result<Tensor<f32>> {
        let extents: Vec<_> = shape.iter().map(|&extent| extent as usize).collect();
        Ok(self.gpu.tensor(&self.values(name, shape)?, extents)?)
    }

    pub fn norm(&self, name: &str, width: u32) -> Result<Norm> {
        let layer = self.within(name);
        Ok(Norm {
            gain: layer.tensor("weight", &[width])?,
            shift: layer.tensor("bias", &[width])?,
            width,
        })
    }

    pub fn dense(&self, name: &str, n_in: u32, n_out: u32) -> Result<Dense> {
        self.stacked(&[name], n_in, n_out)
    }

    /// Several layers on one input as a single layer, whose output is theirs side by side.
    pub fn stacked(&self, names: &[&str], n_in: u32, n_each: u32) -> Result<Dense> {
        let (mut weight, mut bias) = (Vec::new(), Vec::new());
        for name in names {
            let layer = self.within(name);
            weight.extend_from_slice(&layer.values("weight", &[n_each, n_in])?);
            // Keys have no bias, as the softmax would cancel it.
            let is_key = *name == "k_proj";
            bias.extend(if is_key {
                vec![0.0; n_each as usize]
            } else {
                layer.values("bias", &[n_each])?
            });
        }
        let n_out = word(bias.len())?;
        let weight = self.gpu.tensor(&weight, [bias.len(), n_in as usize])?;
        Ok(Dense { weight, bias: self.gpu.upload(&bias)?.into(), n_in, n_out })
    }

    pub fn conv(&self, name: &str, n_in: u32, n_out: u32, stride: u32) -> Result<Conv> {
        let layer = self.within(name);
        let taps = Conv::TAPS as usize;
        let by_channel = layer.values("weight", &[n_out, n_in, Conv::TAPS])?;
        let by_tap = by_channel.chunks(n_in as usize * taps).flat_map(|filter| {
            (0..taps).flat_map(move |tap| filter[tap..].iter().step_by(taps).copied())
        });
        let weight = self.gpu.upload(&by_tap.collect::<Vec<_>>())?.into();
        Ok(Conv { weight, bias: layer.tensor("bias", &[n_out])?, n_in, n_out, stride })
    }
}

/// A layer normalisation.
pub(super) struct Norm {
    gain: Tensor<f32>,
    shift: Tensor<f32>,
    width: u32,
}

impl Norm {
    /// `dst = norm(src)` for each row.
    pub fn rows(&self, gpu: &Gpu, src: In, dst: Out) -> Result<()> {
        let (n, weight, bias) = (self.width, &self.gain, &self.shift);
        let params = LayernormBatchParams {
            N: word(src.len())? / n,
            n,
            eps: EPS,
            src_stride: n,
            dst_stride: n,
        };
        Ok(gpu.launch(LayernormBatch { src, dst, weight, bias, params })?)
    }
}

/// A convolution over time, followed by GELU.
pub(super) struct Conv {
    weight: Tensor<f32>,
    bias: Tensor<f32>,
    n_in: u32,
    n_out: u32,
    stride: u32,
}

impl Conv {
    const TAPS: u32 = 3;

    pub fn gelu(&self, gpu: &Gpu, x: In, y: Out) -> Result<()> {
        let Self { ref weight, ref bias, n_in, n_out, stride } = *self;
        let t_in = word(x.len())? / n_in;
        let params = Conv1dGeluParams { t_in, n_in, n_out, taps: Self::TAPS, stride, pad: 1 };
        Ok(gpu.launch(Conv1dGelu { x, weight, bias, y, params })?)
    }
}

/// A linear layer. The methods named `rows…` take many positions, and those named `one…` take one.
pub(super) struct Dense {
    weight: Tensor<f32>,
    bias: Tensor<f32>,
    n_in: u32,
    n_out: u32,
}

impl Dense {
    /// `y = self(x)`
    pub fn rows(&self, gpu: &Gpu, x: In, y: Out) -> Result<()> {
        let Self { ref weight, ref bias, n_in, n_out } = *self;
        let params = LinearParams { rows: word(x.len())? / n_in, n_in, n_out };
        Ok(gpu.launch(Linear { x, weight, bias, y, params })?)
    }

    /// `y = gelu(self(x))`
    pub fn rows_gelu(&self, gpu: &Gpu, x: In, y: Out) -> Result<()> {
        let Self { ref weight, ref bias, n_in, n_out } = *self;
        let params = LinearParams { rows: word(x.len())? / n_in, n_in, n_out };
        Ok(gpu.launch(LinearGelu { x, weight, bias, y, params })?)
    }

    /// `y += self(x)`
    pub fn rows_add(&self, gpu: &Gpu, x: In, y: Out) -> Result<()> {
        let Self { ref weight, ref bias, n_in, n_out } = *self;
        let params = LinearAddParams { rows: word(x.len())? / n_in, n_in, n_out };
        Ok(gpu.launch(LinearAdd { x, weight, bias, y, params })?)
    }

    /// `self(norm(x))`
    pub fn one(&self, gpu: &Gpu, norm: &Norm, x: &Tensor<f32>) -> Result<Tensor<f32>> {
        let (Self { weight, bias, .. }, Norm { gain, shift, .. }) = (self, norm);
        Ok(gpu.call(NormMatvecCall { x, gain, shift, weight, bias, eps: EPS })?)
    }

    /// `gelu(self(norm(x)))`
    pub fn one_gelu(&self, gpu: &Gpu, norm: &Norm, x: &Tensor<f32>) -> Result<Tensor<f32>> {
        let (Self { weight, bias, .. }, Norm { gain, shift, .. }) = (self, norm);
        Ok(gpu.call(NormMatvecGeluCall { x, gain, shift, weight, bias, eps: EPS })?)
    }

    /// The query of `self(norm(x))`, whose key and value go to `cache[position]`.
    pub fn one_cached(
        &self,
        gpu: &Gpu,
        Norm { gain, shift, .. }: &Norm,
        x: &Tensor<f32>,
        cache: &mut Tensor<f32>,
        position: u32,
    ) -> Result<Tensor<f32>> {
        let n = x.len();
        let (weight, bias) = (&self.weight.reshape([3, n, n])?, &self.bias.reshape([3, n])?);
        Ok(gpu.call(NormQkvCall { x, gain, shift, weight, bias, cache, position, eps: EPS })?)
    }

    /// `y += self(x)`
    pub fn one_add(&self, gpu: &Gpu, x: &Tensor<f32>, y: &mut Tensor<f32>) -> Result<()> {
        Ok(gpu.call(MatvecAddCall { x, weight: &self.weight, bias: &self.bias, y })?)
    }
}
