//! Asking for specialised pipelines and schedules at once, and waiting for them.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::{Gpu, Layers};
use crate::error::Result;
use crate::launch::{Call, Request, Target};
use crate::optimise::specialise::{Eager, Tried};

impl Gpu {
    /// Waits for the specialised pipelines that are being compiled and tried in the background, and
    /// finishes the searches for schedules that have begun.
    pub fn settle(&self) {
        self.layers.worker.settle();
    }

    /// Runs `work` once, and waits until each of its launches has a fully specialised pipeline and its
    /// best schedule, as if they had been repeated many times. One that does not give the general
    /// pipeline's bits is not adopted.
    ///
    /// This holds for the launches of every thread on this `Gpu` while `work` runs.
    ///
    /// ```
    /// # #[cera_runtime::kernel("scale.wgsl")] struct Scale;
    /// # let gpu = cera_runtime::Gpu::new()?;
    /// # let (x, mut y) = (gpu.upload(&[1.0, 2.0])?, gpu.zeros(2)?);
    /// # let params = ScaleParams { n: 2, gain: 3.0 };
    /// gpu.warm(|| gpu.launch(Scale { x: &x, y: &mut y, params }))?;
    /// assert!(gpu.route(Scale { x: &x, y: &mut y, params })?.specialised);
    /// # Ok::<(), cera_runtime::Error>(())
    /// ```
    pub fn warm<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        struct Warming<'a>(&'a AtomicU32);
        impl Drop for Warming<'_> {
            fn drop(&mut self) {
                self.0.fetch_sub(1, Relaxed);
            }
        }
        self.layers.warming.fetch_add(1, Relaxed);
        let warming = Warming(&self.layers.warming);
        let value = work()?;
        // Other threads could otherwise keep the worker busy for ever.
        drop(warming);
        self.settle();
        Ok(value)
    }

    /// Times and tries every schedule of `call` on scratch memory, and stores the choice. Returns
    /// that, and all that were tried. Nothing else may use this `Gpu` meanwhile.
    #[doc(hidden)]
    pub fn try_schedules(&self, call: Call<'_>) -> Result<(&'static str, Vec<Tried>)> {
        let Layers { device, launcher, templates, .. } = &*self.layers;
        let request = Request { call, indirect: None, target: Target::Stream };
        let prepared = launcher.prepare(device, &request, None)?;
        let ready = templates.for_survey(device, call.kernel, prepared)?;
        // This finds its specialised pipeline, which is the one to beat.
        self.lock()?.specialiser.route(&ready);
        self.flush()?;
        ready.survey(device, &call.kernel.contract().name)
    }

    /// What the launches that are queued now ask for.
    #[inline]
    pub(super) fn eagerness(&self) -> Eager {
        if self.layers.warming.load(Relaxed) == 0 { Eager::None } else { Eager::Pinned }
    }
}
