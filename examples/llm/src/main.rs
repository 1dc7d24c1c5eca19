//! Answers a question with SmolLM2, on seven plain kernels. `model.rs` is the place to start.

mod kernels;
mod model;
#[cfg(test)]
mod tests;
mod tokenizer;
mod weights;

use std::io::{Write, stdout};
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use cera_audio::whisper::{Checkpoint, Hub};
use cera_runtime::{Gpu, f16};
use clap::{Parser, ValueEnum};
use serde_json::Value;

use crate::model::Model;
use crate::tokenizer::Tokenizer;
use crate::weights::{Config, Source, seeded};

const MODEL: &str = "HuggingFaceTB/SmolLM2-135M-Instruct";

/// Answers a question with a small language model.
#[derive(Parser)]
struct Args {
    /// What to ask.
    #[arg(required_unless_present = "bench")]
    question: Option<String>,
    /// A folder, or an id on the Hugging Face hub.
    #[arg(long, default_value = MODEL)]
    model: String,
    /// What the matrices are stored as.
    #[arg(long, default_value = "q8")]
    weights: Precision,
    /// The most tokens to generate.
    #[arg(long, default_value_t = 128, value_parser = clap::value_parser!(u16).range(1..))]
    tokens: u16,
    /// Prints tokens a second for the default model's sizes, on seeded weights.
    #[arg(long, conflicts_with_all = ["question", "model"])]
    bench: bool,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Precision {
    F32,
    F16,
    Q8,
}

impl Precision {
    fn model(self, gpu: &Gpu, config: &Config, from: Source<'_>, context: usize) -> Result<Model> {
        match self {
            Self::F32 => Model::new::<f32>(gpu, config, from, context),
            Self::F16 => Model::new::<f16>(gpu, config, from, context),
            Self::Q8 => Model::new::<u32>(gpu, config, from, context),
        }
    }
}

fn main() -> Result<()> {
    let args = Args::parse();
    let (gpu, count) = (Gpu::new()?, usize::from(args.tokens));
    let Some(question) = &args.question else { return bench(&gpu, args.weights, count) };

    let folder = fetch(&args.model)?;
    let tokenizer = read(&folder.join("tokenizer.json"), Tokenizer::parse)?;
    let (prompt, end) = tokenizer.chat(question)?;
    let mut model = load(&gpu, &folder, args.weights, prompt.len() + count)?;
    model.generate(&prompt, count, |token| {
        if token != end {
            stdout().write_all(&tokenizer.decode(token)?)?;
            stdout().flush()?;
        }
        Ok(token != end)
    })?;
    Ok(writeln!(stdout())?)
}

fn fetch(model: &str) -> Result<PathBuf> {
    Ok(if Path::new(model).is_dir() { model.into() } else { Hub::from_env()?.fetch(model)? })
}

fn read<T>(path: &Path, parse: fn(Value) -> Result<T>) -> Result<T> {
    let read = || {
        let text = std::fs::read_to_string(path)?;
        parse(serde_json::from_str(text.trim_start_matches('\u{feff}'))?)
    };
    read().with_context(|| path.display().to_string())
}

fn load(gpu: &Gpu, folder: &Path, precision: Precision, context: usize) -> Result<Model> {
    let config = read(&folder.join("config.json"), Config::parse)?;
    let file = Checkpoint::open(&folder.join("model.safetensors"))?;
    let source = |name: &str, shape: &[usize]| -> Result<_> {
        let shape = shape.iter().map(|&extent| u32::try_from(extent));
        Ok(file.tensor(name, &shape.collect::<Result<Vec<_>, _>>()?)?)
    };
    precision.model(gpu, &config, &source, context)
}

/// Times `count` tokens after a prompt of one, by the wall clock.
fn bench(gpu: &Gpu, precision: Precision, count: usize) -> Result<()> {
    let mut model = precision.model(gpu, &Config::SMOL_135M, &seeded, count)?;
    let run = |model: &mut Model| -> Result<_> {
        let (start, mut tokens) = (Instant::now(), Vec::new());
        model.generate(&[1], count, |token| {
            tokens.push(token);
            Ok(true)
        })?;
        Ok((count as f64 / start.elapsed().as_secs_f64(), tokens))
    };
    let (cold, expected) = run(&mut model)?;
    model.warm()?;
    let mut rates = Vec::new();
    for _ in 0..5 {
        gpu.settle();
        let (rate, tokens) = run(&mut model)?;
        ensure!(tokens == expected, "the tokens have changed since the first run");
        rates.push(rate);
    }
    rates.sort_by(f64::total_cmp);
    println!("{precision:?}: {:.1} tokens/s ({cold:.1} in the first run)", rates[2]);
    Ok(())
}
