//! The options that several commands share.

use std::path::PathBuf;

use anyhow::Result;
use cera_audio::{AudioReader, Clip};
use cera_kernels::{Framing, Mel, MelSettings};
use cera_runtime::Gpu;

use crate::report;

#[derive(clap::Args)]
pub struct Source {
    /// A WAV, FLAC, MP3 or Ogg Vorbis file. Its channels are averaged.
    #[arg(value_name = "IN")]
    pub input: PathBuf,
    /// Resamples to this rate first. By default the file's own rate is kept.
    #[arg(long, value_name = "HZ")]
    rate: Option<u32>,
}

impl Source {
    pub fn open(&self) -> Result<AudioReader> {
        let reader = AudioReader::open(&self.input)?;
        let rate = self.rate.unwrap_or(reader.rate());
        Ok(reader.resampled(rate)?)
    }

    pub fn read(&self) -> Result<Clip> {
        let clip = self.open()?.into_clip()?;
        self.report(clip.samples.len(), clip.rate);
        Ok(clip)
    }

    /// Says what was read.
    pub fn report(&self, samples: usize, rate: u32) {
        let (path, seconds) = (self.input.display(), samples as f64 / f64::from(rate));
        report::line("input", format!("{path}: {samples} samples at {rate} Hz, {seconds:.2} s"));
    }
}

#[derive(clap::Args)]
pub struct FrameOptions {
    /// Samples in a frame.
    #[arg(long, value_name = "N", default_value_t = Framing::default().n_fft)]
    n_fft: u32,
    /// Samples from one frame to the next.
    #[arg(long, value_name = "N", default_value_t = Framing::default().hop)]
    hop: u32,
}

impl FrameOptions {
    pub fn framing(&self) -> Framing {
        Framing { n_fft: self.n_fft, hop: self.hop }
    }
}

#[derive(clap::Args)]
pub struct MelOptions {
    #[command(flatten)]
    frames: FrameOptions,
    /// Mel bands.
    #[arg(long, value_name = "N", default_value_t = MelSettings::default().n_mel)]
    n_mel: u32,
}

impl MelOptions {
    pub fn build(&self, gpu: &Gpu, rate: u32) -> Result<Mel> {
        let (framing, n_mel) = (self.frames.framing(), self.n_mel);
        let settings = MelSettings { framing, n_mel, ..MelSettings::default() };
        let mel = Mel::new(gpu, rate, settings)?;
        let (Framing { n_fft, hop }, eps) = (framing, settings.eps);
        report::line(
            "settings",
            format!("n_fft {n_fft}, hop {hop}, n_mel {n_mel}, ln(x + {eps:e})"),
        );
        if mel.empty_bands() > 0 {
            eprintln!(
                "warning: {} of the {n_mel} bands cover no bin; raise --n-fft or lower --n-mel",
                mel.empty_bands()
            );
        }
        Ok(mel)
    }
}
