//! The log-mel spectrogram.

use cera_runtime::{Buffer, Gpu};

use crate::error::check_range;
use crate::kernels::{MelProject, MelProjectParams};
use crate::{Error, Framing, Result, Runner, Spectrogram, Spectrum, Stft, ops, tables};

/// The settings of a log-mel spectrogram.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MelSettings {
    /// The frame length and hop.
    pub framing: Framing,
    /// The number of bands, from 1 to 1024.
    pub n_mel: u32,
    /// What is added to a band's power before its logarithm is taken.
    pub eps: f32,
}

impl Default for MelSettings {
    /// The default framing, 80 bands, and a floor of 1e-10.
    fn default() -> Self {
        Self { framing: Framing::default(), n_mel: 80, eps: 1e-10 }
    }
}

/// Computes `ln(x + eps)` of what `librosa.feature.melspectrogram` gives with `pad_mode="reflect"`.
pub struct Mel {
    stft: Stft,
    settings: MelSettings,
    filters: Buffer<f32>,
    empty_bands: usize,
}

impl Mel {
    /// Builds the filterbank for audio of `rate` samples a second, and uploads it.
    pub fn new(gpu: &Gpu, rate: u32, settings: MelSettings) -> Result<Self> {
        let MelSettings { framing, n_mel, eps } = settings;
        check_range("the sample rate", rate, 1..=u32::MAX)?;
        check_range("n_mel", n_mel, 1..=1024)?;
        if !(eps.is_normal() && eps > 0.0) {
            return Err(Error::Setting(format!("eps is {eps:e}, and must be a positive number")));
        }
        let stft = Stft::new(gpu, framing)?;
        let filters = tables::mel_filters(rate, framing.n_fft, n_mel);
        let bands = filters.chunks(framing.n_bins() as usize);
        let empty_bands = bands.filter(|band| band.iter().all(|&weight| weight == 0.0)).count();
        Ok(Self { stft, settings, filters: gpu.upload(&filters)?, empty_bands })
    }

    /// The settings that it was built with.
    pub fn settings(&self) -> MelSettings {
        self.settings
    }

    /// The transform that comes before the filterbank.
    pub fn stft(&self) -> &Stft {
        &self.stft
    }

    /// How many bands are so narrow that they fall between two bins, and so always read as silent.
    pub fn empty_bands(&self) -> usize {
        self.empty_bands
    }

    /// The log-mel values of `spectrum`, as `[n_mel][n_frames]`.
    pub fn project(&self, run: &Runner, spectrum: &Spectrum) -> Result<Buffer<f32>> {
        let power = self.stft.power(run, spectrum)?;
        run.stage("log-mel", |gpu| {
            let MelSettings { framing, n_mel, eps } = self.settings;
            let (n_frames, n_bins) = (spectrum.n_frames, framing.n_bins());
            let params = MelProjectParams { n_mel, n_frames, n_bins, eps };
            let mut mel = gpu.zeros(params.mel_len()?)?;
            ops::launch(
                gpu,
                MelProject { power: &power, filters: &self.filters, mel: &mut mel, params },
            )?;
            Ok(mel)
        })
    }

    /// The spectrogram of a whole signal.
    pub fn spectrogram(&self, run: &Runner, samples: &[f32]) -> Result<Spectrogram> {
        let (n_mel, n_frames) = (self.settings.n_mel as usize, self.stft.n_frames(samples.len()));
        let mut values = vec![0.0; n_mel * n_frames];
        for block in run.blocks(n_frames, self.floats_per_frame()) {
            let mel = self.project(run, &self.stft.analyse(run, samples, block.clone())?)?;
            let mel = run.stage("download", |gpu| Ok(gpu.download(&mel)?))?;
            for (band, part) in values.chunks_mut(n_frames).zip(mel.chunks(block.len())) {
                band[block.clone()].copy_from_slice(part);
            }
        }
        Ok(Spectrogram { n_mel, values })
    }

    /// The most values that any buffer of these stages holds for one frame.
    pub(crate) fn floats_per_frame(&self) -> usize {
        self.stft.floats_per_frame().max(self.settings.n_mel as usize)
    }
}
