//! `cera-audio mel`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use cera_kernels::Runner;

use crate::options::{MelOptions, Source};
use crate::report;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    source: Source,
    /// Writes the values to this NumPy file, as float32 of shape (n_mel, n_frames).
    #[arg(long, value_name = "FILE")]
    npy: Option<PathBuf>,
    /// Writes a picture to this PNG file.
    #[arg(long, value_name = "FILE")]
    png: Option<PathBuf>,
    #[command(flatten)]
    mel: MelOptions,
}

pub fn run(args: &Args) -> Result<()> {
    let input = args.source.input.canonicalize().ok();
    for output in args.npy.iter().chain(&args.png) {
        let is_input = input.is_some() && output.canonicalize().ok() == input;
        ensure!(!is_input, "{} is the input, and would be overwritten", output.display());
    }
    ensure!(args.npy.is_none() || args.npy != args.png, "--npy and --png name the same file");

    let clip = args.source.read()?;
    let gpu = report::gpu()?;
    let run = Runner::new(&gpu).timed();
    let spectrogram = args.mel.build(&gpu, clip.rate)?.spectrogram(&run, &clip.samples)?;
    report::times(&run);
    report::line("shape", format!("[{}][{}]", spectrogram.n_mel(), spectrogram.n_frames()));
    if let Some(path) = &args.npy {
        spectrogram.write_npy(path)?;
        report::line("wrote", path.display());
    }
    if let Some(path) = &args.png {
        spectrogram.write_png(path)?;
        report::line("wrote", path.display());
    }
    Ok(())
}
