//! `cargo cera run`.

use std::io;
use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use cera_compiler::Diagnostic;
use cera_runtime::GpuOptions;

use crate::arrays::{self, Format, Outputs, Place};
use crate::contents::{self, Contents};
use crate::launch::{self, Form, Launch, Object};
use crate::report::Reporter;
use crate::select::assignment;
use crate::{prints, schedules, trace, transfer};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    launch: crate::launch_flags::Args,
    /// Where to write a buffer or a texture after the launch. One that `--in` also names is updated in place.
    #[arg(long = "out", value_name = "NAME=FILE", value_parser = assignment::<PathBuf>)]
    outputs: Vec<(String, PathBuf)>,
    /// Runs the kernel instrumented, and reports a bad access, an unwritten output or a race.
    #[arg(long, conflicts_with = "schedule")]
    sanitize: bool,
    #[command(flatten)]
    prints: prints::Args,
    #[command(flatten)]
    schedule: schedules::Args,
    /// Runs the kernel on the CPU, with no adapter, and reports its first fault with the line.
    #[arg(long)]
    cpu: bool,
    /// Also stops at the first NaN or infinity. It implies `--cpu`.
    #[arg(long)]
    finite: bool,
    /// Prints each line that the invocation with this global id runs, and the values that it sets.
    /// It implies `--cpu`.
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = trace::invocation)]
    trace: Option<[u32; 3]>,
}

pub fn run(args: &Args, reporter: &mut Reporter) -> Result<()> {
    let options = if args.sanitize { GpuOptions::new().sanitize(true) } else { GpuOptions::new() };
    let options = if args.finite { options.finite(true) } else { options };
    let on_cpu = args.cpu || args.finite || args.trace.is_some() || options.runs_on_cpu();
    let options = options.cpu(on_cpu);
    let form = match (on_cpu, args.schedule.forced(), args.trace) {
        (true, Some(name), _) => Form::Scheduled(name),
        (true, None, Some(_)) => Form::Traced,
        (true, None, None) => Form::Interpreted,
        (false, None, _) if options.sanitizes() => Form::Sanitized,
        _ => Form::Plain,
    };
    let launch = Launch::new(&args.launch, form, true, reporter)?;
    let contract = launch.kernel.contract();
    launch::check_names(contract, "--out", &args.outputs)?;
    let mut outputs = Vec::new();
    for (name, path) in &args.outputs {
        let Some((place, binding)) = contract.binding(name) else { continue };
        ensure!(binding.access.writes(), "--out {name}: {} only reads it", contract.name);
        let file = Place::new(path)?;
        ensure!(
            (file.format == Format::Png) == binding.buffer().is_none(),
            "--out {name}={file}: a texture goes to a .png file, and a buffer to any other"
        );
        outputs.push((place, name.as_str(), file));
    }
    let inputs = contract.bindings.iter().zip(&launch.contents);
    let inputs = inputs.filter_map(|(it, has)| Some((it.name.as_str(), has.place()?)));
    let outputs = Outputs::new(outputs, &inputs.collect::<Vec<_>>())?;

    let (options, printed) = args.prints.apply(options);
    let gpu = if on_cpu { options } else { args.schedule.apply(options) }.open()?;
    let mut objects = launch.upload(&gpu)?;
    let mut text = String::new();
    let outcome = launch.with_call(&mut objects, |call| {
        if !on_cpu {
            return gpu.launch(call);
        }
        let report = gpu.inspect(call, args.trace)?;
        text.extend(args.trace.map(|id| trace::show(&contract.name, id, &report)));
        if let Some(warning) = &report.warning {
            reporter.finding(&Diagnostic::warning(warning.to_string()));
        }
        report.verdict
    });
    text.extend(printed.try_iter().map(|printed| printed.to_string()));
    prints::show(&text, args.outputs.iter().map(|(_, path)| path), reporter)?;
    outcome?;
    gpu.wait()?;

    outputs.write(&|&place, format, file| {
        let binding = &contract.bindings[place];
        let (contents, buffer) = match (&launch.contents[place], &objects[place]) {
            (Contents::Buffer(contents), Object::Buffer(buffer)) => (contents, buffer),
            (Contents::Texture(it), Object::Texture(view)) => return it.write(&gpu, view, file),
            _ => bail!("{} holds nothing", binding.name),
        };
        let mut bytes = transfer::contents(&gpu, buffer);
        if *format == Format::Raw {
            return Ok(io::copy(&mut bytes, file).map(drop)?);
        }
        let axes = contents::axes(&launch.scope(), binding, contents.len);
        arrays::encode(&mut bytes, launch::layout(binding)?, &contents.declared, &axes, file)
    })
}
