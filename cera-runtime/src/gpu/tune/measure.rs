//! Times the candidates on the caller's own buffers, and leaves those as they were.

use std::sync::Arc;
use std::time::Duration;

use wgpu::BufferUsages;

use super::{Run, fits};
use crate::error::{Error, Result};
use crate::gpu::Gpu;
use crate::memory::{Buffer, Input, Region, Transfer};
use crate::optimise::sequence::{Mode, Step};
use crate::optimise::specialise::Eager;
use crate::optimise::tune::race::race;
use crate::optimise::tune::{Contest, Entrant};

type Steps = Vec<Arc<Step>>;

/// The best time of each entrant, or `None` if what they write cannot be put back. The caller may
/// itself be recording, so all that must run here is queued whatever the mode.
pub(super) fn measure<'a>(
    gpu: &Gpu,
    contest: &'a Contest<'_>,
    run: Run<'_>,
) -> Result<Option<Vec<(&'a Entrant, Duration)>>> {
    let (mut entrants, mut sequences) = (Vec::new(), Vec::new());
    for entrant in &contest.entrants {
        let recorded = gpu.divert("tune", Mode::Record, || run(entrant.index));
        if let Ok(recording) = fits(contest.operation, &entrant.name, recorded)? {
            entrants.push(entrant);
            sequences.push(recording.steps);
        }
    }
    let backup = Backup::of(gpu, contest.operation, &sequences)?;
    let Some(backup) = backup.filter(|_| !sequences.is_empty()) else { return Ok(None) };
    let time_of = |steps: &Steps, repeats, eager| {
        let work = || (0..repeats).try_for_each(|_| gpu.queue_steps(steps, eager));
        let time = gpu.stopwatch(false, work);
        backup.restore(gpu).and(time)
    };
    // A pipeline is tried on the data that its launch finds, so the launches must run.
    sequences.iter().try_for_each(|steps| time_of(steps, 1, Eager::Exact).map(drop))?;
    // Those that a slow compiler has not specialised by then race as they are.
    gpu.layers.worker.settle_jobs(gpu.layers.settings.compile_budget);
    let times = race(&sequences, |steps, repeats| time_of(steps, repeats, Eager::None))?;
    Ok(Some(entrants.into_iter().zip(times).collect()))
}

/// Each range that a candidate writes, and a copy of it.
struct Backup<'a>(Vec<(Region<'a>, Buffer<u8>)>);

impl<'a> Backup<'a> {
    fn of(gpu: &Gpu, operation: &str, sequences: &'a [Steps]) -> Result<Option<Self>> {
        let mut saved: Vec<(Region<'a>, Buffer<u8>)> = Vec::new();
        for output in sequences.iter().flatten().flat_map(|step| step.outputs()) {
            let usage = BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
            let region = output.map(|held| held.region());
            let Some(source) = region.filter(|region| region.raw().usage().contains(usage)) else {
                tracing::info!(operation, "not measured: an output cannot be copied");
                return Ok(None);
            };
            let place = |region: &Region<'_>| (region.allocation.id, region.offset, region.size);
            if saved.iter().any(|(other, _)| place(other) == place(&source)) {
                continue;
            }
            let copy = match gpu.scratch(source.size as usize) {
                Ok(copy) => copy,
                // The operation itself needs no such copy.
                Err(error @ (Error::OutOfMemory { .. } | Error::Limit { .. })) => {
                    tracing::warn!(operation, %error, "not measured: no room to save an output");
                    return Ok(None);
                }
                Err(error) => return Err(error),
            };
            gpu.queue_transfer(Transfer::Copy { source, target: whole(&copy) })?;
            saved.push((source, copy));
        }
        Ok(Some(Backup(saved)))
    }

    fn restore(&self, gpu: &Gpu) -> Result<()> {
        self.0.iter().try_for_each(|(target, copy)| {
            gpu.queue_transfer(Transfer::Copy { source: whole(copy), target: *target })
        })
    }
}

fn whole(buffer: &dyn Input<u8>) -> Region<'_> {
    buffer.region()
}
