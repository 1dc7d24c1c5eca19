//! `cargo xtask bench`.

use std::ffi::OsString;

use anyhow::Result;

use crate::{cargo, vulkan};

#[derive(clap::Args)]
#[command(disable_help_flag = true)]
pub struct Args {
    /// Passed on to the benchmark: a filter, `--json`, `--quick`, `--help` and so on.
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    bench_args: Vec<OsString>,
}

pub fn run(args: &Args) -> Result<()> {
    // A quick run only shows that the benchmark works, which is not worth an optimised build.
    let quick = args.bench_args.iter().any(|arg| arg == "--quick");
    let mut command = vulkan::provide()?.cargo();
    command.args(["run", "--package", "cera-bench"]).args((!quick).then_some("--release"));
    cargo::run(command.arg("--").args(&args.bench_args))
}
