//! Everything that one run measured. `--json` prints it.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use cera_runtime::Gpu;
use serde::{Deserialize, Serialize};

use crate::cases::Set;
use crate::timing::Timing;

const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
pub struct Report {
    format: u32,
    pub adapter: String,
    pub pytorch: Option<String>,
    pub limits: Limits,
    pub kernels: Vec<KernelRow>,
    pub half: Option<HalfRow>,
    pub host: Option<HostRow>,
    pub whisper: Option<WhisperRow>,
    /// What was skipped, and why.
    pub notes: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Limits {
    /// Read plus written.
    pub bytes_per_us: f64,
    pub flops_per_us: f64,
}

#[derive(Serialize, Deserialize)]
pub struct KernelRow {
    pub set: Set,
    pub name: String,
    pub shape: String,
    /// Each input read once, and the output written once.
    pub bytes: f64,
    pub flops: f64,
    pub plain: Timing,
    /// The core kernel through its launcher.
    pub launcher: Timing,
    /// `ops::launch`.
    pub untuned: Timing,
    /// `ops::tune`, which chose `implementation`.
    pub tuned: Timing,
    pub implementation: String,
    pub pytorch: Option<Timing>,
}

#[derive(Serialize, Deserialize)]
pub struct HalfRow {
    pub shape: String,
    pub implementation: String,
    /// Both are relative to the largest output.
    pub error: f64,
    pub tolerance: f64,
    pub single: Timing,
    pub half: Timing,
    pub cublas: Option<Timing>,
}

#[derive(Serialize, Deserialize)]
pub struct HostRow {
    pub launcher: Timing,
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
    pub fn new(gpu: &Gpu, limits: Limits) -> Self {
        let info = gpu.adapter_info();
        Self {
            format: FORMAT,
            adapter: format!("{} ({:?}, driver {})", info.name, info.backend, info.driver_info),
            pytorch: None,
            limits,
            kernels: Vec::new(),
            half: None,
            host: None,
            whisper: None,
            notes: Vec::new(),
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
}
