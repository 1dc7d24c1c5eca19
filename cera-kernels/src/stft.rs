//! The short-time Fourier transform, and synthesis from it.

use std::ops::Range;

use cera_runtime::{Buffer, Gpu, Input};

use crate::kernels::*;
use crate::pipeline::check_range;
use crate::pipeline::word;
use crate::{Result, Runner, tables};

/// The longest frame whose FFT fits in the 16 KiB of workgroup memory that every device has.
const LONGEST_FFT: u32 = 2048;

/// How a signal is cut into frames.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Framing {
    /// Samples in a frame, from 2 to 65,536. Even lengths up to 2048 use the FFT.
    pub n_fft: u32,
    /// Samples from one frame to the next.
    pub hop: u32,
}

impl Default for Framing {
    /// Frames of 32 ms every 10 ms, at 16 kHz.
    fn default() -> Self {
        Self { n_fft: 512, hop: 160 }
    }
}

impl Framing {
    /// Bins in a frame's spectrum.
    pub fn n_bins(&self) -> u32 {
        self.n_fft / 2 + 1
    }

    fn fits_fft(&self) -> bool {
        self.n_fft.is_multiple_of(2) && self.n_fft <= LONGEST_FFT
    }
}

/// The spectra of consecutive frames, on the GPU.
pub struct Spectrum {
    /// `[n_frames][n_bins][2]`: unscaled (real, imaginary) pairs.
    pub values: Buffer<f32>,
    /// The number of frames.
    pub n_frames: u32,
}

/// An STFT with a periodic Hann window. Frame `f` is centred on sample `f * hop`, and the signal is
/// mirrored beyond its ends.
///
/// ```
/// use cera_kernels::{Framing, Runner, Stft};
///
/// let gpu = cera_runtime::Gpu::new()?;
/// let stft = Stft::new(&gpu, Framing { n_fft: 64, hop: 16 })?;
/// let signal: Vec<f32> = (0..200).map(|i| (i as f32 * 0.3).sin()).collect();
/// let again = stft.roundtrip(&Runner::new(&gpu), &signal)?;
/// assert!(signal.iter().zip(&again).all(|(a, b)| (a - b).abs() < 1e-4));
/// # Ok::<(), cera_kernels::Error>(())
/// ```
pub struct Stft {
    framing: Framing,
    window: Buffer<f32>,
    twiddles: Buffer<f32>,
}

impl Stft {
    /// Builds the window and the twiddle table, and uploads them.
    pub fn new(gpu: &Gpu, framing: Framing) -> Result<Self> {
        check_range("n_fft", framing.n_fft, 2..=65_536)?;
        check_range("hop", framing.hop, 1..=1 << 20)?;
        let window = gpu.upload(&tables::hann(framing.n_fft))?;
        let twiddles = gpu.upload(&tables::twiddles(framing.n_fft))?;
        Ok(Self { framing, window, twiddles })
    }

    /// The frame length and hop.
    pub fn framing(&self) -> Framing {
        self.framing
    }

    /// How many frames librosa cuts from `n_samples`. An empty signal counts as one silent sample.
    pub fn n_frames(&self, n_samples: usize) -> usize {
        let Framing { n_fft, hop } = self.framing;
        1 + (n_samples.max(1) - n_fft as usize % 2) / hop as usize
    }

    /// Uploads the part of `samples` that `frames` cover, and transforms those frames.
    pub fn analyse(&self, run: &Runner, samples: &[f32], frames: Range<usize>) -> Result<Spectrum> {
        let samples = if samples.is_empty() { &[0.0] } else { samples };
        let (n_fft, hop) = (self.framing.n_fft as usize, self.framing.hop as usize);
        // The margins hold every sample that mirroring at the signal's own ends can reach, and keep
        // the frames clear of the part's other ends.
        let (centre, last) = (frames.start * hop, frames.end.saturating_sub(1) * hop);
        let mirrored = (2 * (samples.len() - 1)).saturating_sub(last);
        let start = centre.min(mirrored).saturating_sub(n_fft);
        let end = samples.len().min(last + n_fft + 1);
        let part = run.stage("upload", |gpu| Ok(gpu.upload(&samples[start..end])?))?;
        self.forward(run, &part, word(centre - start)?, word(frames.len())?)
    }

    /// Transforms `n_frames` frames of a signal, of which the first is centred on sample `origin`.
    pub fn forward(
        &self,
        run: &Runner,
        samples: &dyn Input<f32>,
        origin: u32,
        n_frames: u32,
    ) -> Result<Spectrum> {
        let Framing { n_fft, hop } = self.framing;
        let frames = run.stage("frames", |gpu| {
            let n_samples = word(samples.len())?;
            let params = FrameWindowParams { n_samples, n_frames, n_fft, hop, origin };
            let mut frames = gpu.zeros(params.frames_len()?)?;
            gpu.launch(FrameWindow { samples, window: &self.window, frames: &mut frames, params })?;
            Ok(frames)
        })?;
        run.stage("spectrum", |gpu| {
            let params = DftForwardParams { n_frames, n_fft };
            let mut values = gpu.zeros(params.spectrum_len()?)?;
            let (frames, twiddles, spectrum) = (&frames, &self.twiddles, &mut values);
            if self.framing.fits_fft() {
                let params = FftForwardParams { n_frames, n_fft };
                gpu.launch(FftForward { frames, twiddles, spectrum, params })?;
            } else {
                gpu.launch(DftForward { frames, twiddles, spectrum, params })?;
            }
            Ok(Spectrum { values, n_frames })
        })
    }

    /// The squared magnitudes, as `[n_frames][n_bins]`.
    pub fn power(&self, run: &Runner, spectrum: &Spectrum) -> Result<Buffer<f32>> {
        run.stage("power", |gpu| {
            let n_bins = self.framing.n_bins();
            let params = PowerSpectrumParams { n_frames: spectrum.n_frames, n_bins };
            let mut power = gpu.zeros(params.power_len()?)?;
            gpu.launch(PowerSpectrum { spectrum: &spectrum.values, power: &mut power, params })?;
            Ok(power)
        })
    }

    /// Turns spectra back into `n_frames * hop` samples. They start where the first frame does,
    /// `n_fft / 2` before its centre.
    pub fn inverse(&self, run: &Runner, spectrum: &Spectrum) -> Result<Buffer<f32>> {
        let (Framing { n_fft, hop }, n_frames) = (self.framing, spectrum.n_frames);
        let time_domain = run.stage("inverse", |gpu| {
            let params = DftInverseParams { n_frames, n_fft };
            let mut time_domain = gpu.zeros(params.frames_len()?)?;
            let (spectrum, twiddles, frames) = (&spectrum.values, &self.twiddles, &mut time_domain);
            if self.framing.fits_fft() {
                let params = FftInverseParams { n_frames, n_fft };
                gpu.launch(FftInverse { spectrum, twiddles, frames, params })?;
            } else {
                gpu.launch(DftInverse { spectrum, twiddles, frames, params })?;
            }
            Ok(time_domain)
        })?;
        run.stage("overlap-add", |gpu| {
            let params = OverlapAddParams { n_frames, n_fft, hop };
            let mut out = gpu.zeros(params.out_len()?)?;
            let (time_domain, hann) = (&time_domain, &self.window);
            gpu.launch(OverlapAdd { time_domain, hann, out: &mut out, params })?;
            Ok(out)
        })
    }

    /// The most values that any buffer of these stages holds for one frame.
    pub(crate) fn floats_per_frame(&self) -> usize {
        (2 * self.framing.n_bins()).max(self.framing.hop) as usize
    }
}
