//! `cargo cera run`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use cera_runtime::GpuOptions;

use crate::arrays;
use crate::launch::{self, Launch};
use crate::report::Reporter;
use crate::select::assignment;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    launch: launch::Args,
    /// Where to write a buffer after the launch. One that `--in` also names is updated in place.
    #[arg(long = "out", value_name = "NAME=FILE", value_parser = assignment::<PathBuf>)]
    outputs: Vec<(String, PathBuf)>,
    /// Runs the kernel instrumented, and reports a bad access, an unwritten output or a race.
    #[arg(long)]
    sanitize: bool,
}

pub fn run(args: &Args, reporter: &mut Reporter) -> Result<()> {
    let options = if args.sanitize { GpuOptions::new().sanitize(true) } else { GpuOptions::new() };
    let launch = Launch::new(&args.launch, options.sanitizes(), true, reporter)?;
    let contract = launch.kernel.contract();
    launch::check_names(contract, "--out", &args.outputs)?;
    let outputs =
        args.outputs.iter().filter_map(|(name, path)| Some((contract.binding(name)?, path)));
    for (position, ((_, binding), path)) in outputs.clone().enumerate() {
        ensure!(binding.access.writes(), "--out {}: {} only reads it", binding.name, contract.name);
        ensure!(
            args.outputs[..position].iter().all(|(_, other)| other != path),
            "two outputs go to {}",
            path.display()
        );
    }

    let gpu = options.open()?;
    let mut buffers = launch.upload(&gpu)?;
    launch.with_call(&mut buffers, |call| gpu.launch(call))?;
    gpu.wait()?;

    let files = outputs.map(|((place, binding), path)| {
        let axes = launch::axes(&launch.scope(), binding, launch.buffers[place].0);
        Ok((
            path.as_path(),
            arrays::encode(path, gpu.download(&buffers[place])?, launch::layout(binding)?, axes)?,
        ))
    });
    arrays::write_all(&files.collect::<Result<Vec<_>>>()?)
}
