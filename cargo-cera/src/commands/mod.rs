//! One module a command.

mod check;
mod explain;

use crate::report::Reporter;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Checks each shader's header against its code.
    Check(check::Args),
    /// Prints a kernel's contract as it is understood.
    Explain(explain::Args),
}

impl Command {
    pub fn run(self, reporter: &mut Reporter) -> anyhow::Result<()> {
        match self {
            Command::Check(args) => check::run(&args, reporter),
            Command::Explain(args) => explain::run(&args, reporter),
        }
    }
}
