//! The `cargo cera` command line, as a library.
//!
//! It exits with 0 when all is fine, 1 on a finding or a refusal, and 2 on wrong usage.

#[cfg(feature = "gpu")]
mod arrays;
mod commands;
#[cfg(feature = "gpu")]
mod launch;
mod report;
mod select;
mod set;

use std::ffi::OsString;
use std::process::ExitCode;

pub use cera_compiler::front::slang::serve_if_worker;
use clap::Parser;

use crate::commands::Command;
use crate::report::{MessageFormat, Reporter};

/// Checks, builds, explains and runs compute shaders from their headers.
#[derive(Parser)]
#[command(name = "cargo-cera", bin_name = "cargo cera", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// How findings are written to stderr.
    #[arg(long, global = true, value_name = "FORMAT", default_value = "human")]
    message_format: MessageFormat,
}

/// Runs a command line. `args` starts with the program's name, which cargo follows with `cera`.
pub fn main(args: impl IntoIterator<Item = impl Into<OsString>>) -> ExitCode {
    let mut args: Vec<OsString> = args.into_iter().map(Into::into).collect();
    if args.get(1).is_some_and(|first| first == "cera") {
        args.remove(1);
    }
    let cli = match Cli::try_parse_from(args) {
        Ok(cli) => cli,
        Err(usage) => {
            // A closed pipe is no reason to change the exit code.
            let _ = usage.print();
            return ExitCode::from(if usage.use_stderr() { 2 } else { 0 });
        }
    };
    let mut reporter = Reporter::new(cli.message_format);
    if let Err(error) = cli.command.run(&mut reporter) {
        reporter.failure(error);
    }
    reporter.exit_code()
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    #[test]
    fn every_command_is_well_formed() {
        super::Cli::command().debug_assert();
    }
}
