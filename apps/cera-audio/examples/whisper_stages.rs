//! Runs Whisper's encoder and decoder apart, for `scripts/whisper_reference.py`.
//!
//! For each clip of at most 30 s it writes the encoder's output beside the clip, as raw `f32`, and
//! prints a line of JSON with the tokens, each stage's median time and the peak of GPU memory.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use cera_audio::AudioReader;
use cera_audio::whisper::{RATE, Whisper};
use cera_kernels::Runner;
use cera_runtime::{Gpu, bytemuck};
use clap::Parser;

#[derive(Parser)]
struct Args {
    /// The model's folder.
    model: PathBuf,
    clips: Vec<PathBuf>,
    /// How often to run each clip.
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..))]
    repeat: u16,
}

fn main() -> Result<()> {
    let args = Args::parse();
    let gpu = Gpu::new()?;
    eprintln!("adapter: {}", gpu.adapter_info().name);
    let whisper = Whisper::load(&gpu, &args.model)?;
    for clip in &args.clips {
        let samples = AudioReader::open(clip)?.resampled(RATE)?.into_clip()?.samples;
        let mut times = BTreeMap::<_, Vec<_>>::new();
        let mut tokens = Vec::new();
        let mut language = String::new();
        for round in 0..args.repeat {
            let run = Runner::new(&gpu).timed();
            let encoded = whisper.encode(&run, &samples)?;
            if round == 0 {
                let values = gpu.download(&encoded)?;
                std::fs::write(clip.with_extension("f32"), bytemuck::cast_slice(&values))?;
            }
            let decoded = whisper.decode(&run, encoded, None)?;
            // Later rounds then run on the pipelines that were specialised for this one.
            gpu.settle();
            (tokens, language) = (decoded.tokens, decoded.language);
            for (stage, time) in run.times() {
                times.entry(stage).or_default().push(time.as_micros());
            }
        }
        let medians = times.into_iter().map(|(stage, mut times)| {
            times.sort_unstable();
            (stage, times[times.len() / 2])
        });
        let (micros, peak) = (BTreeMap::from_iter(medians), gpu.memory().peak);
        println!(
            "{}",
            serde_json::json!({ "language": language, "tokens": tokens, "micros": micros, "peak_bytes": peak })
        );
    }
    Ok(())
}
