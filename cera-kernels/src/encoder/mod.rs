//! A small speech encoder: from samples to one class for every eight frames.

mod layers;
mod weights;

use std::ops::Range;

use cera_runtime::{Gpu, Tensor};

use self::layers::{Layer, Rows, relu};
use self::weights::SUBSAMPLING;
pub use self::weights::{EncoderSize, EncoderWeights};
use crate::kernels::{ArgmaxRowsCall, NormalizeRowsCall, RowMomentsCall, TransposeMatrixCall};
use crate::pipeline::word;
use crate::{Error, Mel, Result, Runner};

/// What both normalisations add to a variance.
const EPS: f32 = 1e-5;

/// Log-mel, per-band normalisation over the whole clip, a stem that subsamples by eight, a
/// depthwise convolution over time, layer normalisation, a linear head and an argmax.
///
/// ```
/// use cera_kernels::{Encoder, EncoderSize, EncoderWeights, Mel, MelSettings, Runner};
///
/// let gpu = cera_runtime::Gpu::new()?;
/// let mel = Mel::new(&gpu, 16_000, MelSettings::default())?;
/// let weights = EncoderWeights::seeded(EncoderSize::small(80), 0)?;
/// let tokens = Encoder::new(&gpu, mel, &weights)?.tokens(&Runner::new(&gpu), &[0.5; 3200])?;
/// assert_eq!(tokens.len(), 21usize.div_ceil(8));
/// # Ok::<(), cera_kernels::Error>(())
/// ```
pub struct Encoder {
    mel: Mel,
    size: EncoderSize,
    conv: Layer,
    separable: [(Layer, Layer); 2],
    time: Layer,
    norm: Layer,
    head: Layer,
}

/// A stretch of the spectrogram, wide enough on both sides to give exact results for `keep`.
struct Block {
    /// `[bands][frames]`
    mel: Tensor<f32>,
    /// Output steps, counted from the block's start.
    keep: Range<usize>,
}

impl Encoder {
    /// Uploads `weights`, which must suit the number of bands of `mel`.
    pub fn new(gpu: &Gpu, mel: Mel, weights: &EncoderWeights) -> Result<Self> {
        let (size, n_mel) = (weights.size(), mel.settings().n_mel);
        if n_mel.div_ceil(SUBSAMPLING) != size.bands {
            let most = size.bands * SUBSAMPLING;
            let least = most + 1 - SUBSAMPLING;
            return Err(Error::Setting(format!(
                "n_mel is {n_mel}, and the weights are for {least} to {most} bands"
            )));
        }
        let layer = |name| Layer::upload(gpu, weights, name);
        Ok(Self {
            mel,
            size,
            conv: layer("stem.conv")?,
            separable: [
                (layer("stem.depthwise1")?, layer("stem.pointwise1")?),
                (layer("stem.depthwise2")?, layer("stem.pointwise2")?),
            ],
            time: layer("time")?,
            norm: layer("norm")?,
            head: layer("head")?,
        })
    }

    /// The best class of each step. Only these come back from the GPU.
    pub fn tokens(&self, run: &Runner, samples: &[f32]) -> Result<Vec<u32>> {
        let mut tokens = Vec::new();
        for Block { mel, keep } in self.features(run, samples)? {
            let logits = self.forward(run, &mel)?;
            let best = run.stage("argmax", |gpu| Ok(gpu.call(ArgmaxRowsCall { x: &logits })?))?;
            tokens.extend(&run.stage("download", |gpu| Ok(gpu.download(&best)?))?[keep]);
        }
        Ok(tokens)
    }

    /// The head's output, as `[steps][classes]`.
    pub fn logits(&self, run: &Runner, samples: &[f32]) -> Result<Vec<f32>> {
        let classes = self.size.classes as usize;
        let mut all = Vec::new();
        for Block { mel, keep } in self.features(run, samples)? {
            let logits = self.forward(run, &mel)?;
            let logits = run.stage("download", |gpu| Ok(gpu.download(&logits)?))?;
            all.extend(&logits[keep.start * classes..keep.end * classes]);
        }
        Ok(all)
    }

    fn forward(&self, run: &Runner, mel: &Tensor<f32>) -> Result<Rows> {
        let (channels, features) = (self.size.channels, self.size.features());
        let x = run.stage("stem", |gpu| {
            let plane = mel.reshape([&[1], mel.shape()].concat())?;
            let mut x = relu(gpu, self.conv.convolve(gpu, &plane, [3, 3], 2, 1)?)?;
            for (depthwise, pointwise) in &self.separable {
                x = depthwise.convolve(gpu, &x, [3, 3], 2, channels)?;
                x = relu(gpu, pointwise.convolve(gpu, &x, [1, 1], 1, 1)?)?;
            }
            // Each band of each channel becomes a channel of its own.
            Ok(x.reshape([features as usize, 1, x.shape()[2]])?)
        })?;
        let taps = [1, self.size.taps];
        let x = run.stage("conv1d", |gpu| self.time.convolve(gpu, &x, taps, 1, features))?;
        let x = run.stage("layernorm", |gpu| {
            let src = &x.reshape([features as usize, x.shape()[2]])?;
            self.norm.layernorm(gpu, &gpu.call(TransposeMatrixCall { src })?, EPS)
        })?;
        run.stage("head", |gpu| self.head.linear(gpu, &x))
    }

    /// The normalised spectrogram. Its blocks wait on the GPU until the last has added to the
    /// statistics.
    fn features(&self, run: &Runner, samples: &[f32]) -> Result<Vec<Block>> {
        let (stft, n_mel) = (self.mel.stft(), self.mel.settings().n_mel);
        let (n_frames, stride) = (stft.n_frames(samples.len()), SUBSAMPLING as usize);
        // The stem sees less than one step to each side, and the convolution half of its taps.
        let margin = 1 + self.size.taps as usize / 2;

        let moments = &mut run.gpu().tensor_zeros([n_mel as usize, 2])?;
        let mut blocks = Vec::new();
        for steps in run.blocks(n_frames.div_ceil(stride), self.floats_per_step()) {
            if !blocks.is_empty() {
                // Queued blocks would each hold on to their frames and spectra.
                run.gpu().wait()?;
            }
            let first = steps.start.saturating_sub(margin);
            let frames = first * stride..n_frames.min((steps.end + margin) * stride);
            let own = steps.start * stride..n_frames.min(steps.end * stride);
            let values = self.mel.project(run, &stft.analyse(run, samples, frames.clone())?)?;
            let mel = values.into_tensor([n_mel as usize, frames.len()])?;
            run.stage("normalise", |gpu| {
                let (first, count) = (word(own.start - frames.start)?, word(own.len())?);
                Ok(gpu.call(RowMomentsCall {
                    x: &mel,
                    moments,
                    first,
                    count,
                    seen: word(own.start)?,
                })?)
            })?;
            blocks.push(Block { mel, keep: steps.start - first..steps.end - first });
        }
        run.stage("normalise", |gpu| {
            for Block { mel, .. } in &mut blocks {
                gpu.call(NormalizeRowsCall { x: mel, moments, eps: EPS })?;
            }
            Ok(blocks)
        })
    }

    /// The most values that any buffer holds for one step.
    fn floats_per_step(&self) -> usize {
        let after_first_layer = self.size.features() * (SUBSAMPLING / 2).pow(2);
        (self.mel.floats_per_frame() * SUBSAMPLING as usize)
            .max(after_first_layer.max(self.size.classes) as usize)
    }
}
