//! `cargo xtask`: the workspace's own commands, one module each.

mod cargo;
mod shaders;

use std::process::ExitCode;

use clap::Parser;

/// The workspace's own commands.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Command {
    /// Compiles `shaders/` into `shaders/generated/`.
    Shaders(shaders::Args),
}

fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Shaders(args) => shaders::run(&args),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
