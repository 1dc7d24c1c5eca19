//! `cera-audio encode`.

use std::path::PathBuf;

use anyhow::Result;
use cera_kernels::{Encoder, EncoderSize, EncoderWeights, Runner};

use crate::options::{MelOptions, Source};
use crate::report;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    source: Source,
    /// Reads the weights from this safetensors file.
    #[arg(long, value_name = "FILE", conflicts_with = "seed")]
    weights: Option<PathBuf>,
    /// Without --weights, makes random weights from this seed.
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    mel: MelOptions,
}

pub fn run(args: &Args) -> Result<()> {
    let clip = args.source.read()?;
    let gpu = report::gpu()?;
    let mel = args.mel.build(&gpu, clip.rate)?;
    let weights = match &args.weights {
        Some(path) => EncoderWeights::read(path)?,
        None => EncoderWeights::seeded(EncoderSize::small(mel.settings().n_mel), args.seed)?,
    };
    report::line("weights", &weights);

    let run = Runner::new(&gpu).timed();
    let tokens = Encoder::new(&gpu, mel, &weights)?.tokens(&run, &clip.samples)?;
    report::times(&run);
    report::line("steps", tokens.len());
    report::line("tokens", tokens.iter().map(u32::to_string).collect::<Vec<_>>().join(" "));
    Ok(())
}
