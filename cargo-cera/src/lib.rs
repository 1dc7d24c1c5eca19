//! The `cargo cera` command line, as a library.
//!
//! It exits with 0 when all is fine, 1 on a finding or a refusal, and 2 on wrong usage. Its flags and
//! output are a public promise, and its Rust interface is not.

#[cfg(feature = "gpu")]
mod arrays;
#[cfg(feature = "gpu")]
mod assumed;
mod commands;
#[cfg(feature = "gpu")]
mod contents;
mod draft;
#[cfg(feature = "gpu")]
mod emit;
#[cfg(feature = "gpu")]
mod launch;
#[cfg(feature = "gpu")]
mod launch_flags;
#[cfg(feature = "gpu")]
mod pictures;
#[cfg(feature = "gpu")]
mod prints;
mod report;
#[cfg(feature = "gpu")]
mod schedules;
#[cfg(feature = "gpu")]
mod seed;
mod select;
mod set;
#[cfg(feature = "gpu")]
mod sizes;
#[cfg(feature = "gpu")]
mod trace;
#[cfg(feature = "gpu")]
mod transfer;

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use cera_compiler::Diagnostic;
pub use cera_compiler::internal::front::slang::serve_if_worker;
use clap::Parser;

use crate::commands::Command;
use crate::report::{MessageFormat, Reporter};

/// Checks, builds, explains and runs compute shaders from their headers.
#[derive(Parser)]
#[command(name = "cargo-cera", bin_name = "cargo cera", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// How findings and errors are written to stderr.
    #[arg(long, global = true, value_name = "FORMAT", default_value = "human")]
    message_format: MessageFormat,
}

/// Runs a command line. `args` starts with the program's name, which cargo follows with `cera`.
pub fn main(args: impl IntoIterator<Item = impl Into<OsString>>) -> ExitCode {
    let mut args: Vec<OsString> = args.into_iter().map(Into::into).collect();
    if args.get(1).is_some_and(|first| first == "cera") {
        args.remove(1);
    }
    let cli = match parse(&args) {
        Ok(cli) => cli,
        Err(usage) => return show_usage(&usage, &args),
    };
    let mut reporter = Reporter::new(cli.message_format);
    if let Err(error) = report::log::start() {
        reporter.finding(&error);
    } else if let Err(error) = cli.command.run(&mut reporter) {
        reporter.failure(error);
    }
    reporter.exit_code()
}

/// A word that starts with a dash is a flag if the line makes sense so, and else a path if there
/// is such a file. So `check *.wgsl` works whatever the files are called.
fn parse(args: &[OsString]) -> Result<Cli, clap::Error> {
    let as_path = |arg: &OsString| {
        let is_path = arg.as_encoded_bytes().starts_with(b"-") && Path::new(arg).exists();
        if is_path { Path::new(".").join(arg).into() } else { arg.clone() }
    };
    Cli::try_parse_from(args).or_else(|_| Cli::try_parse_from(args.iter().map(as_path)))
}

/// Prints the help or the version that was asked for, or what is wrong with the line.
fn show_usage(usage: &clap::Error, args: &[OsString]) -> ExitCode {
    let wants_json = args.iter().any(|arg| arg == "--message-format=json")
        || args.windows(2).any(|pair| pair == ["--message-format", "json"]);
    if usage.use_stderr() && wants_json {
        let text = usage.to_string();
        let mut parts = text.trim_start_matches("error: ").split("\n\n").map(str::trim);
        let error = Diagnostic::error(parts.next().unwrap_or_default());
        Reporter::new(MessageFormat::Json).finding(&parts.fold(error, Diagnostic::help));
    } else {
        // A closed pipe is no reason to change the exit code.
        let _ = usage.print();
    }
    ExitCode::from(if usage.use_stderr() { 2 } else { 0 })
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    #[test]
    fn every_command_is_well_formed() {
        super::Cli::command().debug_assert();
    }
}
