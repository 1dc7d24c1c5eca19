//! Choosing among implementations, and what is kept on disk.

use std::fs;
use std::path::{Path, PathBuf};

use cera_runtime::{Bound, Buffer, Call, Error, GpuOptions, Kernel, wgpu};
use serde_json::Value;

use crate::*;

/// Ways to add 6 to each counter, in place.
#[derive(Clone, Copy, Debug, Hash, PartialEq)]
enum Way {
    Once,
    Thrice,
    Scratch,
    /// It is refused after its first launch, unless the length is even.
    Pairs,
    NeedsF16,
}
use Way::*;

fn add(gpu: &Gpu, counts: &mut Buffer<u32>, way: Way) -> Result<()> {
    let n = counts.len() as u32;
    match way {
        Once => bump(gpu, counts, 6),
        Thrice => (0..3).try_for_each(|_| bump(gpu, counts, 2)),
        Scratch => {
            let mut more = gpu.zeros(counts.len())?;
            bump(gpu, &mut more, 3)?;
            gpu.launch(Merge { counts, more: &more, params: MergeParams { n, step: 2 } })
        }
        Pairs => {
            bump(gpu, counts, 1)?;
            gpu.launch(Bump { counts, params: BumpParams { n: n / 2 * 2, step: 5 } })
        }
        NeedsF16 => {
            gpu.launch(Halves { values: &mut gpu.zeros(2)?, params: HalvesParams { n: 2 } })?;
            bump(gpu, counts, 6)
        }
    }
}

/// Tunes, checks the result, and returns the choice and how often a candidate was called.
fn tune(gpu: &Gpu, n: usize, ways: &[Way]) -> Result<(Way, usize)> {
    let (mut counts, mut calls) = (gpu.upload(&vec![1; n])?, 0);
    let way = gpu.tune("add/../six", &[n as u32], ways, |way| {
        calls += 1;
        add(gpu, &mut counts, way)
    })?;
    assert_eq!(gpu.download(&counts)?, vec![7; n]);
    Ok((way, calls))
}

fn files(root: &Path, folder: &str) -> Vec<PathBuf> {
    fs::read_dir(root.join(folder)).into_iter().flatten().map(|it| it.unwrap().path()).collect()
}

#[test]
fn a_choice_is_measured_once_and_remembered() -> Result<()> {
    let root = tempfile::tempdir().unwrap();
    let open = || sharing(GpuOptions::new().sanitize(false).cache(root.path()));
    let (gpu, ways) = (open()?, [Thrice, Scratch, Once]);
    // Each is surveyed, each is recorded, and one runs.
    let (way, calls) = tune(&gpu, 3, &ways)?;
    assert_eq!(calls, 7);
    assert_eq!(tune(&gpu, 3, &ways)?, (way, 1));
    assert_eq!(tune(&open()?, 3, &ways)?, (way, 4));

    let [file] = &files(root.path(), "tuning-v1")[..] else { panic!("there should be one file") };
    let text = fs::read_to_string(file).unwrap();
    let stored = &serde_json::from_str::<Value>(&text).unwrap()["choices"][0];
    let time = |way: Way| stored["gpu_us"][format!("{way:?}")].as_f64().unwrap();
    assert!(ways.iter().all(|&other| time(way) <= time(other)), "{stored}");

    assert_eq!(tune(&gpu, 5, &ways)?.1, 7, "another signature");
    assert_eq!(tune(&gpu, 3, &ways[1..])?.1, 5, "other candidates");
    let wrong_index = text.replace("\"index\":", "\"index\":9");
    for damaged in [&text[..text.len() / 2], "", "[]", "{\"choices\":[4,null]}", &wrong_index] {
        fs::write(file, damaged).unwrap();
        assert_eq!((tune(&open()?, 3, &ways)?.1, tune(&open()?, 3, &ways)?.1), (7, 4));
    }

    // The same names now stand for other shaders.
    let (gpu, mut calls) = (open()?, 0);
    let mut counts = gpu.zeros(3)?;
    gpu.tune("add/../six", &[3], &ways, |_| {
        calls += 1;
        add(&gpu, &mut counts, Scratch)
    })?;
    assert_eq!(calls, 7);
    Ok(())
}

/// Its name and its keys are digests of the adapter and the shaders, so those are filled in here.
#[test]
fn a_file_of_choices_in_format_1_opens() -> Result<()> {
    let root = tempfile::tempdir().unwrap();
    let open = || sharing(GpuOptions::new().sanitize(false).cache(root.path()));
    tune(&open()?, 3, &[Once, Thrice])?;
    let [file] = &files(root.path(), "tuning-v1")[..] else { panic!("there should be one file") };
    let fresh: Value = serde_json::from_slice(&fs::read(file).unwrap()).unwrap();
    let fixture = include_str!("../../fixtures/tuning-v1.json");
    fs::write(file, fixture.replace("KEY", fresh["choices"][0]["key"].as_str().unwrap())).unwrap();
    // Both are surveyed, and the stored one runs, though it is the slower.
    assert_eq!(tune(&open()?, 3, &[Once, Thrice])?, (Thrice, 3));
    Ok(())
}

#[test]
fn candidates_that_do_not_fit_are_passed_over() -> Result<()> {
    let gpu = GpuOptions::new()
        .sanitize(false)
        .without_features(wgpu::Features::all())
        .without_cache()
        .open()?;
    assert_eq!(tune(&gpu, 3, &[NeedsF16, Pairs, Thrice])?.0, Thrice);
    assert_ne!(tune(&gpu, 4, &[NeedsF16, Pairs, Thrice])?.0, NeedsF16);
    assert!(refusal(tune(&gpu, 3, &[NeedsF16, Pairs])).starts_with("bump: counts has 3 elements"));
    assert_eq!(refusal(tune(&gpu, 3, &[])), "add/../six: has no candidates");

    // One signature for two lengths, of which the remembered choice accepts only the first.
    let mut counts = gpu.zeros::<u32>(2)?;
    for (len, expected) in [(1, 1), (2, 2)] {
        let counts = &mut counts.slice_mut(..len)?;
        let run = |n| gpu.launch(Bump { counts, params: BumpParams { n, step: n } });
        assert_eq!(gpu.tune("any length", &[], &[1, 2], run)?, expected);
    }
    assert_eq!(gpu.download(&counts)?, [3, 2]);
    Ok(())
}

#[test]
fn an_error_of_the_driver_ends_the_call() -> Result<()> {
    let gpu = unsanitized();
    let mut broken = Bump::kernel().program().clone();
    broken.plain = "no shader".into();
    let (broken, mut counts) = (Kernel::new(broken), gpu.zeros::<u32>(2)?);
    let mut run = |len: u32, way: Option<u32>| {
        let counts = &mut counts.slice_mut(..len as usize)?;
        let Some(n) = way else {
            let arguments = [len, 1].map(u32::to_le_bytes).concat();
            return gpu.launch(Call::new(&broken, &arguments, &[Bound::output(counts)]));
        };
        gpu.launch(Bump { counts, params: BumpParams { n, step: 1 } })
    };
    let measured = gpu.tune("measured", &[], &[Some(1), None], |way| run(1, way)).unwrap_err();

    // The remembered choice refuses the second length, and the broken one is next in line.
    let (ways, too_long) = ([Some(1), None, Some(2)], Some(9));
    gpu.tune("next", &[], &ways, |way| run(1, way.or(too_long)))?;
    let next = gpu.tune("next", &[], &ways, |way| run(2, way)).unwrap_err();
    for error in [measured, next] {
        assert!(matches!(error, Error::Backend { .. }) && !error.is_refusal(), "{error}");
    }
    assert_eq!(gpu.download(&counts)?, [1, 0]);
    Ok(())
}

#[test]
fn some_modes_measure_nothing() -> Result<()> {
    let root = tempfile::tempdir().unwrap();
    for options in
        [GpuOptions::new().sanitize(false).autotune(false), GpuOptions::new().sanitize(true)]
    {
        let gpu = sharing(options.cache(root.path()))?;
        assert_eq!(tune(&gpu, 3, &[Pairs, Thrice, Once])?, (Thrice, 4));
    }
    assert!(files(root.path(), "tuning-v1").is_empty());
    Ok(())
}

#[test]
fn tuning_nests_and_can_be_recorded() -> Result<()> {
    // A folder that cannot be made only loses the choices.
    let blocked = tempfile::NamedTempFile::new().unwrap();
    let gpu = sharing(GpuOptions::new().sanitize(false).cache(blocked.path()).profile(true))?;
    let mut counts = gpu.zeros(2)?;
    let sequence = gpu.record(|| {
        let outer = gpu.tune("outer", &[], &[[Once, Once], [Once, Once]], |ways| {
            gpu.tune("inner", &[], &ways, |way| add(&gpu, &mut counts, way)).map(drop)
        });
        outer.map(drop)
    })?;
    assert_eq!(gpu.download(&counts)?, [0, 0]);
    gpu.replay(&sequence)?;
    assert_eq!(gpu.download(&counts)?, [6, 6]);
    assert_eq!(gpu.profile()?.kernels()[0].launches, 1);
    Ok(())
}

#[test]
fn a_damaged_pipeline_cache_is_rebuilt() -> Result<()> {
    let root = tempfile::tempdir().unwrap();
    let run = || tune(&sharing(GpuOptions::new().sanitize(false).cache(root.path()))?, 1, &[Once]);
    run()?;
    let stored = files(root.path(), "pipelines-v1");
    let has_one = unsanitized().device().features().contains(wgpu::Features::PIPELINE_CACHE);
    assert_eq!(stored.len(), usize::from(has_one));
    for file in stored {
        let mut flipped = fs::read(&file).unwrap();
        *flipped.last_mut().unwrap() ^= 1;
        for damaged in [&flipped[..], &flipped[..40], &[]] {
            fs::write(&file, damaged).unwrap();
            run()?;
            assert_ne!(fs::read(&file).unwrap(), damaged);
        }
        run()?;
    }
    Ok(())
}
