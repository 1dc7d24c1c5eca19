//! Work that is validated once, and queued any number of times.

mod recording;
mod step;

use std::fmt;
use std::sync::{Arc, Weak};

pub(crate) use recording::{Mode, divert, keep, mode, refuse_while_recording, with_recording};
pub(crate) use step::Step;

use crate::error::Place;
use crate::gpu::Shared;
use crate::{Gpu, Misuse, Result};

/// Launches, writes, copies and clears that [`Gpu::record`] has validated.
///
/// It keeps its buffers alive, but does not borrow them: write new inputs into them between replays.
#[derive(Clone)]
pub struct Sequence {
    gpu: Weak<Shared>,
    pub(crate) steps: Vec<Arc<Step>>,
}

impl fmt::Debug for Sequence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sequence").field("steps", &self.steps.len()).finish_non_exhaustive()
    }
}

impl Gpu {
    /// Validates and keeps what `work` queues from this thread, and runs none of it.
    ///
    /// Params and written data are fixed now. A buffer that `work` makes with
    /// [`zeros`](Self::zeros) is zeroed in each replay; one from [`upload`](Self::upload) is filled
    /// only once.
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
        let steps = divert(self, Mode::Record, work)?.steps;
        Ok(Sequence { gpu: Arc::downgrade(&self.shared), steps })
    }

    /// Queues `sequence`, on what its buffers hold by then.
    ///
    /// # Errors
    /// If another `Gpu` recorded it, or the device fails.
    pub fn replay(&self, sequence: &Sequence) -> Result<()> {
        if sequence.gpu.as_ptr() != Arc::as_ptr(&self.shared) {
            return Place { subject: "replay", name: "the sequence" }.refuse(Misuse::OtherGpu);
        }
        crate::tune::note_work();
        let mut steps = sequence.steps.iter();
        if mode(self) != Mode::Live {
            with_recording(self, |recording| recording.steps.extend(steps.cloned()));
            return Ok(());
        }
        let mut stream = self.shared.stream()?;
        stream.loans.check(&self.shared, steps.clone().flat_map(|step| step.uses()))?;
        if self.shared.settings.relaunches() {
            drop(stream);
            return steps.try_for_each(|step| step.relaunch(self));
        }
        steps.try_for_each(|step| step.queue(&self.shared, &mut stream))
    }
}
