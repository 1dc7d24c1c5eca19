//! A pipeline on its way from being wanted to being adopted, and the order that sets it off.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use wgpu::BufferUsages;

use super::trial::{SCRATCH_BYTES, Sample, Verdict};
use super::worker::Job;
use super::{Special, fixed, is_eager};
use crate::Result;
use crate::gpu::{Range, Shared, Stream};
use crate::launch::{Dispatch, Prepared, Target};

/// The launches between the first trial that decides nothing and the next. Each further one doubles it.
const PATIENCE: u32 = 64;
/// For [`Candidate::wait`] while a job has it.
const BUSY: u32 = u32::MAX;

#[derive(Default)]
pub(super) struct Candidate {
    /// `None` if it could not be compiled. No launch runs it from here.
    pub compiled: OnceLock<Option<wgpu::ComputePipeline>>,
    /// Set once it is adopted, or to `None` once it never will be.
    pub verdict: OnceLock<Option<wgpu::ComputePipeline>>,
    /// The launches until its next trial.
    wait: AtomicU32,
    trials: AtomicU32,
}

impl Candidate {
    pub fn adopted(&self) -> Option<&wgpu::ComputePipeline> {
        self.verdict.get()?.as_ref()
    }

    /// Counts a launch, and says whether that one must order a trial. The stream's lock is held.
    pub fn is_due(&self) -> bool {
        match self.wait.load(Relaxed) {
            BUSY => false,
            wait if wait == 0 || is_eager() => {
                self.wait.store(BUSY, Relaxed);
                true
            }
            wait => {
                self.wait.store(wait - 1, Relaxed);
                false
            }
        }
    }

    /// Ends the job that has it.
    pub fn conclude(&self, verdict: Verdict) {
        let passed = self.compiled.get().cloned().flatten().filter(|_| verdict == Verdict::Same);
        match verdict {
            Verdict::Open => {
                self.wait.store(PATIENCE << self.trials.fetch_add(1, Relaxed).min(20), Relaxed);
            }
            _ => _ = self.verdict.set(passed),
        }
    }
}

/// A trial that the launch which is being recorded has made due.
pub(super) struct Order {
    pub special: Arc<Special>,
    /// Whether it is of the twin.
    pub twin: bool,
}

impl Stream {
    /// Hands the trials that `launch` has made due to the worker. This comes before it is recorded.
    #[inline]
    pub(crate) fn order_trials(
        &mut self,
        gpu: &Shared,
        launch: &Arc<Prepared>,
        target: Target,
    ) -> Result<()> {
        if self.specialiser.orders.is_empty() {
            return Ok(());
        }
        let orders = std::mem::take(&mut self.specialiser.orders);
        let (Some(dispatch), Some(shape)) = (&launch.dispatch, launch.shape()) else {
            return Ok(());
        };
        let steering = shape.template.subject.steering(dispatch);
        let Some(copies) = self.copies(gpu, dispatch, &steering, target)? else {
            orders.iter().for_each(|it| it.special.candidate(it.twin).conclude(Verdict::Open));
            return Ok(());
        };
        let sample = Arc::new(Sample { launch: Arc::clone(launch), copies });
        for Order { special, twin } in orders {
            let (template, sample) = (Arc::clone(&shape.template), Arc::clone(&sample));
            let (values, result) =
                (fixed(shape, special.dynamic).collect(), Arc::downgrade(&special));
            gpu.worker.add(gpu, Job { template, values, twin, sample, result });
        }
        Ok(())
    }

    /// Copies the `steering` bindings as the launch will find them. `None` if it can have no trial.
    fn copies(
        &mut self,
        gpu: &Shared,
        dispatch: &Dispatch,
        steering: &[(usize, &Range)],
        target: Target,
    ) -> Result<Option<Vec<(usize, Range)>>> {
        let outputs: u64 = dispatch.groups.outputs().flatten().map(|range| range.size).sum();
        if outputs > SCRATCH_BYTES || steering.is_empty() {
            return Ok((outputs <= SCRATCH_BYTES).then(Vec::new));
        }
        // We cannot see what comes before a launch in the caller's pass, and the trial of an indirect
        // one may have workgroups for which the data were never meant.
        if target == Target::Pass
            || dispatch.is_indirect()
            || !steering.iter().all(|(_, range)| range.allows(BufferUsages::COPY_SRC))
            || !gpu.worker.has_room(steering.iter().map(|(_, range)| range.size).sum())
        {
            return Ok(None);
        }
        let copies = gpu.guard(dispatch.name(), |device| {
            let copies = steering.iter().map(|(at, range)| (*at, Range::zeros(device, range.size)));
            copies.collect::<Vec<_>>()
        });
        // A lack of memory for a trial is no fault of the launch.
        let Ok(copies) = copies else { return Ok(None) };
        let encoder = self.transfer(gpu, &[])?;
        steering.iter().zip(&copies).for_each(|((_, own), (_, copy))| own.copy_to(encoder, copy));
        self.flush(gpu)?;
        Ok(Some(copies))
    }
}
