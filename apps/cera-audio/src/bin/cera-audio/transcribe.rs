//! `cera-audio transcribe`. Only the result goes to stdout.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};
use cera_audio::AudioReader;
use cera_audio::whisper::{Hub, Transcript, Whisper};
use cera_kernels::Runner;
use cera_runtime::Gpu;

#[derive(clap::Args)]
pub struct Args {
    /// A WAV, FLAC, MP3 or Ogg Vorbis file of any length and rate.
    clip: PathBuf,
    /// A Whisper model: its folder, or its id on the Hugging Face hub.
    #[arg(long, value_name = "ID|DIR", default_value = "openai/whisper-tiny")]
    model: PathBuf,
    /// The spoken language's code, such as `en` or `de`. By default it is the one that the model is
    /// set to, or else it is detected.
    #[arg(long, value_name = "XX")]
    language: Option<String>,
    /// Prints one JSON object, with the language and each segment's times and tokens.
    #[arg(long)]
    json: bool,
    /// Prints each stage's time on stderr.
    #[arg(long)]
    times: bool,
}

pub fn run(args: &Args) -> Result<()> {
    // What can fail at once goes before the download.
    let audio = AudioReader::open(&args.clip)?;
    let gpu = Gpu::new()?;
    eprintln!("adapter: {}", gpu.adapter_info().name);
    let folder = match args.model.is_dir() {
        true => args.model.clone(),
        false => Hub::from_env()?.fetch(&args.model.to_string_lossy())?,
    };
    let whisper = Whisper::load(&gpu, folder)?;

    let run = if args.times { Runner::new(&gpu).timed() } else { Runner::new(&gpu) };
    let segments = whisper.segments(&run, audio, args.language.as_deref())?;
    if args.json {
        print(&serde_json::to_string(&segments.collect::<Result<Transcript, _>>()?)?)?;
    } else {
        for segment in segments {
            if !print(&segment?.text)? {
                break;
            }
        }
    }
    for (stage, time) in run.times() {
        eprintln!("{stage:>12}: {:9.2} ms", time.as_secs_f64() * 1e3);
    }
    Ok(())
}

/// Prints a line, and says whether anyone still reads.
fn print(line: &str) -> Result<bool> {
    match writeln!(io::stdout(), "{line}") {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(false),
        outcome => outcome.map(|()| true).context("cannot write to stdout"),
    }
}
