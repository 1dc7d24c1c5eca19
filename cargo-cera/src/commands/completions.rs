//! `cargo cera completions`.

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::{Shell, generate};

use crate::Cli;
use crate::report::output;

#[derive(clap::Args)]
pub struct Args {
    /// The shell.
    shell: Shell,
}

pub fn run(args: &Args) -> Result<()> {
    let mut script = Vec::new();
    // With a dash in the name, clap's script for bash completes no subcommand's flags.
    let name = if args.shell == Shell::Bash { "cargo_cera" } else { "cargo-cera" };
    generate(args.shell, &mut Cli::command(), name, &mut script);
    // That completes `cargo-cera`. zsh's completion of cargo finds it by its name. PowerShell and
    // Elvish have one completer for a command, and cargo's is not ours to replace.
    match args.shell {
        Shell::Bash => script.extend(include_bytes!("completions.bash")),
        Shell::Fish => {
            let cargo = clap::Command::new("cargo").subcommand(Cli::command().name("cera"));
            let mut cargo = cargo.disable_help_flag(true).disable_help_subcommand(true);
            generate(Shell::Fish, &mut cargo, "cargo", &mut script);
        }
        _ => {}
    }
    Ok(output(&String::from_utf8(script)?)?)
}
