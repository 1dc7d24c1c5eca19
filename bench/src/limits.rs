//! The device's two ceilings, as far as a shader reaches them.

use anyhow::{Result, ensure};
use cera_runtime::wgpu::DeviceType;
use cera_runtime::{Gpu, kernel};

use crate::report::Limits;
use crate::timing::Effort;

#[kernel("stream.wgsl")]
struct Stream;

#[kernel("spin.wgsl")]
struct Spin;

/// Far more than any cache holds.
const STREAM_BYTES: u64 = 480 << 20;

pub fn measure(gpu: &Gpu, effort: Effort, quick: bool) -> Result<Limits> {
    // A software adapter would take many minutes over a GPU's probes.
    let share = if gpu.adapter_info().device_type == DeviceType::Cpu { 1 } else { 16 };
    let most = gpu.device().limits().max_storage_buffer_binding_size;
    let bytes = if quick { 1 << 16 } else { (STREAM_BYTES / 16 * u64::from(share)).min(most) };
    let params = StreamParams { quads: (bytes / 16) as u32 };
    // Memory that holds only zeros can be faster than any that holds data.
    let values: Vec<f32> = (0..params.source_len()?).map(|index| index as f32).collect();
    let (source, mut copy) = (&gpu.upload(&values)?, gpu.zeros(values.len())?);
    let mut launch = || gpu.launch(Stream { source, copy: &mut copy, params });
    gpu.warm(&mut launch)?;
    let stream = effort.time_launch(gpu, launch)?;
    ensure!(gpu.download(&copy)? == values, "the copy differs from its source");

    let (groups, rounds) = if quick { (2, 64) } else { (64 * share * share, 64 * share) };
    let params = SpinParams { groups, rounds, factor: 0.5 };
    let mut out = gpu.zeros(params.out_len()?)?;
    let mut launch = || gpu.launch(Spin { out: &mut out, params });
    gpu.warm(&mut launch)?;
    let spin = effort.time_launch(gpu, launch)?;
    // Each of the 16 chains settles at 2.
    let settled = gpu.download(&out)?.iter().all(|sum| (sum - 32.0).abs() < 1e-3);
    ensure!(settled, "the arithmetic probe gave a wrong sum");

    let flops = 32.0 * f64::from(rounds) * out.len() as f64;
    Ok(Limits {
        bytes_per_us: 2.0 * bytes as f64 / stream.median_us,
        flops_per_us: flops / spin.median_us,
    })
}
