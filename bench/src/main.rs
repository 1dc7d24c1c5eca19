//! Times cera's launches and kernels beside plain wgpu and PyTorch. `docs/benchmarks.md` has the
//! method, and `cargo xtask bench` builds and runs this.

mod cases;
mod chart;
mod half;
mod host;
mod kernels;
mod loaded;
mod peer;
mod plain;
mod reference;
mod report;
mod search_log;
mod summary;
mod tables;
mod timing;
mod whisper;
mod work;

use std::path::{Path, PathBuf};
use std::time::Instant;
use std::{fs, io::Write};

use anyhow::{Context, Result, ensure};
use cera_runtime::GpuOptions;
use clap::Parser;

use crate::peer::{Job, Peers};
use crate::report::{Report, attempt};
use crate::timing::Effort;

/// Checks and times kernels, launches and Whisper, each beside its peers.
#[derive(Parser)]
#[command(bin_name = "cargo xtask bench")]
struct Args {
    /// Runs only the rows whose name contains one of these: `sixteen`, `main/`, `odd/conv`, `f16`,
    /// `host`, `whisper`, …
    filter: Vec<String>,
    /// Prints the report as JSON.
    #[arg(long)]
    json: bool,
    /// Uses tiny shapes and few launches, and leaves Whisper out. Its times mean nothing.
    #[arg(long)]
    quick: bool,
    /// Leaves PyTorch out, and so Whisper too.
    #[arg(long)]
    no_peer: bool,
    /// The Python that has PyTorch.
    #[arg(long, value_name = "PROGRAM", default_value = "python3")]
    python: PathBuf,
    /// Measures nothing, and shows a report that `--json` printed.
    #[arg(long, value_name = "FILE", conflicts_with_all = ["filter", "quick"])]
    from: Option<PathBuf>,
    /// Also rewrites the tables of `benchmarks.md` in this folder, and `benchmarks.svg`.
    #[arg(long, value_name = "DIR", conflicts_with_all = ["filter", "quick"])]
    docs: Option<PathBuf>,
}

fn main() -> Result<()> {
    let args = Args::parse();
    let report = match &args.from {
        Some(path) => Report::read(path)?,
        None if args.quick => measure(&args)?,
        None => {
            // The drivers keep caches of their own, with which no search would be cold.
            let cache = tempfile::tempdir()?;
            for name in ["__GL_SHADER_DISK_CACHE_PATH", "MESA_SHADER_CACHE_DIR"] {
                // SAFETY: no other thread has been started.
                unsafe { std::env::set_var(name, cache.path()) };
            }
            measure(&args)?
        }
    };
    let text =
        if args.json { serde_json::to_string_pretty(&report)? } else { tables::render(&report) };
    writeln!(std::io::stdout(), "{text}")?;
    args.docs.as_deref().map_or(Ok(()), |folder| write_docs(folder, &report))?;
    ensure!(report.failures() == 0, "{} of the measurements failed", report.failures());
    Ok(())
}

fn measure(args: &Args) -> Result<Report> {
    let wanted = |name: &str| {
        args.filter.is_empty() || args.filter.iter().any(|filter| name.contains(filter))
    };
    let cases: Vec<_> = cases::all(args.quick).into_iter().filter(|it| wanted(&it.id())).collect();
    let [f16, host, whisper] = ["f16", "host", "whisper"].map(wanted);
    ensure!(f16 || host || whisper || !cases.is_empty(), "no row's name contains the filter");
    let (whisper, square) = (whisper && !args.quick, cases::square(args.quick));

    search_log::install()?;
    let start = Instant::now();
    let progress = |line: &str| eprintln!("{:4.0} s  {line}", start.elapsed().as_secs_f64());
    // A choice or a pipeline from an earlier run would make this one depend on it.
    let open = || GpuOptions::new().without_cache().open();
    let mut gpu = open()?;
    let effort = if args.quick { Effort::QUICK } else { Effort::FULL };
    let mut report = Report::new(&gpu);

    let mut jobs = Vec::from_iter(whisper.then(whisper::job));
    jobs.extend(cases.iter().map(|case| Job::compiled(&case.id(), &case.work)));
    jobs.extend(half::jobs(&square).into_iter().filter(|_| f16));
    let mut peers = Peers::new()?;
    if !args.no_peer && !jobs.is_empty() {
        progress("PyTorch compiles");
        match peers.start(&args.python, jobs) {
            Ok(version) => report.pytorch = Some(version),
            Err(reason) => report.notes.push(format!("PyTorch and Whisper are skipped: {reason}.")),
        }
    }

    for case in &cases {
        progress(&case.id());
        let measure = || kernels::measure(&gpu, effort, case, &mut peers);
        let Some(row) = attempt(&mut report.problems, &case.id(), measure) else { continue };
        progress(&tables::cells(&row).join(" | "));
        if !row.problems.is_empty() {
            // The device may be lost.
            gpu = attempt(&mut report.problems, "a new device", || Ok(open()?)).unwrap_or(gpu);
        }
        report.kernels.push(row);
    }
    let (notes, problems) = (&mut report.notes, &mut report.problems);
    if f16 {
        progress("f16");
        match half::unsupported(&gpu) {
            Some(reason) => notes.push(format!("The f16 product is skipped: {reason}.")),
            None => {
                let mut theirs = Vec::new();
                let measure = || half::measure(&gpu, effort, &square, &mut peers, &mut theirs);
                report.half = attempt(problems, "the f16 product", measure);
                problems.append(&mut theirs);
            }
        }
    }
    if host {
        progress("host");
        report.host = attempt(problems, "host time", || host::measure(&gpu, effort));
    }
    if whisper && report.pytorch.is_some() {
        progress("whisper");
        match attempt(problems, "Whisper", || whisper::measure(effort, &mut peers)) {
            Some(Err(reason)) => notes.push(format!("Whisper is skipped: {reason}.")),
            row => report.whisper = row.and_then(Result::ok),
        }
    }
    if cfg!(debug_assertions) {
        notes.push("This is a debug build, so cold, host and Whisper times mean nothing.".into());
    }
    progress("done");
    Ok(report)
}

fn write_docs(folder: &Path, report: &Report) -> Result<()> {
    const START: &str = "<!-- results -->";
    const END: &str = "<!-- end of results -->";
    let path = folder.join("benchmarks.md");
    let page =
        fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))?;
    let parts =
        page.split_once(START).and_then(|(head, rest)| Some((head, rest.split_once(END)?.1)));
    let (head, tail) =
        parts.with_context(|| format!("{} lacks `{START}` or `{END}`", path.display()))?;
    let page = format!("{head}{START}\n\n{}\n{END}{tail}", tables::render(report));
    for (path, text) in [(path, page), (folder.join("benchmarks.svg"), chart::render(report))] {
        fs::write(&path, text).with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(())
}
