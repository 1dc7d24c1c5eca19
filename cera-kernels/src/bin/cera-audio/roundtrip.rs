//! `cera-audio roundtrip`.

use std::path::PathBuf;

use anyhow::Result;
use cera_kernels::{Clip, Runner, Stft};

use crate::options::{FrameOptions, Source};
use crate::report;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    source: Source,
    /// The WAV file to write: one channel of 32-bit floats, with the input's rate and length.
    #[arg(value_name = "OUT")]
    output: PathBuf,
    #[command(flatten)]
    frames: FrameOptions,
}

pub fn run(args: &Args) -> Result<()> {
    let clip = args.source.read()?;
    let gpu = report::gpu()?;
    let run = Runner::new(&gpu).timed();
    let samples = Stft::new(&gpu, args.frames.framing())?.roundtrip(&run, &clip.samples)?;
    report::times(&run);

    let square = |value: f32| f64::from(value).powi(2);
    let signal: f64 = clip.samples.iter().copied().map(square).sum();
    let noise: f64 = clip.samples.iter().zip(&samples).map(|(a, b)| square(a - b)).sum();
    if noise == 0.0 {
        report::line("SNR", "exact");
    } else {
        report::line("SNR", format!("{:.1} dB", 10.0 * (signal / noise).log10()));
    }
    Clip { samples, rate: clip.rate }.write_wav(&args.output)?;
    report::line("wrote", args.output.display());
    Ok(())
}
