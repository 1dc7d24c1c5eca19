//! A pipeline on its way from being wanted to being adopted, and the order that sets it off.

use std::fmt;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use wgpu::BufferUsages;

use super::trial::{SCRATCH_BYTES, Sample, Subject, Verdict};
use super::worker::Job;
use super::{Eager, Ready, Special, Specialiser, fixed};
use crate::device::{Device, Range, Stream};
use crate::error::Result;
use crate::launch::{Dispatch, Target};

/// The launches between the first trial that decides nothing and the next. Each further one doubles it.
const PATIENCE: u32 = 64;
/// For [`Candidate::wait`] while a job has it.
const BUSY: u32 = u32::MAX;

#[derive(Default)]
pub(super) struct Candidate {
    /// The pipeline, or why it could not be compiled. No launch runs it from here.
    pub compiled: OnceLock<Result<wgpu::ComputePipeline, String>>,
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

    /// Counts a launch, and says whether that one must order a trial. The queue's lock is held.
    pub fn is_due(&self, eager: Eager) -> bool {
        match self.wait.load(Relaxed) {
            BUSY => false,
            wait if wait == 0 || eager != Eager::None => {
                self.wait.store(BUSY, Relaxed);
                true
            }
            wait => {
                self.wait.store(wait - 1, Relaxed);
                false
            }
        }
    }

    /// Ends a job that has decided nothing. The next is ordered later than the last was.
    pub fn postpone(&self) {
        self.wait.store(PATIENCE << self.trials.fetch_add(1, Relaxed).min(20), Relaxed);
    }

    /// Ends a job that could not begin. The next launch orders another.
    pub fn resume(&self) {
        self.wait.store(0, Relaxed);
    }

    /// Ends the job that has it, and tells the log why. `label` names it there.
    pub fn conclude(&self, label: &Label, verdict: Verdict) {
        let Label { kernel, values, twin: pinned } = label;
        let (kernel, signature) = (&**kernel, tracing::field::display(Words(values)));
        match &verdict {
            Verdict::Same => tracing::info!(kernel, signature, pinned, "adopted"),
            Verdict::Open(reason) => {
                tracing::info!(kernel, signature, pinned, reason, "not adopted yet")
            }
            Verdict::Rejected(reason) => {
                tracing::warn!(kernel, signature, pinned, reason, "not adopted")
            }
        }
        match verdict {
            Verdict::Same => {
                let pipeline = self.compiled.get().and_then(|compiled| compiled.clone().ok());
                debug_assert!(pipeline.is_some(), "only a compiled pipeline has a trial");
                _ = self.verdict.set(pipeline);
            }
            Verdict::Open(_) => self.postpone(),
            Verdict::Rejected(_) => _ = self.verdict.set(None),
        }
    }
}

/// Which pipeline a job is for.
pub(super) struct Label {
    pub kernel: Arc<str>,
    /// Each word's value, unless it is dynamic.
    pub values: Vec<Option<u32>>,
    /// Whether it is the twin, for pinned launches.
    pub twin: bool,
}

/// Prints as `[512, _]`.
pub(super) struct Words<'a>(pub &'a [Option<u32>]);

impl fmt::Display for Words<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let words = self.0.iter().map(|word| word.map_or("_".into(), |value| value.to_string()));
        write!(f, "[{}]", words.collect::<Vec<_>>().join(", "))
    }
}

/// A trial that the launch which is being recorded has made due.
pub(super) struct Order {
    pub special: Arc<Special>,
    /// Whether it is of the twin.
    pub twin: bool,
}

impl Specialiser {
    /// Hands the trials that `launch` has made due to the worker. This comes before it is recorded.
    #[cold]
    pub(super) fn order_trials(
        &mut self,
        device: &Device,
        stream: &mut Stream,
        launch: &Arc<Ready>,
        target: Target,
    ) -> Result<()> {
        let orders = std::mem::take(&mut self.orders);
        let (dispatch, signature) = launch.parts().expect("only a launch with a signature orders");
        let copies = self.copies(device, stream, dispatch, &signature.template.subject, target)?;
        let sample = copies.map(|copies| Arc::new(Sample { launch: Arc::clone(launch), copies }));
        for Order { special, twin } in orders {
            let values = fixed(signature, special.dynamic).collect();
            let label = Label { kernel: Arc::clone(dispatch.name()), values, twin };
            match sample.clone() {
                Ok(sample) => {
                    self.worker
                        .add(device, Job { label, sample, result: Arc::downgrade(&special) });
                }
                Err(reason) => special.candidate(twin).conclude(&label, Verdict::Open(reason)),
            }
        }
        Ok(())
    }

    /// Queues copies of the bindings that steer the loops of `dispatch`, or says why it can have no
    /// trial now.
    pub(super) fn copies(
        &self,
        device: &Device,
        stream: &mut Stream,
        dispatch: &Dispatch,
        subject: &Subject,
        target: Target,
    ) -> Result<Result<Vec<(usize, Range)>, String>> {
        let steering = subject.steering(dispatch);
        let copies = match self.obstacle(dispatch, &steering, target) {
            Some(reason) => Err(reason.to_owned()),
            // A lack of memory for a trial is no fault of the launch.
            None => room_for(device, dispatch, &steering).map_err(|error| error.to_string()),
        };
        if let Ok(copies @ [_, ..]) = copies.as_deref() {
            let encoder = stream.transfer(device, &[])?;
            steering
                .iter()
                .zip(copies)
                .for_each(|((_, own), (_, copy))| own.copy_to(encoder, copy));
            stream.flush(device)?;
        }
        Ok(copies)
    }

    /// Why a launch with these `steering` bindings can have no trial now.
    fn obstacle(
        &self,
        dispatch: &Dispatch,
        steering: &[(usize, &Range)],
        target: Target,
    ) -> Option<&'static str> {
        let outputs: u64 = dispatch.groups.outputs().flatten().map(|range| range.size).sum();
        if outputs > SCRATCH_BYTES {
            Some("its outputs do not fit in a trial's memory")
        } else if steering.is_empty() {
            None
        } else if target == Target::Pass {
            Some("a buffer steers its loops, and what comes before it in your pass cannot be seen")
        } else if dispatch.is_indirect() {
            // The trial may have workgroups for which the data were never meant.
            Some("a buffer steers its loops, and its workgroup count is on the device")
        } else if !steering.iter().all(|(_, range)| range.allows(BufferUsages::COPY_SRC)) {
            Some("a buffer that steers its loops lacks the usage COPY_SRC")
        } else if !self.worker.has_room(steering.iter().map(|(_, range)| range.size).sum()) {
            Some("there is no room for copies of the buffers that steer its loops")
        } else {
            None
        }
    }
}

/// Memory for a copy of each of the `steering` bindings.
fn room_for(
    device: &Device,
    dispatch: &Dispatch,
    steering: &[(usize, &Range)],
) -> Result<Vec<(usize, Range)>> {
    device.guard(dispatch.name(), |raw| {
        steering.iter().map(|(at, range)| (*at, Range::zeros(raw, range.size))).collect()
    })
}
