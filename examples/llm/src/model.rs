//! A Llama: one step of it is recorded, and replayed for each token.

use anyhow::{Result, ensure};
use cera_runtime::{Gpu, Sequence, Tensor};

use crate::kernels::*;
use crate::weights::{Config, HEAD, Layer, Matrix, Source, Weight, Weights};

/// The steps that are queued before their tokens are fetched, so that the GPU need not wait.
const AHEAD: usize = 8;

/// One decoder layer. No size is typed: each call takes them from its tensors, and checks them.
fn layer<W: Weight>(
    gpu: &Gpu,
    x: &Tensor<f32>,
    layer: &mut Layer<W>,
    turns: &Tensor<f32>,
    position: u32,
    eps: f32,
) -> cera_runtime::Result<Tensor<f32>> {
    let Layer { attention_gain, qkv, out, mlp_gain, gate_up, down, keys, values } = layer;

    let Matrix { w, scales } = qkv;
    let qkv = &gpu.call(ProjectCall { x, gain: attention_gain, w, scales, eps })?;
    let q = &gpu.call(RopeCall { qkv, turns, keys, values, position })?;
    let mixed = &gpu.call(AttendCall { q, keys, values, position })?;
    let x = &gpu.call(AddProductCall { onto: x, x: mixed, w: &out.w, scales: &out.scales })?;

    let Matrix { w, scales } = gate_up;
    let hidden = &gpu.call(SwigluCall { x, gain: mlp_gain, w, scales, eps })?;
    gpu.call(AddProductCall { onto: x, x: hidden, w: &down.w, scales: &down.scales })
}

pub struct Model {
    gpu: Gpu,
    /// Replaces `token` with the likeliest next one. It keeps the weights and the cache alive.
    step: Sequence,
    token: Tensor<u32>,
}

impl Model {
    /// Loads the weights as `W`, with room for `context` tokens.
    pub fn new<W: Weight>(
        gpu: &Gpu,
        config: &Config,
        source: Source<'_>,
        context: usize,
    ) -> Result<Self> {
        let longest = Attend::LONGEST as usize;
        ensure!(context <= longest, "prompt and answer have {context} tokens, and {longest} fit");
        let mut weights = Weights::<W>::load(gpu, config, source, context)?;
        let turns = gpu.tensor(&turns(config.rope_theta, context), [context, HEAD])?;
        let mut token = gpu.tensor_zeros([1])?;
        let step = gpu.record(|| {
            let logits = &logits(gpu, &mut weights, &turns, &token, 0, config.rms_norm_eps)?;
            gpu.copy(&gpu.call(PickCall { logits })?, &mut token)
        })?;
        Ok(Self { gpu: gpu.clone(), step, token })
    }

    /// Finds the fastest schedules now, which otherwise happens in the background.
    pub fn warm(&self) -> Result<()> {
        Ok(self.gpu.warm(|| self.gpu.replay(&self.step))?)
    }

    /// Continues `prompt` greedily, for `count` tokens or until `take` returns false.
    pub fn generate(
        &mut self,
        prompt: &[u32],
        count: usize,
        mut take: impl FnMut(u32) -> Result<bool>,
    ) -> Result<()> {
        ensure!(!prompt.is_empty(), "the prompt is empty");
        let (gpu, last) = (&self.gpu, prompt.len() - 1);
        let step = |position: usize| gpu.replay_with(&self.step, [("position", position)]);
        for (position, &token) in prompt.iter().enumerate() {
            gpu.write(&mut self.token, &[token])?;
            if position < last {
                step(position)?;
            }
        }
        for start in (0..count).step_by(AHEAD) {
            let picked = gpu.tensor_zeros([AHEAD.min(count - start)])?;
            for index in 0..picked.len() {
                step(last + start + index)?;
                gpu.copy(&self.token, &mut picked.view(index..=index)?)?;
                gpu.flush()?;
            }
            for token in gpu.download(&picked)? {
                if !take(token)? {
                    return Ok(());
                }
            }
        }
        Ok(())
    }
}

/// The score of each token that might follow `token`.
pub fn logits<W: Weight>(
    gpu: &Gpu,
    weights: &mut Weights<W>,
    turns: &Tensor<f32>,
    token: &Tensor<u32>,
    position: u32,
    eps: f32,
) -> cera_runtime::Result<Tensor<f32>> {
    let Weights { embedding: Matrix { w, scales }, layers, gain } = weights;
    let mut x = gpu.call(EmbedCall { token, w, scales })?;
    for weights in layers {
        x = layer(gpu, &x, weights, turns, position, eps)?;
    }
    gpu.call(ProjectCall { x: &x, gain, w, scales, eps })
}

/// The cosines and then the sines of each position's angles. A GPU's own are coarse for large ones.
pub fn turns(theta: f64, context: usize) -> Vec<f32> {
    let row = |position: usize| {
        let angle = move |pair| position as f64 / theta.powf(2.0 * pair as f64 / HEAD as f64);
        let angles = (0..HEAD / 2).map(angle);
        angles.clone().map(f64::cos).chain(angles.map(f64::sin))
    };
    (0..context).flat_map(row).map(|value| value as f32).collect()
}
