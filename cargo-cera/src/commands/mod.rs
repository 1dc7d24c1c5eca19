//! One module a command.

#[cfg(feature = "gpu")]
mod bench;
mod build;
mod check;
mod completions;
#[cfg(feature = "gpu")]
mod doctor;
mod draft;
mod explain;
mod lsp;
mod new;
mod prove;
#[cfg(feature = "gpu")]
mod run;
#[cfg(feature = "gpu")]
mod tune;

use crate::report::Reporter;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Makes a project with one kernel, ready for `cargo run`.
    New(new::Args),
    /// Checks each shader's header against its code.
    Check(check::Args),
    /// Compiles and checks a folder of shaders, and writes `generated/` beside them.
    Build(build::Args),
    /// Prints a kernel's contract as it is understood.
    Explain(explain::Args),
    /// Proves kernels: their bounds, divisions, termination, races, barriers and coverage.
    Prove(prove::Args),
    /// Prints a header for a shader that has none.
    Draft(draft::Args),
    /// Launches a kernel once, on buffers from files.
    #[cfg(feature = "gpu")]
    Run(run::Args),
    /// Times a kernel on seeded inputs, as a warm, repeated launch runs.
    #[cfg(feature = "gpu")]
    Bench(bench::Args),
    /// Times each of a kernel's schedules at one shape, and compares its bits.
    #[cfg(feature = "gpu")]
    Tune(tune::Args),
    /// Shows the adapters, their features and the tools, and how to get what is missing.
    #[cfg(feature = "gpu")]
    Doctor(doctor::Args),
    /// Serves an editor: findings as you type, proofs on save, contracts on hover, and quick fixes.
    Lsp(lsp::Args),
    /// Prints a script that makes a shell complete these commands.
    Completions(completions::Args),
}

impl Command {
    pub fn run(self, reporter: &mut Reporter) -> anyhow::Result<()> {
        match self {
            Command::New(args) => new::run(&args, reporter),
            Command::Check(args) => check::run(&args, reporter),
            Command::Build(args) => build::run(&args, reporter),
            Command::Explain(args) => explain::run(&args, reporter),
            Command::Prove(args) => prove::run(&args, reporter),
            Command::Draft(args) => draft::run(&args, reporter),
            #[cfg(feature = "gpu")]
            Command::Run(args) => run::run(&args, reporter),
            #[cfg(feature = "gpu")]
            Command::Bench(args) => bench::run(&args, reporter),
            #[cfg(feature = "gpu")]
            Command::Tune(args) => tune::run(&args, reporter),
            #[cfg(feature = "gpu")]
            Command::Doctor(args) => doctor::run(&args, reporter),
            Command::Lsp(args) => lsp::run(&args),
            Command::Completions(args) => completions::run(&args),
        }
    }
}
