//! `cargo xtask test`.

use std::ffi::OsString;

use anyhow::Result;

use crate::{cargo, vulkan};

/// The unit tests, each crate's own `it`, and the runtime's tests. The other targets compile
/// programs or hundreds of shaders.
const QUICK: [&str; 5] = ["--lib", "--test", "it", "--test", "gpu"];

#[derive(clap::Args)]
pub struct Args {
    /// For the edit loop: leaves out the oracle, parity, the audio app, the benchmarks, programs
    /// that must not compile, and the examples. Put it first.
    #[arg(long)]
    quick: bool,
    /// Passed on to `cargo test`: a filter, `--package NAME`, `-- --nocapture` and so on.
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    cargo_args: Vec<OsString>,
}

pub fn run(args: &Args) -> Result<()> {
    // clap takes a leading `--` for itself, and here it belongs to cargo.
    let separator = std::env::args_os().nth(2 + usize::from(args.quick)).filter(|it| it == "--");
    let mut test = vulkan::provide()?.cargo();
    // Every member is a default member, and `--workspace` would override a `--package`.
    test.arg("test").args(if args.quick { &QUICK[..] } else { &[] });
    cargo::run(test.args(separator).args(&args.cargo_args))
}
