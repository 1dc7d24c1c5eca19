//! `cera-audio denoise`.

use std::path::PathBuf;

use anyhow::Result;
use cera_audio::write_wav;
use cera_kernels::{Denoiser, Runner};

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
    let mut audio = args.source.open()?;
    let gpu = report::gpu()?;
    let run = Runner::new(&gpu).timed();
    let rate = audio.rate();
    let samples = write_wav(
        &args.output,
        rate,
        Denoiser::new(&gpu, rate)?.pieces(&run, |count| audio.read(count))?,
    )?;
    args.source.report(samples, rate);
    report::times(&run);
    report::line("wrote", args.output.display());
    Ok(())
}
