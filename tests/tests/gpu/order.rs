//! Calls that would overtake a launch in the caller's own pass, or wait for themselves.

use cera_runtime::{Buffer, Error, Misuse};

use crate::*;

fn add(counts: &mut Buffer<u32>, step: u32) -> Bump<'_> {
    Bump { counts, params: BumpParams { n: 1, step } }
}

#[track_caller]
fn assert_overtakes(result: Result<()>) {
    let refused = matches!(result, Err(Error::Resource { misuse: Misuse::Unsubmitted, .. }));
    assert!(refused, "{result:?}");
}

#[test]
fn following_the_advice_gives_the_order_of_the_calls() -> Result<()> {
    type Between = fn(&Gpu, &mut Buffer<u32>) -> Result<()>;
    // Each comes between adding 10 to 1, and adding 100.
    let calls: [(Between, u32); 8] = [
        (|gpu, counts| gpu.write(counts, &[5]), 105),
        (|gpu, counts| gpu.clear(counts), 100),
        (|gpu, counts| gpu.copy(&gpu.upload(&[7])?, counts), 107),
        (|gpu, counts| gpu.copy(counts, &mut gpu.zeros(1)?), 111),
        (|gpu, counts| gpu.launch(add(counts, 1000)), 1111),
        (|gpu, counts| gpu.download(counts).map(|seen| assert_eq!(seen, [11])), 111),
        (|gpu, counts| gpu.replay(&gpu.record(|| gpu.clear(counts))?), 100),
        (|gpu, counts| gpu.write(&mut gpu.wrap(counts.raw().clone())?, &[3]), 103),
    ];
    let gpu = gpu();
    for (between, expected) in calls {
        let (mut counts, mut first) = (gpu.upload(&[1])?, OwnPass::new(&gpu));
        gpu.encode(&mut first.pass, add(&mut counts, 10))?;
        assert_overtakes(between(&gpu, &mut counts));
        gpu.wait()?;
        let commands = first.finish();
        assert_overtakes(between(&gpu, &mut counts));
        gpu.queue().submit([commands]);
        between(&gpu, &mut counts)?;
        gpu.flush()?;
        let mut second = OwnPass::new(&gpu);
        gpu.encode(&mut second.pass, add(&mut counts, 100))?;
        second.submit(&gpu);
        assert_eq!(gpu.download(&counts)?, [expected]);
    }
    Ok(())
}

#[test]
fn an_input_can_be_read_meanwhile_but_not_written() -> Result<()> {
    let gpu = gpu();
    let (mut x, mut y, mut own) = (gpu.upload(&[2.0])?, gpu.zeros(1)?, OwnPass::new(&gpu));
    let params = AffineParams { n: 1, gain: 3.0 };
    gpu.encode(&mut own.pass, Affine { x: &x, y: &mut y, params })?;
    assert_eq!(gpu.download(&x)?, [2.0]);
    gpu.launch(Affine { x: &x, y: &mut gpu.zeros(1)?, params })?;
    assert_eq!(
        refusal(gpu.write(&mut x, &[9.0])),
        "write: the target is used by an encoded launch that is not submitted yet, and this call \
         would overtake it: submit that encoder first"
    );
    own.submit(&gpu);
    assert_eq!(gpu.download(&y)?, [7.0]);
    Ok(())
}

#[test]
fn only_a_pass_that_can_still_run_is_in_the_way() -> Result<()> {
    let gpu = gpu();
    let mut counts = gpu.upload(&[0])?;
    for (frame, submitted) in (0..40).zip([1, 1, 3, 0].into_iter().cycle()) {
        for _ in 0..submitted {
            let mut own = OwnPass::new(&gpu);
            gpu.encode(&mut own.pass, add(&mut counts, 1))?;
            own.submit(&gpu);
        }
        if frame % 3 == 0 {
            let mut abandoned = OwnPass::new(&gpu);
            gpu.encode(&mut abandoned.pass, add(&mut counts, 1))?;
            assert_overtakes(gpu.write(&mut counts, &[frame]));
        }
        gpu.write(&mut counts, &[frame])?;
    }
    assert_eq!(gpu.download(&counts)?, [39]);
    Ok(())
}

#[test]
fn what_is_submitted_to_our_queue_follows_our_work() -> Result<()> {
    let gpu = gpu();
    let mut counts = gpu.upload(&[1])?;
    gpu.launch(add(&mut counts, 10))?;
    gpu.queue().write_buffer(counts.raw(), 0, &5u32.to_le_bytes());
    assert_eq!(gpu.download(&counts)?, [5]);
    Ok(())
}

#[test]
fn a_callback_that_would_wait_for_itself_is_refused() -> Result<()> {
    // On a device of its own, no other test's submission runs the callback.
    let gpu = Gpu::new()?;
    let (inner, (sender, outcome)) = (gpu.clone(), std::sync::mpsc::channel());
    gpu.queue().on_submitted_work_done(move || sender.send(inner.flush()).unwrap());
    gpu.flush()?;
    gpu.time(|| Ok(()))?;
    assert_eq!(outcome.recv(), Ok(Err(Error::InCallback)));
    gpu.wait()
}

#[test]
fn transfers_keep_their_place_among_encoded_launches() -> Result<()> {
    for gpu in [gpu(), sharing(GpuOptions::new().sanitize(true))?, Gpu::cpu()?] {
        let (mut counts, mut kept) = (gpu.upload(&[1])?, gpu.upload(&[9u32; 4])?);
        let mut encoder = gpu.device().create_command_encoder(&Default::default());
        gpu.clear(&mut counts)?;
        let unflushed = gpu.encode_write(&mut encoder, &mut counts, &[5]);
        assert!(matches!(unflushed, Err(Error::Resource { misuse: Misuse::Unflushed, .. })));
        gpu.flush()?;
        let too_long = gpu.encode_write(&mut encoder, &mut counts, &[5, 6]);
        assert_eq!(refusal(too_long), "write: the target has 1 elements, needs 2");
        for (at, start) in [Some(20), Some(30), None].into_iter().enumerate() {
            match start {
                Some(start) => gpu.encode_write(&mut encoder, &mut counts, &[start])?,
                None => gpu.encode_clear(&mut encoder, &mut counts)?,
            }
            gpu.encode(&mut encoder.begin_compute_pass(&Default::default()), add(&mut counts, 2))?;
            gpu.encode_copy(&mut encoder, &counts, &mut kept.slice_mut(at..at + 1)?)?;
        }
        assert_overtakes(gpu.download(&kept).map(drop));
        gpu.queue().submit([encoder.finish()]);
        assert_eq!(gpu.download(&kept)?, [22, 32, 2, 9]);
    }
    Ok(())
}
