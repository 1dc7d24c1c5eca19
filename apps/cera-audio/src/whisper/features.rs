//! The encoder's input: the log-mel spectrogram of one window, made within the workspace.

use cera_kernels::kernels::*;
use cera_kernels::ops::{self, Argmax};
use cera_kernels::pipeline::word;
use cera_kernels::{Runner, tables};
use cera_runtime::{Buffer, Gpu};

use super::RATE;
use super::config::Config;
use super::workspace::Workspace;
use crate::{Error, Result};

const N_FFT: u32 = 400;
const N_BINS: u32 = N_FFT / 2 + 1;
const HOP: u32 = 160;
/// Whisper raises quiet bands to a floor, so this only has to keep the logarithm finite.
const EPS: f32 = 1e-30;

pub(super) struct Features {
    window: Buffer<f32>,
    twiddles: Buffer<f32>,
    filters: Buffer<f32>,
    n_mel: u32,
    n_frames: u32,
}

impl Features {
    pub fn new(gpu: &Gpu, config: &Config) -> Result<Self> {
        Ok(Self {
            window: gpu.upload(&tables::hann(N_FFT))?,
            twiddles: gpu.upload(&tables::twiddles(N_FFT))?,
            filters: gpu.upload(&tables::mel_filters(RATE, N_FFT, config.num_mel_bins))?,
            n_mel: config.num_mel_bins,
            n_frames: 2 * config.max_source_positions,
        })
    }

    /// The samples in a whole window.
    pub fn window_len(&self) -> usize {
        self.floats(HOP)
    }

    /// The floats that it needs in each of the workspace's pair.
    pub fn needs(&self) -> [usize; 2] {
        [2 * N_BINS, N_FFT].map(|columns| self.floats(columns.max(self.n_mel)))
    }

    fn floats(&self, columns: u32) -> usize {
        self.n_frames as usize * columns as usize
    }

    /// Leaves the features of `samples` and the silence after them in the second of the
    /// workspace's pair, as `[n_frames][n_mel]`.
    pub fn forward(&self, run: &Runner, samples: &[f32], room: &mut Workspace) -> Result<()> {
        let Self { ref window, ref twiddles, ref filters, n_mel, n_frames } = *self;
        let (has, most) = (samples.len(), self.window_len());
        if has > most {
            return Err(Error::Setting(format!(
                "a window has {has} samples, and the model takes {most}"
            )));
        }
        // Each stage reads one buffer and writes the other.
        let (first, second) = room.pair();

        let padded = &mut first.slice_mut(..most)?;
        run.stage("upload", |gpu| {
            gpu.clear(padded)?;
            Ok(gpu.write(&mut padded.slice_mut(..has)?, samples)?)
        })?;

        let frames = &mut second.slice_mut(..self.floats(N_FFT))?;
        run.stage("frames", |gpu| {
            let n_samples = word(most)?;
            let params =
                FrameWindowParams { n_samples, n_frames, n_fft: N_FFT, hop: HOP, origin: 0 };
            Ok(gpu.launch(FrameWindow { samples: padded, window, frames, params })?)
        })?;

        let spectrum = &mut first.slice_mut(..self.floats(2 * N_BINS))?;
        run.stage("spectrum", |gpu| {
            let params = FftForwardParams { n_frames, n_fft: N_FFT };
            Ok(gpu.launch(FftForward { frames, twiddles, spectrum, params })?)
        })?;

        let power = &mut second.slice_mut(..self.floats(N_BINS))?;
        run.stage("power", |gpu| {
            let params = PowerSpectrumParams { n_frames, n_bins: N_BINS };
            Ok(gpu.launch(PowerSpectrum { spectrum, power, params })?)
        })?;

        let mel = &mut first.slice_mut(..self.floats(n_mel))?;
        run.stage("log-mel", |gpu| {
            let params = MelProjectParams { n_mel, n_frames, n_bins: N_BINS, eps: EPS };
            Ok(gpu.launch(MelProject { power, filters, mel, params })?)
        })?;

        let features = &mut second.slice_mut(..self.floats(n_mel))?;
        run.stage("features", |gpu| {
            let loudest = &mut gpu.scratch(1)?;
            let params = ArgmaxF32Params { n: n_mel * n_frames };
            let scratch = &mut gpu.scratch(Argmax::SCRATCH_LEN)?;
            ops::launch(gpu, Argmax { x: mel, out: loudest, scratch, params })?;
            let params = WhisperFeaturesParams { n_mel, n_frames };
            Ok(gpu.launch(WhisperFeatures { mel, loudest, features, params })?)
        })
    }
}
