//! One module a command.

mod build;
mod check;
mod draft;
mod explain;

use crate::report::Reporter;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Checks each shader's header against its code.
    Check(check::Args),
    /// Compiles and checks a folder of shaders, and writes `generated/` beside them.
    Build(build::Args),
    /// Prints a kernel's contract as it is understood.
    Explain(explain::Args),
    /// Prints a header for a shader that has none.
    Draft(draft::Args),
}

impl Command {
    pub fn run(self, reporter: &mut Reporter) -> anyhow::Result<()> {
        match self {
            Command::Check(args) => check::run(&args, reporter),
            Command::Build(args) => build::run(&args, reporter),
            Command::Explain(args) => explain::run(&args, reporter),
            Command::Draft(args) => draft::run(&args, reporter),
        }
    }
}
