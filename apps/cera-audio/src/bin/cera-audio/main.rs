//! `cera-audio`: the audio pipelines on the command line, one module a command.

mod denoise;
mod encode;
mod mel;
mod options;
mod report;
mod roundtrip;
mod transcribe;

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
    /// Removes steady noise from speech.
    Denoise(denoise::Args),
    /// Turns speech into text with Whisper.
    Transcribe(transcribe::Args),
}

fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Mel(args) => mel::run(&args),
        Command::Encode(args) => encode::run(&args),
        Command::Roundtrip(args) => roundtrip::run(&args),
        Command::Denoise(args) => denoise::run(&args),
        Command::Transcribe(args) => transcribe::run(&args),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
