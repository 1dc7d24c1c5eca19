//! What other threads do while one is inside `record`, `tune`, `warm` or `time`.

use cera_runtime::{Buffer, Error};

use crate::*;

/// Runs `work` on another thread, and waits for it.
fn elsewhere<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    std::thread::scope(|scope| scope.spawn(work).join().unwrap())
}

fn merge(gpu: &Gpu, counts: &mut Buffer<u32>, more: &Buffer<u32>) -> Result<()> {
    gpu.launch(Merge { counts, more, params: MergeParams { n: 1, step: 1 } })
}

#[test]
fn unrelated_work_runs_beside_a_recording() -> Result<()> {
    let gpu = unsanitized();
    let (weights, mut ours, mut theirs) = (gpu.upload(&[5])?, gpu.zeros(1)?, gpu.zeros(1)?);
    let sequence = gpu.record(|| {
        let seen = elsewhere(|| {
            merge(&gpu, &mut theirs, &weights)?;
            bump(&gpu, &mut gpu.zeros(1)?, 1)?;
            gpu.download(&theirs)
        })?;
        assert_eq!(seen, [5]);
        // This takes the memory that the other thread has written and dropped.
        let mut scratch = gpu.zeros(1)?;
        merge(&gpu, &mut scratch, &weights)?;
        merge(&gpu, &mut ours, &scratch)
    })?;
    gpu.replay(&sequence).and(gpu.replay(&sequence))?;
    assert_eq!((gpu.download(&ours)?, gpu.download(&theirs)?), (vec![10], vec![5]));
    Ok(())
}

#[test]
fn a_recording_is_refused_whose_buffers_another_thread_used() -> Result<()> {
    type Work = fn(&Gpu, &mut Buffer<u32>, &mut Buffer<u32>) -> Result<()>;
    let gpu = unsanitized();
    let (mut input, mut output) = (gpu.zeros(1)?, gpu.zeros(1)?);
    let theirs: [Work; 6] = [
        |gpu, input, _| bump(gpu, input, 1),
        |gpu, input, _| gpu.write(input, &[1]),
        |gpu, input, _| gpu.replay(&gpu.record(|| bump(gpu, input, 1))?),
        |gpu, _, output| gpu.clear(output),
        |gpu, _, output| merge(gpu, &mut gpu.zeros(1)?, output),
        |gpu, _, output| gpu.download(output).map(drop),
    ];
    for work in theirs {
        for turns in [[true, false], [false, true]] {
            let recorded = gpu.record(|| {
                turns.into_iter().try_for_each(|is_ours| match is_ours {
                    true => merge(&gpu, &mut output, &input),
                    false => elsewhere(|| work(&gpu, &mut input, &mut output)),
                })
            });
            assert!(
                refusal(recorded).starts_with("record: another thread queued work on a buffer")
            );
        }
    }
    gpu.record(|| merge(&gpu, &mut output, &input)).map(drop)
}

#[test]
fn work_that_is_all_handed_to_another_thread_is_no_sequence_and_no_candidate() -> Result<()> {
    let gpu = unsanitized();
    let mut counts = gpu.zeros(1)?;
    assert_eq!(
        refusal(gpu.record(|| elsewhere(|| bump(&gpu, &mut counts, 1)))),
        "record: another thread queued work while this one queued none. That work has run, and is \
         not recorded: queue it from the thread that calls `record`, or before the call"
    );
    let tuned = gpu.tune("add", &[], &[10, 100], |n| elsewhere(|| bump(&gpu, &mut counts, n)));
    assert!(matches!(tuned, Err(Error::OtherThread { subject, .. }) if subject == "tune"));
    assert_eq!(gpu.download(&counts)?, [11]);
    gpu.record(|| Ok(())).map(drop)
}

#[test]
fn threads_tune_side_by_side() -> Result<()> {
    let gpu = unsanitized();
    let step = &gpu.upload(&[6])?;
    let add = |thread: u32| {
        let mut counts = gpu.zeros(1)?;
        for round in 0..3 {
            gpu.tune("add", &[thread, round], &[false, true], |through_scratch| {
                if !through_scratch {
                    return merge(&gpu, &mut counts, step);
                }
                let mut scratch = gpu.zeros(1)?;
                merge(&gpu, &mut scratch, step).and_then(|()| merge(&gpu, &mut counts, &scratch))
            })?;
        }
        gpu.download(&counts)
    };
    std::thread::scope(|scope| {
        for thread in [0, 1, 2].map(|thread| scope.spawn(move || add(thread))) {
            assert_eq!(thread.join().unwrap(), Ok(vec![18]));
        }
    });
    Ok(())
}

#[test]
fn a_panic_ends_a_recording() -> Result<()> {
    let gpu = unsanitized();
    let work = std::panic::AssertUnwindSafe(|| gpu.record(|| panic!("on purpose")));
    assert!(std::panic::catch_unwind(work).is_err());
    let mut counts = gpu.zeros(1)?;
    bump(&gpu, &mut counts, 1)?;
    assert_eq!(gpu.download(&counts)?, [1]);
    Ok(())
}

#[test]
fn warming_and_timing_cover_every_thread_of_one_gpu() -> Result<()> {
    let (gpu, other) = (unsanitized(), unsanitized());
    let (mut counts, mut apart) = (gpu.zeros(1)?, other.zeros(1)?);
    gpu.warm(|| elsewhere(|| bump(&gpu, &mut counts, 1)).and(bump(&other, &mut apart, 1)))?;
    other.settle();
    let params = BumpParams { n: 1, step: 1 };
    assert!(gpu.route(Bump { counts: &mut counts, params })?.specialised);
    assert!(!other.route(Bump { counts: &mut apart, params })?.specialised);
    assert!(!gpu.time(|| elsewhere(|| bump(&gpu, &mut counts, 1)))?.is_zero());
    Ok(())
}
