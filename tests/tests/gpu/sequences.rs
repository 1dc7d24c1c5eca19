//! Work that is recorded once and replayed.

use cera_runtime::{Error, GpuOptions, ParamValue};

use crate::*;

#[kernel("prefix.wgsl")]
struct Prefix;

#[test]
fn a_replay_does_what_was_recorded_on_the_contents_of_the_time() -> Result<()> {
    let gpu = unsanitized();
    let (mut input, mut sum, mut last) = (gpu.zeros(1)?, gpu.zeros(1)?, gpu.zeros(1)?);
    let sequence = gpu.record(|| {
        let (mut scratch, params) = (gpu.zeros(1)?, MergeParams { n: 1, step: 2 });
        gpu.launch(Merge { counts: &mut scratch, more: &input, params })?;
        gpu.launch(Merge { counts: &mut sum, more: &scratch, params })?;
        gpu.copy(&scratch, &mut last)?;
        gpu.write(&mut input, &[1000])
    })?;
    assert_eq!(gpu.download(&input)?, [0]);
    for value in [1, 10] {
        gpu.write(&mut input, &[value])?;
        gpu.replay(&sequence)?;
    }
    drop(input);
    gpu.replay(&gpu.record(|| gpu.replay(&sequence).and(gpu.replay(&sequence)))?)?;
    assert_eq!((gpu.download(&sum)?, gpu.download(&last)?), (vec![8044], vec![2000]));
    assert_eq!(
        refusal(crate::unsanitized().replay(&sequence)),
        "replay: the sequence belongs to another Gpu"
    );
    Ok(())
}

#[test]
fn replayed_launches_are_specialised() -> Result<()> {
    let gpu = unsanitized();
    let mut counts = gpu.zeros(1)?;
    let sequence = gpu.record(|| bump(&gpu, &mut counts, 1).and(bump(&gpu, &mut counts, 4)))?;
    (0..1500).try_for_each(|_| gpu.replay(&sequence))?;
    gpu.settle();
    assert!(
        gpu.route(Bump { counts: &mut counts, params: BumpParams { n: 1, step: 4 } })?.specialised
    );
    assert_eq!(gpu.download(&counts)?, [7500]);
    Ok(())
}

#[test]
fn a_recording_takes_only_its_own_thread_and_gpu() -> Result<()> {
    let (gpu, other) = (unsanitized(), unsanitized());
    let (mut counts, mut elsewhere) = (gpu.zeros(1)?, other.zeros(1)?);
    let failed = gpu.record(|| {
        bump(&gpu, &mut counts, 1)?;
        bump(&other, &mut elsewhere, 10)?;
        std::thread::scope(|scope| scope.spawn(|| bump(&gpu, &mut counts, 100)).join().unwrap())?;
        gpu.download(&counts).map(drop)
    });
    assert!(refusal(failed).starts_with("download: cannot be used inside `Gpu::record`"));
    assert_eq!((gpu.download(&counts)?, other.download(&elsewhere)?), (vec![100], vec![10]));
    Ok(())
}

#[test]
fn the_sanitizer_sees_a_replay() -> Result<()> {
    let gpu = sharing(GpuOptions::new().sanitize(true))?;
    let (mut marks, too_few) = (gpu.zeros(4)?, gpu.upload(&[3u32, 1, 1])?);
    let launch = Grid { marks: &mut marks, params: GridParams { n: 4 } };
    let sequence = gpu.record(|| gpu.launch_indirect(launch, &too_few))?;
    assert!(matches!(gpu.replay(&sequence), Err(Error::Sanitizer(_))));
    Ok(())
}

#[test]
fn a_replay_follows_new_values_and_leaves_the_pipelines_of_the_old() -> Result<()> {
    let gpu = gpu();
    let (mut cells, params) = (gpu.zeros(16)?, PrefixParams { position: 0, gain: 1.0 });
    let sequence = gpu.record(|| gpu.launch(Prefix { cells: &mut cells, params }))?;
    gpu.warm(|| gpu.replay(&sequence))?;
    gpu.clear(&mut cells)?;
    (0..16).try_for_each(|position| gpu.replay_with(&sequence, [("position", position)]))?;
    let both = [("prefix::position", ParamValue::from(1usize)), ("gain", 0.5.into())];
    gpu.replay(&gpu.record(|| gpu.replay_with(&sequence, both))?)?;
    gpu.replay(&sequence)?;
    let mut expected: Vec<f32> = (1..=16u8).rev().map(f32::from).collect();
    expected[..2].copy_from_slice(&[17.5, 15.5]);
    assert_eq!(gpu.download(&cells)?, expected);
    Ok(())
}

#[test]
fn a_replay_with_a_wrong_value_queues_nothing() -> Result<()> {
    let gpu = gpu();
    let (mut counts, mut cells, mut y) = (gpu.zeros(1)?, gpu.zeros(4)?, gpu.zeros(4)?);
    let sequence = gpu.record(|| {
        bump(&gpu, &mut counts, 1)?;
        gpu.launch(Prefix { cells: &mut cells, params: PrefixParams { position: 0, gain: 1.0 } })?;
        gpu.launch(Affine { x: &cells, y: &mut y, params: AffineParams { n: 4, gain: 1.0 } })
    })?;
    let cases: [(&str, ParamValue, &str); 7] = [
        ("position", 4.into(), "prefix: requires count <= all, but count = 5, all = 4"),
        ("gain", (-0.5).into(), "prefix: requires gain > 0, but gain = -0.5"),
        ("position", (-1).into(), "replay: `position` is -1, but prefix takes a u32"),
        ("position", 1.0.into(), "replay: `position` is 1.0, but prefix takes a u32"),
        ("count", 1.into(), "replay: `count` is computed by prefix as position + 1"),
        ("n", 4.into(), "replay: `n` was recorded as 1 for bump and as 4 for affine_f32"),
        ("pos", 1.into(), "replay: `pos` is no param of the sequence, which has affine_f32::gain"),
    ];
    for (name, value, message) in cases {
        let refused = refusal(gpu.replay_with(&sequence, [(name, value)]));
        assert!(refused.starts_with(message), "{refused}");
    }
    assert_eq!(gpu.download(&counts)?, [0]);
    Ok(())
}
