//! Times cera's launches and kernels beside plain wgpu and PyTorch. `docs/benchmarks.md` has the
//! method, and `cargo xtask bench` builds and runs this.

mod cases;
mod chart;
mod half;
mod host;
mod kernels;
mod limits;
mod peer;
mod plain;
mod reference;
mod report;
mod tables;
mod timing;
mod whisper;
mod work;

use std::path::{Path, PathBuf};
use std::{fs, io::Write};

use anyhow::{Context, Result, ensure};
use cera_runtime::GpuOptions;
use clap::Parser;

use crate::peer::Peer;
use crate::report::Report;
use crate::timing::Effort;

/// Checks and times kernels, launches and Whisper, each beside its peers.
#[derive(Parser)]
#[command(bin_name = "cargo xtask bench")]
struct Args {
    /// Runs only the rows whose name contains this: `conv`, `odd/`, `f16`, `host`, `whisper`, …
    filter: Option<String>,
    /// Prints the report as JSON.
    #[arg(long)]
    json: bool,
    /// Uses tiny shapes and few launches, and leaves Whisper out. Its times mean nothing.
    #[arg(long)]
    quick: bool,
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
        None => measure(&args)?,
    };
    let text =
        if args.json { serde_json::to_string_pretty(&report)? } else { tables::render(&report) };
    writeln!(std::io::stdout(), "{text}")?;
    args.docs.as_deref().map_or(Ok(()), |folder| write_docs(folder, &report))
}

fn measure(args: &Args) -> Result<Report> {
    let wanted = |name: &str| args.filter.as_ref().is_none_or(|filter| name.contains(filter));
    let cases: Vec<_> = cases::all(args.quick).into_iter().filter(|it| wanted(&it.id())).collect();
    let [f16, host, whisper] = ["matmul/f16", "host", "whisper"].map(wanted);
    ensure!(f16 || host || whisper || !cases.is_empty(), "no row's name contains the filter");

    // A choice or a pipeline from an earlier run would make this one depend on it.
    let gpu = GpuOptions::new().without_cache().open()?;
    let effort = if args.quick { Effort::QUICK } else { Effort::FULL };
    let mut report = Report::new(&gpu, limits::measure(&gpu, effort, args.quick)?);
    let mut peer = match Peer::find(&args.python)? {
        Ok(peer) => Some(peer),
        Err(reason) => {
            report.notes.push(format!("PyTorch and Whisper are skipped: {reason}."));
            None
        }
    };
    report.pytorch = peer.as_ref().map(|peer| peer.version.clone());

    for case in &cases {
        eprintln!("{}", case.id());
        let row = kernels::measure(&gpu, effort, case, peer.as_mut());
        report.kernels.push(row.with_context(|| case.id())?);
    }
    if f16 {
        eprintln!("matmul/f16");
        match half::unsupported(&gpu) {
            Some(reason) => report.notes.push(format!("The f16 product is skipped: {reason}.")),
            None => report.half = Some(half::measure(&gpu, effort, args.quick, peer.as_mut())?),
        }
    }
    if host {
        eprintln!("host");
        report.host = Some(host::measure(&gpu, effort)?);
    }
    if let Some(peer) = peer.as_mut().filter(|_| whisper && !args.quick) {
        eprintln!("whisper");
        match whisper::measure(effort, peer)? {
            Ok(row) => report.whisper = Some(row),
            Err(reason) => report.notes.push(format!("Whisper is skipped: {reason}.")),
        }
    }
    if cfg!(debug_assertions) {
        report.notes.push("This is a debug build, so host and Whisper times mean nothing.".into());
    }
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
