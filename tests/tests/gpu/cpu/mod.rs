//! `Gpu::cpu`: the runtime's calls on the interpreter. The oracle compares its results with a device's.

mod faults;
mod textures;

use cera_kernels::{Framing, Mel, MelSettings, Runner};
use cera_runtime::{Error, FindingKind};

use crate::*;

fn cpu() -> Gpu {
    Gpu::cpu().expect("it needs nothing")
}

/// What a launch that must fail has run into.
#[track_caller]
fn found(outcome: Result<()>) -> cera_runtime::Finding {
    match outcome {
        Err(Error::Cpu(finding)) => *finding,
        other => panic!("expected a fault, not {other:?}"),
    }
}

fn affine(gpu: &Gpu, x: &dyn cera_runtime::Input<f32>) -> Result<Vec<f32>> {
    let (mut y, params) = (gpu.scratch(x.len())?, AffineParams { n: x.len() as u32, gain: 2.0 });
    gpu.launch(Affine { x, y: &mut y, params })?;
    gpu.download(&y)
}

#[test]
fn it_needs_no_driver() -> Result<()> {
    if !is_child() {
        let hidden =
            ["VK_DRIVER_FILES", "VK_ICD_FILENAMES", "LD_LIBRARY_PATH"].map(|it| (it, "/-"));
        child(&[&hidden[..], &[("WGPU_BACKEND", "vulkan"), ("CERA_CPU", "1")]].concat());
        return Ok(());
    }
    assert!(matches!(GpuOptions::new().cpu(false).open(), Err(Error::NoDevice(_))));
    for gpu in [Gpu::cpu()?, Gpu::new()?] {
        assert_eq!(affine(&gpu, &gpu.upload(&[1.0, -3.0])?)?, [3.0, -5.0]);
    }
    Ok(())
}

#[test]
fn transfers_and_launches_keep_their_order() -> Result<()> {
    let gpu = cpu();
    let (mut counts, mut copy) = (gpu.zeros::<u32>(70)?, gpu.scratch(70)?);
    gpu.write(&mut counts.slice_mut(63..66)?, &[1, 2, 3])?;
    bump(&gpu, &mut counts.slice_mut(64..)?, 10)?;
    gpu.copy(&counts, &mut copy)?;
    let before = gpu.download_async(&counts.slice(62..67)?);
    gpu.clear(&mut counts.slice_mut(..65)?)?;
    gpu.launch(Merge { counts: &mut counts, more: &copy, params: MergeParams { n: 70, step: 2 } })?;
    assert_eq!(pollster::block_on(before)?, [0, 1, 12, 13, 10]);
    assert_eq!(gpu.download(&counts.slice(62..67)?)?, [0, 2, 24, 39, 30]);
    assert!(affine(&gpu, &gpu.upload(&[])?)?.is_empty());
    assert_eq!(gpu.memory().current, 560);
    Ok(())
}

#[test]
fn it_refuses_what_a_device_does() -> Result<()> {
    let gpu = GpuOptions::new().cpu(true).limits(wgpu::Limits::default()).open()?;
    let mut lanes = gpu.zeros(2)?;
    let params = TunedParams { n: 2, LANES: 257, ..Default::default() };
    assert!(matches!(gpu.launch(Tuned { lanes: &mut lanes, params }), Err(Error::Limit { .. })));
    let params = TunedParams { n: 3, LANES: 2, NEGATE: true, ..params };
    assert!(matches!(gpu.launch(Tuned { lanes: &mut lanes, params }), Err(Error::Contract(_))));
    gpu.launch(Tuned { lanes: &mut lanes, params: TunedParams { n: 2, ..params } })?;
    assert_eq!(gpu.download(&lanes)?, [-0.0, -0.25]);
    assert!(refusal(cpu().download(&lanes)).ends_with("belongs to another Gpu"));
    assert!(refusal(cpu().wrap::<f32>(lanes.raw().clone())).contains("another device"));
    Ok(())
}

#[test]
fn it_replays_tunes_warms_and_profiles() -> Result<()> {
    let gpu = GpuOptions::new().cpu(true).profile(true).open()?;
    let mut counts = gpu.upload(&[1, 2])?;
    let step = gpu.record(|| bump(&gpu, &mut counts, 10))?;
    assert!(!gpu.time(|| gpu.replay(&step).and(gpu.replay(&step)))?.is_zero());
    gpu.warm(|| bump(&gpu, &mut counts, 100))?;
    assert_eq!(gpu.tune("bump", &[2], &[1000, 5], |step| bump(&gpu, &mut counts, step))?, 1000);
    assert_eq!(gpu.download(&counts)?, [1121, 1122]);
    assert_eq!(gpu.profile()?.kernels()[0].launches, 4);
    Ok(())
}

#[test]
fn an_indirect_launch_reads_its_count_when_it_runs() -> Result<()> {
    let gpu = cpu();
    let (mut counts, mut groups) = (gpu.zeros(9)?, gpu.scratch::<u32>(3)?);
    let params = BumpParams { n: 9, step: 1 };
    let mut launch = |groups: &_| gpu.launch_indirect(Bump { counts: &mut counts, params }, groups);
    assert_eq!(found(launch(&groups)).kind, FindingKind::UnwrittenRead);
    gpu.write(&mut groups, &[1 << 31, 1, 1])?;
    assert!(matches!(launch(&groups), Err(Error::Limit { .. })));
    gpu.write(&mut groups, &[1, 0, 0])?;
    bump(&gpu, &mut groups, 1)?;
    launch(&groups)?;
    assert_eq!(gpu.download(&counts)?, [1, 1, 1, 1, 1, 1, 1, 1, 0]);
    Ok(())
}

#[test]
fn an_encoded_launch_runs_with_its_pass_and_reports_later() -> Result<()> {
    let gpu = cpu();
    let (mut counts, mut unwritten) = (gpu.upload(&[1, 2])?, gpu.scratch(2)?);
    let (mut own, params) = (OwnPass::new(&gpu), BumpParams { n: 2, step: 5 });
    gpu.encode(&mut own.pass, Bump { counts: &mut counts, params })?;
    gpu.encode(&mut own.pass, Bump { counts: &mut unwritten, params })?;
    assert!(refusal(gpu.download(&counts)).contains("not submitted yet"));
    own.submit(&gpu);
    assert_eq!(found(gpu.wait()).kind, FindingKind::UnwrittenRead);
    assert_eq!(gpu.download(&counts)?, [6, 7]);
    Ok(())
}

#[test]
fn a_pipeline_of_ones_own_is_an_error() {
    let gpu = cpu();
    let scope = gpu.device().push_error_scope(wgpu::ErrorFilter::Validation);
    OwnPass::new(&gpu).pass.dispatch_workgroups(1, 1, 1);
    let error = pollster::block_on(scope.pop()).unwrap();
    assert!(error.to_string().contains("cannot dispatch a pipeline of your own"), "{error}");
}

#[test]
fn what_scratch_lacks_goes_with_a_copy_and_is_mended_by_a_write() -> Result<()> {
    let gpu = cpu();
    let (mut scratch, mut copy) = (gpu.scratch::<f32>(4)?, gpu.zeros(5)?);
    gpu.write(&mut scratch.slice_mut(..3)?, &[1.0; 3])?;
    assert!(gpu.download(&scratch)?[3].is_nan());
    gpu.copy(&scratch, &mut copy.slice_mut(1..)?)?;
    let finding = found(affine(&gpu, &copy).map(drop));
    assert_eq!((finding.kind, finding.invocation), (FindingKind::UnwrittenRead, Some([4, 0, 0])));
    assert!(finding.to_string().starts_with("affine_f32: affine.wgsl:15: "), "{finding}");
    gpu.clear(&mut copy.slice_mut(4..)?)?;
    assert_eq!(affine(&gpu, &copy)?, [1.0, 3.0, 3.0, 3.0, 1.0]);
    Ok(())
}

#[test]
fn an_infinity_is_a_fault_on_request() -> Result<()> {
    let (plain, strict) = (cpu(), GpuOptions::new().cpu(true).finite(true).open()?);
    let run = |gpu: &Gpu| affine(gpu, &gpu.upload(&[1.0, f32::MAX])?);
    assert_eq!(run(&plain)?, [3.0, f32::INFINITY]);
    let finding = found(run(&strict).map(drop));
    assert_eq!((finding.kind, finding.invocation), (FindingKind::NotFinite, Some([1, 0, 0])));
    Ok(())
}

/// Its kernels are in all three languages.
#[test]
fn a_spectrogram_is_the_devices() -> cera_kernels::Result<()> {
    let settings = MelSettings { framing: Framing { n_fft: 64, hop: 32 }, n_mel: 7, eps: 1e-10 };
    let samples = cera_tests::support::noise(1, 200);
    let run =
        |gpu: Gpu| Mel::new(&gpu, 16_000, settings)?.spectrogram(&Runner::new(&gpu), &samples);
    let (ours, theirs) = (run(cpu())?, run(gpu())?);
    assert_eq!(ours.values().len(), 49);
    for (ours, theirs) in ours.values().iter().zip(theirs.values()) {
        assert!((ours - theirs).abs() < 1e-4, "{ours} is not {theirs}");
    }
    Ok(())
}
