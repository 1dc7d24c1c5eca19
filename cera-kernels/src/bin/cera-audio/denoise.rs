//! `cera-audio denoise`.

use std::path::PathBuf;

use anyhow::Result;
use cera_kernels::{Clip, Denoiser, Runner};

use crate::options::Source;
use crate::report;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    source: Source,
    /// The WAV file to write: one channel of 32-bit floats, with the input's rate and length.
    #[arg(value_name = "OUT")]
    output: PathBuf,
}

pub fn run(args: &Args) -> Result<()> {
    let clip = args.source.read()?;
    let gpu = report::gpu()?;
    let run = Runner::new(&gpu).timed();
    let samples = Denoiser::new(&gpu, clip.rate)?.denoise(&run, &clip.samples)?;
    report::times(&run);
    Clip { samples, rate: clip.rate }.write_wav(&args.output)?;
    report::line("wrote", args.output.display());
    Ok(())
}
