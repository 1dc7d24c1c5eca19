//! Work takes effect in the order of its calls, from any number of threads.

use crate::*;

#[test]
fn each_queued_launch_keeps_its_params() -> Result<()> {
    let gpu = unsanitized();
    let mut counts = gpu.zeros(1)?;
    // Enough for several batches, and for the cache to turn over.
    for step in 1..=10_000 {
        bump(&gpu, &mut counts, step)?;
        bump(&gpu, &mut counts, 1)?;
    }
    assert_eq!(gpu.download(&counts)?, [10_000 * 10_001 / 2 + 10_000]);
    Ok(())
}

#[test]
fn a_repeated_launch_runs_each_time() -> Result<()> {
    let gpu = unsanitized();
    let (mut counts, mut copy) = (gpu.zeros(1)?, gpu.zeros(1)?);
    for round in 0..2500 {
        bump(&gpu, &mut counts, 2)?;
        if round == 99 {
            gpu.copy(&counts, &mut copy)?;
        }
    }
    assert_eq!((gpu.download(&counts)?, gpu.download(&copy)?), (vec![5000], vec![200]));
    Ok(())
}

#[test]
fn a_write_does_not_overtake_a_launch() -> Result<()> {
    let gpu = unsanitized();
    let (mut counts, mut more) = (gpu.zeros(1)?, gpu.zeros(1)?);
    let params = MergeParams { n: 1, step: 1 };
    for value in [1, 10, 100] {
        gpu.write(&mut more, &[value])?;
        gpu.launch(Merge { counts: &mut counts, more: &more, params })?;
    }
    gpu.clear(&mut more)?;
    assert_eq!((gpu.download(&counts)?, gpu.download(&more)?), (vec![111], vec![0]));
    Ok(())
}

#[test]
fn a_buffer_may_be_dropped_with_launches_queued() -> Result<()> {
    let gpu = unsanitized();
    let (mut counts, params) = (gpu.zeros(1)?, MergeParams { n: 1, step: 1 });
    for value in 1..=1000 {
        gpu.launch(Merge { counts: &mut counts, more: &gpu.upload(&[value])?, params })?;
    }
    assert_eq!(gpu.download(&counts)?, [500_500]);
    Ok(())
}

#[test]
fn dropped_buffers_give_their_memory_back() -> Result<()> {
    const MIB: u64 = 1 << 20;
    let gpu = Gpu::new()?;
    // Metal has no report. There this checks only that the loop ends.
    let used = || gpu.device().generate_allocator_report().map_or(0, |r| r.total_allocated_bytes);
    let before = used();
    for _ in 0..48 {
        let mut scratch = gpu.zeros::<u32>(16 * MIB as usize / 4)?;
        bump(&gpu, &mut scratch.slice_mut(..1)?, 1)?;
        assert!(used() < before + 320 * MIB);
    }
    // A trial of a specialised pipeline holds on to its launch's buffers.
    gpu.settle();
    gpu.empty_pool();
    gpu.wait()?;
    assert!(used() < before + MIB, "{} bytes are still held", used() - before);
    Ok(())
}

#[test]
fn an_awaited_download_keeps_its_place() -> Result<()> {
    let gpu = pollster::block_on(Gpu::new_async())?;
    let mut counts = gpu.zeros(1)?;
    bump(&gpu, &mut counts, 1)?;
    let first = gpu.download_async(&counts);
    bump(&gpu, &mut counts, 1)?;
    let (second, idle) = (gpu.download_async(&counts), gpu.wait_async());
    drop((counts, gpu));
    let results = std::thread::spawn(|| pollster::block_on(async { (second.await, first.await) }));
    assert_eq!(results.join().unwrap(), (Ok(vec![2]), Ok(vec![1])));
    pollster::block_on(idle)
}

#[test]
fn eight_threads_share_one_gpu() {
    let gpu = unsanitized();
    let work = |thread: u32| -> Result<()> {
        let (mut counts, params) = (gpu.zeros(1)?, MergeParams { n: 1, step: thread });
        for round in 1..=200 {
            gpu.launch(Merge { counts: &mut counts, more: &gpu.upload(&[round])?, params })?;
            if round % 10 == 0 {
                assert_eq!(gpu.download(&counts)?, [thread * round * (round + 1) / 2]);
            }
        }
        Ok(())
    };
    std::thread::scope(|scope| {
        for thread in 1..=8 {
            scope.spawn(move || work(thread).unwrap());
        }
    });
}
