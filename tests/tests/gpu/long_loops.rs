//! A long loop gives its result, or is refused by a driver that would cut it short.
//!
//! To see the refusals, run these with `VK_DRIVER_FILES` naming the lavapipe of Mesa 22.

use cera_runtime::Error;

use crate::*;

#[kernel("laps.wgsl", entry = "fixed")]
struct Fixed;

#[kernel("laps.wgsl", entry = "listed")]
struct Listed;

fn lap(start: u32, rounds: u32) -> u32 {
    (0..rounds).fold(start, |state, round| state.wrapping_mul(33) ^ round)
}

/// Whether `outcome` is a success. It must be unless the launch has more `rounds` than the driver.
#[track_caller]
fn ran(gpu: &Gpu, rounds: u32, outcome: Result<()>) -> Result<bool> {
    let is_cut = gpu.loop_limit()?.is_some_and(|limit| rounds > limit);
    match outcome {
        Err(Error::LoopsCut { .. }) if is_cut => Ok(false),
        outcome => outcome.map(|()| assert!(!is_cut)).map(|()| true),
    }
}

#[test]
fn rounds_from_the_params() -> Result<()> {
    let gpu = gpu();
    for (rounds, encoded) in [(60_000, false), (90_000, false), (60_000, true), (90_000, true)] {
        let (mut states, mut own) = (gpu.upload(&[1, 2])?, OwnPass::new(&gpu));
        let launch = Fixed { states: &mut states, params: FixedParams { rounds } };
        let outcome = if encoded { gpu.encode(&mut own.pass, launch) } else { gpu.launch(launch) };
        own.submit(&gpu);
        let done = if ran(&gpu, rounds, outcome)? { rounds } else { 0 };
        assert_eq!(gpu.download(&states)?, [lap(1, done), lap(2, done)]);
    }
    Ok(())
}

#[test]
fn rounds_from_a_buffer_in_branches_that_lanes_take_in_turn() -> Result<()> {
    let gpu = gpu();
    let (mut states, mut lengths) = (gpu.zeros(2)?, gpu.zeros(2)?);
    let sequence = gpu.record(|| gpu.launch(Listed { states: &mut states, lengths: &lengths }))?;
    for [a, b] in [[5, 20_000], [40_000, 40_000], [7, 9]] {
        gpu.write(&mut states, &[1, 2])?;
        gpu.write(&mut lengths, &[a, b])?;
        let ran = ran(&gpu, a + b, gpu.replay(&sequence))?;
        let expected = if ran { [lap(1, a), lap(2, b)] } else { [1, 2] };
        assert_eq!(gpu.download(&states)?, expected);
    }
    Ok(())
}

#[test]
fn rounds_that_only_the_callers_pass_will_know() -> Result<()> {
    let gpu = gpu();
    let (mut states, lengths) = (gpu.upload(&[1, 2])?, gpu.upload(&[90_000, 0])?);
    let mut own = OwnPass::new(&gpu);
    gpu.encode(&mut own.pass, Listed { states: &mut states, lengths: &lengths })?;
    own.submit(&gpu);
    let right = gpu.download(&states).map(|states| assert_eq!(states, [lap(1, 90_000), 2]));
    ran(&gpu, 90_000, right).map(drop)
}
