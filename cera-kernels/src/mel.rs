//! The log-mel spectrogram.

use cera_runtime::{Buffer, Gpu};

use crate::kernels::{MelProject, MelProjectParams};
use crate::pipeline::check_range;
use crate::{Error, Framing, Result, Runner, Spectrogram, Spectrum, Stft, tables};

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
///
/// ```
/// use cera_kernels::{Mel, MelSettings, Runner};
///
/// let gpu = cera_runtime::Gpu::new()?;
/// let mel = Mel::new(&gpu, 16_000, MelSettings { n_mel: 40, ..Default::default() })?;
/// let silence = mel.spectrogram(&Runner::new(&gpu), &[0.0; 1600])?;
/// assert_eq!((silence.n_mel(), silence.n_frames()), (40, 11));
/// assert!(silence.values().iter().all(|value| (value - 1e-10f32.ln()).abs() < 1e-3));
/// # Ok::<(), cera_kernels::Error>(())
/// ```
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
            gpu.launch(MelProject {
                power: &power,
                filters: &self.filters,
                mel: &mut mel,
                params,
            })?;
            Ok(mel)
        })
    }

    /// The spectrogram of a whole signal.
    #[cfg(not(target_family = "wasm"))]
    pub fn spectrogram(&self, run: &Runner, samples: &[f32]) -> Result<Spectrogram> {
        let mut whole = Spectrogram::blank(self.settings.n_mel, self.stft.n_frames(samples.len()));
        for block in run.blocks(whole.n_frames(), self.floats_per_frame()) {
            let mel = self.project(run, &self.stft.analyse(run, samples, block.clone())?)?;
            whole.fill(block, &run.stage("download", |gpu| Ok(gpu.download(&mel)?))?);
        }
        Ok(whole)
    }

    /// The spectrogram of a whole signal, without blocking.
    ///
    /// ```
    /// # use cera_kernels::{Mel, MelSettings, Runner};
    /// # pollster::block_on(async {
    /// let gpu = cera_runtime::Gpu::new_async().await?;
    /// let (mel, run) = (Mel::new(&gpu, 16_000, MelSettings::default())?, Runner::new(&gpu));
    /// let spectrogram = mel.spectrogram_async(&run, &[0.5; 1600]).await?;
    /// assert_eq!(spectrogram.n_frames(), 11);
    /// # assert_eq!(spectrogram, mel.spectrogram(&run, &[0.5; 1600])?);
    /// # Ok::<(), cera_kernels::Error>(()) }).unwrap();
    /// ```
    pub async fn spectrogram_async(
        &self,
        run: &Runner<'_>,
        samples: &[f32],
    ) -> Result<Spectrogram> {
        let mut whole = Spectrogram::blank(self.settings.n_mel, self.stft.n_frames(samples.len()));
        for block in run.blocks(whole.n_frames(), self.floats_per_frame()) {
            let mel = self.project(run, &self.stft.analyse(run, samples, block.clone())?)?;
            whole.fill(block, &run.gpu().download_async(&mel).await?);
        }
        Ok(whole)
    }

    /// The most values that any buffer of these stages holds for one frame.
    pub(crate) fn floats_per_frame(&self) -> usize {
        self.stft.floats_per_frame().max(self.settings.n_mel as usize)
    }
}
