//! Times the candidates on the caller's own buffers, and leaves those as they were.

use std::time::{Duration, Instant};

use wgpu::BufferUsages;

use super::{Contest, Entrant, Run, is_refusal};
use crate::memory::{Region, Transfer};
use crate::sequence::{Mode, Step, divert};
use crate::specialise::Eager;
use crate::{Buffer, Gpu, Input, Result, Sequence};

/// A sample repeats a candidate until it takes about this long…
const SAMPLE: Duration = Duration::from_millis(1);
/// …but not more often than this.
const REPEATS: u32 = 32;
const ROUNDS: u32 = 5;
/// No further round starts after this long.
const BUDGET: Duration = Duration::from_millis(250);
/// A first run pays for the driver's last preparations. One that takes this long has hidden them.
const LONG_RUN: Duration = Duration::from_secs(1);

/// The best time of each entrant, or `None` if what they write cannot be put back.
pub(super) fn measure<'a>(
    gpu: &Gpu,
    contest: &'a Contest<'_>,
    run: Run<'_>,
) -> Result<Option<Vec<(&'a Entrant, Duration)>>> {
    let (mut entrants, mut sequences) = (Vec::new(), Vec::new());
    for entrant in &contest.entrants {
        match gpu.record(|| run(entrant.index)) {
            Ok(sequence) => {
                entrants.push(entrant);
                sequences.push(sequence);
            }
            Err(error) if is_refusal(&error) => {}
            Err(error) => return Err(error),
        }
    }
    let mut times = None;
    // The caller may itself be recording.
    divert(gpu, Mode::Live, || {
        if let Some(backup) = Backup::of(gpu, &sequences)? {
            let raced = race(gpu, &sequences, &backup);
            backup.restore(gpu)?;
            times = Some(raced?);
        }
        Ok(())
    })?;
    let times = times.filter(|times| !times.is_empty());
    Ok(times.map(|times| entrants.into_iter().zip(times).collect()))
}

fn steps(sequences: &[Sequence]) -> impl Iterator<Item = &Step> {
    sequences.iter().flat_map(|sequence| &sequence.steps).map(|step| &**step)
}

/// The sequences take turns, so that a change of clock speed or load meets them all.
fn race(gpu: &Gpu, sequences: &[Sequence], backup: &Backup<'_>) -> Result<Vec<Duration>> {
    let sample = |sequence, repeats: u32| -> Result<Duration> {
        let time = gpu.stopwatch(false, || (0..repeats).try_for_each(|_| gpu.replay(sequence)))?;
        backup.restore(gpu)?;
        Ok(time / repeats)
    };
    // A pipeline is tried on the data that its launch finds, so the launches must run.
    gpu.eagerly(Eager::Exact, || sequences.iter().try_for_each(|it| sample(it, 1).map(drop)))?;
    let first_runs = sequences.iter().map(|sequence| sample(sequence, 1));
    let mut times = first_runs.collect::<Result<Vec<_>>>()?;
    let start = Instant::now();
    for round in 0..ROUNDS {
        let best = times.iter().copied().min().unwrap_or_default();
        for (sequence, time) in sequences.iter().zip(&mut times) {
            let beaten = round > 1 && *time > 2 * best;
            if !beaten && (*time < LONG_RUN || (round == 0 && best < LONG_RUN)) {
                let repeats = SAMPLE.div_duration_f64(*time).clamp(1.0, REPEATS.into());
                *time = sample(sequence, repeats as u32)?.min(*time);
            }
        }
        if start.elapsed() > BUDGET {
            break;
        }
    }
    Ok(times)
}

/// Each range that a candidate writes, and a copy of it.
struct Backup<'a>(Vec<(Region<'a>, Buffer<u8>)>);

impl<'a> Backup<'a> {
    fn of(gpu: &Gpu, sequences: &'a [Sequence]) -> Result<Option<Self>> {
        let mut saved: Vec<(Region<'a>, Buffer<u8>)> = Vec::new();
        for output in steps(sequences).flat_map(Step::outputs) {
            let usage = BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
            let region = output.map(|held| held.region());
            let Some(region) = region.filter(|region| region.raw().usage().contains(usage)) else {
                return Ok(None);
            };
            let source = Region { size: region.size.next_multiple_of(4), ..region };
            let place = |region: &Region<'_>| (region.allocation.id, region.offset, region.size);
            if saved.iter().any(|(other, _)| place(other) == place(&source)) {
                continue;
            }
            let copy = match gpu.scratch(source.size as usize) {
                Ok(copy) => copy,
                Err(error) if is_refusal(&error) => return Ok(None),
                Err(error) => return Err(error),
            };
            gpu.transfer(Transfer::Copy { source, target: whole(&copy) })?;
            saved.push((source, copy));
        }
        Ok(Some(Backup(saved)))
    }

    fn restore(&self, gpu: &Gpu) -> Result<()> {
        self.0.iter().try_for_each(|(target, copy)| {
            gpu.transfer(Transfer::Copy { source: whole(copy), target: *target })
        })
    }
}

fn whole(buffer: &dyn Input<u8>) -> Region<'_> {
    buffer.region()
}
