//! Recording work, and replaying it.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use super::Gpu;
use super::queue::Queue;
use crate::error::{Error, Misuse, Place, Result};
use crate::optimise::sequence::{Mode, ParamValue, Recording, Sequence, Step, recording};
use crate::optimise::specialise::Eager;

impl Gpu {
    /// Validates and keeps what `work` queues from this thread, and runs none of it.
    ///
    /// Written data are fixed now, and so are params, but for [`replay_with`](Self::replay_with).
    /// A buffer that `work` makes with [`zeros`](Self::zeros) is zeroed in each replay; one from
    /// [`upload`](Self::upload) is filled only once.
    ///
    /// Other threads go on using this `Gpu`, and their work runs as usual. So `work` must queue from
    /// its own thread. If meanwhile another thread writes a buffer that the recording uses, uses one
    /// that it writes, or queues work while it stays empty, the result is [`Error::OtherThread`].
    ///
    /// ```
    /// # #[cera_runtime::kernel("scale.wgsl")] struct Scale;
    /// # let gpu = cera_runtime::Gpu::new()?;
    /// # let (mut x, mut y) = (gpu.upload(&[1.0, 2.0])?, gpu.zeros(2)?);
    /// # let params = ScaleParams { n: 2, gain: 3.0 };
    /// let step = gpu.record(|| gpu.launch(Scale { x: &x, y: &mut y, params }))?;
    /// gpu.write(&mut x, &[10.0, 20.0])?;
    /// gpu.replay(&step)?;
    /// assert_eq!(gpu.download(&y)?, [30.0, 60.0]);
    /// # Ok::<(), cera_runtime::Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of `work`, in which a download, a wait and [`encode`](Self::encode) are refused.
    pub fn record(&self, work: impl FnOnce() -> Result<()>) -> Result<Sequence> {
        let steps = self.divert("record", Mode::Record, work)?.steps;
        Ok(Sequence::new(self.layers.device.id, steps))
    }

    /// Queues `sequence`, on what its buffers hold by then.
    ///
    /// # Errors
    /// If another `Gpu` recorded it, or the device fails.
    pub fn replay(&self, sequence: &Sequence) -> Result<()> {
        self.require_own(sequence)?;
        self.replay_steps(&sequence.steps)
    }

    /// As [`replay`](Self::replay), with new values for some params. `sequence` keeps its own.
    ///
    /// A name is that of a param, host field or override in the header, such as `"position"` or
    /// `"size.x"`. It stands for that of every launch which has one, and `"rope::position"` for that
    /// of one kernel. Those launches are validated anew, on the buffers and slices that were
    /// recorded. For values of several types, make each a [`ParamValue`].
    ///
    /// ```
    /// # #[cera_runtime::kernel("scale.wgsl")] struct Scale;
    /// # let gpu = cera_runtime::Gpu::new()?;
    /// # let (x, mut y) = (gpu.upload(&[1.0, 2.0])?, gpu.zeros(2)?);
    /// let params = ScaleParams { n: 2, gain: 3.0 };
    /// let step = gpu.record(|| gpu.launch(Scale { x: &x, y: &mut y, params }))?;
    /// gpu.replay_with(&step, [("gain", 0.5)])?;
    /// assert_eq!(gpu.download(&y)?, [0.5, 1.0]);
    /// # Ok::<(), cera_runtime::Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of [`launch`](Self::launch). [`Error::Param`] if no launch takes a name or its value, or
    /// if the launches were recorded with different values of it. Nothing is queued then.
    pub fn replay_with<'a, V: Into<ParamValue>>(
        &self,
        sequence: &Sequence,
        values: impl IntoIterator<Item = (&'a str, V)>,
    ) -> Result<()> {
        self.require_own(sequence)?;
        let changes = sequence.changes(values.into_iter().map(|it| (it.0, it.1.into())))?;
        let mut steps = sequence.steps.clone();
        for (at, arguments) in changes {
            let changed = steps[at].with_arguments(arguments, |request| {
                Ok(self.with_latest(request, |it| self.ready(it))?.1)
            });
            steps[at] = changed?.into();
        }
        self.replay_steps(&steps)
    }

    fn require_own(&self, sequence: &Sequence) -> Result<()> {
        match sequence.device == self.layers.device.id {
            true => Ok(()),
            false => Place { subject: "replay", name: "the sequence" }.refuse(Misuse::OtherGpu),
        }
    }

    fn replay_steps(&self, steps: &[Arc<Step>]) -> Result<()> {
        let device = &self.layers.device;
        self.encoded_fault()?;
        recording::count_command();
        if recording::mode(device) == Mode::Live {
            return self.queue_steps(steps, self.eagerness());
        }
        steps.iter().for_each(|step| recording::keep(device, Arc::clone(step)));
        Ok(())
    }

    /// Queues `steps`, also while this thread is recording.
    pub(super) fn queue_steps(&self, steps: &[Arc<Step>], eager: Eager) -> Result<()> {
        let (device, mut queue) = (&self.layers.device, self.lock()?);
        queue.admit(device, steps.iter().flat_map(|step| step.uses()))?;
        let as_validated = |step: &Step, Queue { stream, specialiser, .. }: &mut Queue| {
            step.queue(device, stream, specialiser, eager)
        };
        if !self.layers.settings.relaunches() {
            return steps.iter().try_for_each(|step| as_validated(step, &mut queue));
        }
        drop(queue);
        steps.iter().try_for_each(|step| {
            let relaunched = step.relaunch(|request| self.run(request, eager));
            relaunched.unwrap_or_else(|| as_validated(step, &mut *self.lock()?))
        })
    }

    /// Runs `work` with this thread's calls in `mode`, on behalf of the method `subject`.
    pub(super) fn divert(
        &self,
        subject: &str,
        mode: Mode,
        work: impl FnOnce() -> Result<()>,
    ) -> Result<Recording> {
        let lock = &self.layers.queue;
        lock.lock()?.bystanders.open();
        let work = AssertUnwindSafe(|| recording::divert(&self.layers.device, mode, work));
        let outcome = std::panic::catch_unwind(work);
        let others = lock.lock()?.bystanders.close();
        let recording = outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        match others.overlap(&recording) {
            Some(how) => Err(Error::OtherThread { subject: subject.into(), how }),
            None => Ok(recording),
        }
    }

    /// Refuses a call that needs the queued work to run, while this thread only records it.
    pub(super) fn require_live(&self, subject: &str) -> Result<()> {
        match recording::mode(&self.layers.device) {
            Mode::Live => Ok(()),
            _ => Err(Error::Recording { subject: subject.into() }),
        }
    }
}
