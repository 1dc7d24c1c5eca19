//! What the commands print.

use std::fmt::Display;
use std::io::Write;

use anyhow::Result;
use cera_kernels::Runner;
use cera_runtime::Gpu;

/// Prints one labelled line.
pub fn line(label: &str, text: impl Display) {
    // A reader that has gone, as under `| head`, must not stop the files from being written.
    let _ = writeln!(std::io::stdout(), "{:<14} {text}", format!("{label}:"));
}

/// Opens the GPU, and says which it is.
pub fn gpu() -> Result<Gpu> {
    let gpu = Gpu::new()?;
    let info = gpu.adapter_info();
    line(
        "adapter",
        format!("{} ({:?}, {} {})", info.name, info.backend, info.driver, info.driver_info),
    );
    Ok(gpu)
}

/// Prints each stage's time.
pub fn times(run: &Runner) {
    for (stage, time) in run.times() {
        line(&format!("  {stage}"), format!("{:9.2} ms", time.as_secs_f64() * 1e3));
    }
}
