//! `cargo xtask`: the workspace's own commands, one module each.

mod bench;
mod build_times;
mod cargo;
mod demo;
mod exec;
mod shaders;
mod test;
mod vulkan;
mod web;

use std::process::ExitCode;

use clap::Parser;

/// The workspace's own commands.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Command {
    /// Compiles `shaders/` into `shaders/generated/`.
    Shaders(shaders::Args),
    /// Runs both audio chains on a clip, and writes a picture and audio to `target/demo/`.
    Demo(demo::Args),
    /// Runs all tests, on software Vulkan if there is no GPU.
    Test(test::Args),
    /// Times shader builds and rebuilds, beside slangc and `wgsl_to_wgpu`.
    BuildTimes(build_times::Args),
    /// Runs any program, on software Vulkan if there is no GPU.
    Exec(exec::Args),
    /// Times kernels, launches and Whisper beside plain wgpu and PyTorch.
    Bench(bench::Args),
    /// Builds the example page for a browser, and serves it on this machine.
    Web(web::Args),
}

fn main() -> ExitCode {
    cargo_cera::serve_if_worker();
    let outcome = match Command::parse() {
        Command::Shaders(args) => shaders::run(&args),
        Command::Demo(args) => demo::run(&args),
        Command::Test(args) => test::run(&args),
        Command::BuildTimes(args) => build_times::run(&args),
        Command::Exec(args) => exec::run(&args),
        Command::Bench(args) => bench::run(&args),
        Command::Web(args) => web::run(&args),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
