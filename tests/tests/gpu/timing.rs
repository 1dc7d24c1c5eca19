//! Timestamps and the profile. No test here depends on how fast anything is.

use std::time::{Duration, Instant};

use cera_runtime::{GpuOptions, wgpu};

use crate::*;

#[test]
fn timed_work_runs_once_and_takes_part_of_the_wall_clock() -> Result<()> {
    let coarse = GpuOptions::new()
        .sanitize(false)
        .without_features(wgpu::Features::TIMESTAMP_QUERY)
        .open()?;
    for gpu in [unsanitized(), coarse] {
        let (mut counts, mut copy, start) = (gpu.zeros(1)?, gpu.zeros(1)?, Instant::now());
        bump(&gpu, &mut counts, 1)?;
        let mut inner = Duration::ZERO;
        let outer = gpu.time(|| {
            // Enough for several batches, with a transfer at either end.
            gpu.clear(&mut copy)?;
            inner = gpu.time(|| (0..2100).try_for_each(|_| bump(&gpu, &mut counts, 1)))?;
            gpu.copy(&counts, &mut copy)
        })?;
        assert!(Duration::ZERO < inner && inner <= outer && outer <= start.elapsed());
        assert_eq!(gpu.download(&copy)?, [2101]);
    }
    Ok(())
}

#[test]
fn only_the_work_inside_is_timed() -> Result<()> {
    let gpu = unsanitized();
    let mut counts = gpu.zeros(1)?;
    let failed = gpu.time(|| bump(&gpu, &mut counts, 1).and(counts.slice(..2).map(drop)));
    assert!(refusal(failed).starts_with("slice: "));
    bump(&gpu, &mut counts, 1)?;
    assert_eq!(gpu.time(|| Ok(()))?, Duration::ZERO);
    assert_eq!(gpu.download(&counts)?, [2]);
    Ok(())
}

fn work(gpu: &Gpu, bumps: u32) -> Result<()> {
    let (mut counts, more) = (gpu.zeros(1)?, gpu.upload(&[7])?);
    (0..bumps).try_for_each(|_| bump(gpu, &mut counts, 1))?;
    gpu.launch(Merge { counts: &mut counts, more: &more, params: MergeParams { n: 1, step: 1 } })?;
    assert_eq!(gpu.download(&counts)?, [bumps + 7]);
    Ok(())
}

fn traced(trace: &str) -> Vec<String> {
    let trace: serde_json::Value = serde_json::from_str(trace).unwrap();
    let slices = trace["traceEvents"].as_array().unwrap().iter().filter(|it| it["ph"] == "X");
    slices.map(|slice| slice["name"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn a_profile_counts_each_launch_once() -> Result<()> {
    let gpu = sharing(GpuOptions::new().sanitize(false).profile(true))?;
    work(&gpu, 1100)?;
    let profile = gpu.profile()?;
    let mut rows: Vec<_> = profile.kernels().into_iter().map(|it| (it.name, it.launches)).collect();
    rows.sort();
    assert_eq!(rows, [("bump".into(), 1100), ("merge".into(), 1)]);
    assert_eq!(traced(&profile.trace()), [vec!["bump"; 1100], vec!["merge"]].concat());
    assert!(gpu.profile()?.kernels().is_empty());
    let off = sharing(GpuOptions::new().sanitize(false).profile(false))?;
    assert!(refusal(off.profile()).starts_with("cannot profile: turn on"));
    Ok(())
}

#[test]
fn the_variable_asks_for_a_table_and_a_trace() -> Result<()> {
    if is_child() {
        return work(&Gpu::new()?, 2);
    }
    let folder = tempfile::tempdir().unwrap();
    let trace = folder.path().join("trace.json");
    let table = child(&[("CERA_PROFILE", "1"), ("CERA_TRACE", trace.to_str().unwrap())]);
    assert!(table.lines().any(|row| row.split_whitespace().take(2).eq(["bump", "2"])), "{table}");
    assert_eq!(traced(&std::fs::read_to_string(trace).unwrap()), ["bump", "bump", "merge"]);
    Ok(())
}
