//! `cera-audio denoise`.

use std::path::PathBuf;

use anyhow::Result;
use cera_kernels::{Denoiser, Runner, write_wav};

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
    let audio = args.source.open()?;
    let gpu = report::gpu()?;
    let run = Runner::new(&gpu).timed();
    let rate = audio.rate();
    let samples = write_wav(&args.output, rate, Denoiser::new(&gpu, rate)?.pieces(&run, audio)?)?;
    args.source.report(samples, rate);
    report::times(&run);
    report::line("wrote", args.output.display());
    Ok(())
}
