//! `cera-audio`: the audio pipelines on the command line, one module a command.

mod encode;
mod mel;
mod options;
mod report;
mod roundtrip;

use std::process::ExitCode;

use clap::Parser;

/// Runs audio pipelines on the GPU.
#[derive(Parser)]
#[command(name = "cera-audio", version)]
enum Command {
    /// Computes a log-mel spectrogram.
    Mel(mel::Args),
    /// Runs a small speech encoder, and prints the best class of each step.
    Encode(encode::Args),
    /// Takes audio to its spectrum and back.
    Roundtrip(roundtrip::Args),
}

fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Mel(args) => mel::run(&args),
        Command::Encode(args) => encode::run(&args),
        Command::Roundtrip(args) => roundtrip::run(&args),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
