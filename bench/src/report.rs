//! Everything that one run measured. `--json` prints it.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use cera_runtime::Gpu;
use serde::{Deserialize, Serialize};

use crate::cases::Set;
use crate::timing::Timing;

const FORMAT: u32 = 2;

#[derive(Serialize, Deserialize)]
pub struct Report {
    format: u32,
    pub adapter: String,
    pub pytorch: Option<String>,
    pub kernels: Vec<KernelRow>,
    pub half: Option<HalfRow>,
    pub host: Option<HostRow>,
    pub whisper: Option<WhisperRow>,
    /// What was skipped, and why.
    pub notes: Vec<String>,
    /// What failed, other than a way of a kernel's row.
    pub problems: Vec<String>,
}

/// A way that failed has no time, and a line in `problems`.
#[derive(Serialize, Deserialize)]
pub struct KernelRow {
    pub set: Set,
    pub name: String,
    pub shape: String,
    pub plain: Option<Timing>,
    /// The launcher with schedules off.
    pub specialised: Option<Timing>,
    /// The launcher as it comes, and the schedule that it chose.
    pub scheduled: Option<Named>,
    pub search: Option<Search>,
    /// The schedule that the cost model ranks first.
    pub guess: Option<Named>,
    /// The fastest hand-written kernel.
    pub tuned: Option<Named>,
    /// The faster of `eager` and `compiled`.
    pub pytorch: Option<Named>,
    pub problems: Vec<String>,
}

/// The time of one of several alternatives.
#[derive(Serialize, Deserialize)]
pub struct Named {
    pub name: String,
    #[serde(flatten)]
    pub time: Timing,
}

/// How the launcher came to its schedule.
#[derive(Serialize, Deserialize)]
pub struct Search {
    /// Whether all of the scheduled output has plain wgpu's bits.
    pub same_bits: bool,
    /// From the first launch until `warm` returns.
    pub cold_s: f64,
    /// How many schedules were compiled.
    pub candidates: usize,
    /// What the runtime logged of them.
    pub log: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct HalfRow {
    pub shape: String,
    pub implementation: String,
    /// Both are relative to the largest output.
    pub error: f64,
    pub tolerance: f64,
    pub single: Timing,
    pub cublas_single: Option<Timing>,
    pub half: Timing,
    pub cublas: Option<Timing>,
}

#[derive(Serialize, Deserialize)]
pub struct HostRow {
    pub launcher: Timing,
    /// The same kernel as a call, which also solves its sizes and allocates its output.
    pub call: Option<Timing>,
    /// Plain wgpu with one bind group.
    pub cached: Timing,
    /// Plain wgpu with a new params buffer and bind group for each launch.
    pub rebuilt: Timing,
}

#[derive(Serialize, Deserialize)]
pub struct WhisperRow {
    /// Ours includes the spectrogram.
    pub encoder_gpu: Timing,
    pub pytorch_encoder_gpu: Timing,
    /// These four are by the wall clock.
    pub encoder: Timing,
    pub pytorch_encoder: Timing,
    pub token: Timing,
    pub pytorch_token: Timing,
    pub weight_bytes: u64,
    /// The most that the architecture needs at any one time.
    pub activation_bytes: u64,
    pub peak_bytes: u64,
}

impl Report {
    pub fn new(gpu: &Gpu) -> Self {
        let info = gpu.adapter_info();
        Self {
            format: FORMAT,
            adapter: format!("{} ({:?}, driver {})", info.name, info.backend, info.driver_info),
            pytorch: None,
            kernels: Vec::new(),
            half: None,
            host: None,
            whisper: None,
            notes: Vec::new(),
            problems: Vec::new(),
        }
    }

    pub fn read(path: &Path) -> Result<Self> {
        let bytes =
            std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
        let report: Self = serde_json::from_slice(&bytes)
            .with_context(|| format!("{} is no report", path.display()))?;
        let format = report.format;
        ensure!(format == FORMAT, "{} has format {format}, not {FORMAT}", path.display());
        Ok(report)
    }

    pub fn rows(&self, set: Set) -> impl Iterator<Item = &KernelRow> {
        self.kernels.iter().filter(move |row| row.set == set)
    }

    pub fn failures(&self) -> usize {
        self.problems.len() + self.kernels.iter().map(|row| row.problems.len()).sum::<usize>()
    }
}

/// What `work` gives. Its error or its panic, which is how wgpu reports one, joins `problems`.
pub fn attempt<T>(
    problems: &mut Vec<String>,
    what: &str,
    work: impl FnOnce() -> Result<T>,
) -> Option<T> {
    let cause = match catch_unwind(AssertUnwindSafe(work)) {
        Ok(Ok(value)) => return Some(value),
        Ok(Err(error)) => format!("{error:#}"),
        Err(_) => "it panicked".into(),
    };
    eprintln!("{what} failed: {cause}");
    problems.push(format!("{what} failed: {}", cause.lines().next().unwrap_or_default()));
    None
}
