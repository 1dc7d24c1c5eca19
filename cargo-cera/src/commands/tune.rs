//! `cargo cera tune`.

use std::fmt::Write;
use std::path::Path;

use anyhow::Result;
use cera_runtime::{GpuOptions, Tried};
use serde_json::json;

use crate::emit::{self, Emitter};
use crate::launch::{Form, Launch};
use crate::report::{self, Reporter};
use crate::schedules::PLAIN;
use crate::seed;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    launch: crate::launch_flags::Args,
    /// Stores the chosen schedule in `generated/`, so that a browser runs it at this shape.
    #[arg(long)]
    emit: bool,
    /// Stores this schedule, with no timing and no trial. `plain` removes the shape's schedule.
    #[arg(long, value_name = "NAME", requires = "emit", conflicts_with_all = ["inputs", "lens", "sizes"])]
    schedule: Option<String>,
    /// Prints one JSON object.
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args, reporter: &mut Reporter) -> Result<()> {
    let selection = &args.launch.selection;
    if args.emit {
        emit::check(selection)?;
    }
    if let Some(name) = &args.schedule {
        let emitter = Emitter::new(selection, &selection.set)?;
        reporter.findings(&emitter.warnings());
        let (kernel, file) = (&emitter.kernel.contract().name, emitter.emit(name)?);
        let result =
            json!({ "kernel": kernel, "schedule": name, "emitted": file.to_string_lossy() });
        let text = if args.json { result.to_string() } else { emitted(name, &file) };
        return Ok(report::output(&text)?);
    }
    let launch = Launch::new(&args.launch, Form::Plain, false, reporter)?;
    let emitter = args.emit.then(|| Emitter::new(selection, &launch.settings)).transpose()?;
    let options = GpuOptions::new().sanitize(false).print(false).profile(false).cpu(false);
    let gpu = options.schedule(false).open()?;
    // The pipeline to beat is the specialised one.
    let mut objects = seed::upload(&gpu, &launch)?;
    launch.with_call(&mut objects, |call| gpu.warm(|| gpu.launch(call)))?;
    let (choice, tried) = launch.with_call(&mut objects, |call| gpu.try_schedules(call))?;
    let file = emitter.map(|emitter| emitter.emit(choice)).transpose()?;

    let (kernel, adapter) = (&launch.kernel.contract().name, gpu.adapter_info().name);
    let micros = |tried: &Tried| tried.time.map(|time| time.as_secs_f64() * 1e6);
    if args.json {
        let candidates = tried.iter().map(|it| {
            json!({
                "name": it.name, "gpu_us": micros(it), "same_bits": it.same_bits, "problem": it.problem,
            })
        });
        let result = json!({
            "kernel": kernel, "adapter": adapter,
            "schedule": choice, "candidates": candidates.collect::<Vec<_>>(),
            "emitted": file.as_deref().map(Path::to_string_lossy),
        });
        return Ok(report::output(&result.to_string())?);
    }
    let mut text = format!("{kernel} on {adapter}\n");
    let width = tried.iter().map(|it| it.name.len()).max().unwrap_or(0);
    for it in &tried {
        let time = micros(it).map(|micros| format!("{micros:.2} µs")).unwrap_or_default();
        let bits = it.problem.as_deref().unwrap_or("same bits");
        let mark = if it.name == choice { ", chosen" } else { "" };
        writeln!(text, "  {:width$}  {time:>14}  {bits}{mark}", it.name)?;
    }
    text.extend(file.map(|file| emitted(choice, &file)));
    Ok(report::output(&text)?)
}

fn emitted(name: &str, file: &Path) -> String {
    match name {
        PLAIN => "no schedule is stored for this shape\n".to_owned(),
        _ => format!("{name} is stored in {}\n", file.display()),
    }
}
