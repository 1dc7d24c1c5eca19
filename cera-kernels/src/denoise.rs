//! Spectral gating: turns down the parts of a spectrum that steady noise dominates.

use cera_runtime::{Gpu, Tensor};

use crate::filter::{Blocking, joined};
use crate::kernels::*;
use crate::pipeline::pieces_of;
use crate::{Framing, Result, Runner, Spectrum, Stft};

/// The frame lengths to choose from, which all have a fast FFT.
const FRAMES: [u32; 8] = [128, 256, 384, 512, 768, 1024, 1536, 2048];
/// The frames that cover each sample.
const OVERLAP: u32 = 4;
/// Long enough to resolve a voice's harmonics, and shorter than a syllable.
const FRAME_SECONDS: f64 = 0.07;
/// A frame that stands no higher than this above the noise counts as a pause.
const PAUSE_LEVEL: f32 = 1.1;
/// How often the pauses are found again from the last estimate of the noise.
const ROUNDS: usize = 12;
/// If fewer frames than this are left, they are weak speech, and the clip has no steady noise.
const FEWEST_PAUSES: u32 = 6;
/// Nor may fewer than one in this many be left: among many frames, some are alike by chance.
const RAREST_PAUSES: u32 = 80;
/// Each block gets its own estimate of the noise, so their length is part of the result and is not
/// the runner's to set: 33 s at 16 kHz. A short rest, which may have no pause, joins the last one.
/// The gate looks two frames to each side.
const BLOCKING: Blocking = Blocking { frames: 2048, slack: 1024, context: 2 };
/// The noise is overstated by this factor, since its power scatters around its mean.
const STRENGTH: f32 = 1.6;
/// The lowest gain: -26 dB.
const LEAST_GAIN: f32 = 0.05;

/// Removes steady noise from speech. It learns the noise from the clip's own pauses.
///
/// ```
/// use cera_kernels::{Denoiser, Runner};
///
/// let gpu = cera_runtime::Gpu::new()?;
/// let hiss: Vec<f32> = (0..8000).map(|i| 0.1 * (i as f64).powi(3).sin() as f32).collect();
/// let rest = Denoiser::new(&gpu, 8000)?.denoise(&Runner::new(&gpu), &hiss)?;
/// let energy = |samples: &[f32]| samples.iter().map(|x| x * x).sum::<f32>();
/// assert!(energy(&rest) < energy(&hiss) / 10.0);
/// # Ok::<(), cera_kernels::Error>(())
/// ```
pub struct Denoiser {
    stft: Stft,
}

impl Denoiser {
    /// A denoiser for audio of `rate` samples a second.
    pub fn new(gpu: &Gpu, rate: u32) -> Result<Self> {
        let fits = |n_fft: &u32| f64::from(*n_fft) <= FRAME_SECONDS * f64::from(rate);
        let n_fft = FRAMES.into_iter().rfind(fits).unwrap_or(FRAMES[0]);
        Ok(Self { stft: Stft::new(gpu, Framing { n_fft, hop: n_fft / OVERLAP })? })
    }

    /// The signal with less noise. It has the same length and alignment.
    pub fn denoise(&self, run: &Runner, samples: &[f32]) -> Result<Vec<f32>> {
        joined(self.pieces(run, pieces_of(samples))?, samples.len())
    }

    /// Denoises a signal as it is read, in memory that does not grow with its length. Joined, the
    /// pieces are what [`denoise`](Self::denoise) gives. The iterator ends after an error.
    ///
    /// `read(n)` gives the next `n` samples, at the denoiser's rate, or fewer at the end.
    pub fn pieces<'a>(
        &'a self,
        run: &'a Runner,
        read: impl FnMut(usize) -> Result<Vec<f32>>,
    ) -> Result<impl Iterator<Item = Result<Vec<f32>>>> {
        let n_bins = self.stft.framing().n_bins();
        self.stft.filter_blocks(run, BLOCKING, read, move |spectrum: &mut Spectrum| {
            let (power, n_frames) = (self.stft.power(run, spectrum)?, spectrum.n_frames);
            let power = &power.into_tensor([n_frames as usize, n_bins as usize])?;
            let noise = &run.stage("noise floor", |gpu| estimate(gpu, power, n_frames))?;
            run.stage("gate", |gpu| {
                let params =
                    SpectralGateParams { n_frames, n_bins, strength: STRENGTH, least: LEAST_GAIN };
                let spectrum = &mut spectrum.values;
                Ok(gpu.launch(SpectralGate { power, noise, spectrum, params })?)
            })
        })
    }
}

/// Starts from the mean of every frame that is not digital silence, and then leaves out the frames
/// that stand above the mean of the rest, until only pauses remain.
fn estimate(gpu: &Gpu, power: &Tensor<f32>, n_frames: u32) -> Result<Tensor<f32>> {
    let mut noise = gpu.upload(&vec![1.0; power.shape()[1]])?.into();
    let fewest = FEWEST_PAUSES.max(n_frames.div_ceil(RAREST_PAUSES));
    for limit in [f32::MAX].into_iter().chain([PAUSE_LEVEL; ROUNDS]) {
        let level = &gpu.call(FrameLevelCall { power, noise: &noise })?;
        noise = gpu.call(NoiseFloorCall { power, level, reach: OVERLAP, fewest, limit })?;
    }
    Ok(noise)
}
