//! From a call to a dispatch: validate once, cache the result, record it.
//!
//! A repeated launch is one lookup in the launch cache. A new one goes through [`prepare`], which
//! finds its pipeline and its bind groups in caches of their own.

mod bind;
mod buffers;
mod call;
mod dispatch;
mod driver_cache;
mod indirect;
mod kernel;
mod layout;
mod matrices;
mod pin;
mod pipeline;
mod prepare;
mod support;
mod textures;
mod watch;

use std::sync::Arc;

pub(crate) use bind::{BindGroups, PARAMS_USAGE};
pub(crate) use call::Resource;
pub use call::{Bound, Call, Launch};
pub(crate) use dispatch::{Dispatch, Rival};
pub use kernel::Kernel;
pub use pipeline::Route;
pub(crate) use pipeline::{Pipelines, Recipe};
#[cfg(all(feature = "sanitize", not(target_family = "wasm")))]
pub(crate) use prepare::Validated;
pub(crate) use prepare::{Prepared, Request, Target};
pub(crate) use watch::Outcome;

use crate::gpu::{Locked, Stream};
use crate::memory::Region;
use crate::sequence::{self, Mode, Step};
use crate::{Gpu, Input, Misuse, Pod, Result};

/// What errors call the buffer of an indirect dispatch.
const COUNTS: &str = "the workgroup count";
/// The launch cache counts entries, so launches with very large params stay out of it.
const LARGEST_KEY: usize = 2048;

impl Gpu {
    /// Validates a launch and queues it.
    ///
    /// ```
    /// # #[cera_runtime::kernel("scale.wgsl")] struct Scale;
    /// # let gpu = cera_runtime::Gpu::new()?;
    /// let (x, mut y) = (gpu.upload(&[1.0, 2.0])?, gpu.zeros(2)?);
    /// let params = ScaleParams { n: 2, gain: 3.0 };
    /// gpu.launch(Scale { x: &x, y: &mut y, params })?;
    /// assert_eq!(gpu.download(&y)?, [3.0, 6.0]);
    ///
    /// let params = ScaleParams { n: 5, ..params };
    /// let error = gpu.launch(Scale { x: &x, y: &mut y, params }).unwrap_err();
    /// assert_eq!(error.to_string(), "scale: x has 2 elements, needs n = 5");
    /// # Ok::<(), cera_runtime::Error>(())
    /// ```
    ///
    /// # Errors
    /// If it breaks the kernel's contract, or the device cannot run it. Nothing is queued then.
    pub fn launch(&self, launch: impl Launch) -> Result<()> {
        launch.call(&mut |call| self.enqueue(call, None))
    }

    /// As [`launch`](Self::launch), but the device reads the workgroup count from the first three
    /// `u32`s of `workgroups` when the launch runs.
    ///
    /// The header's `Dispatch:` is not used. A count beyond the device's limit is folded. One that
    /// is too large even for that runs nothing, and the next download or wait is an
    /// [`Error::Limit`](crate::Error::Limit). A wrapped `workgroups` needs the usages `INDIRECT` and
    /// `STORAGE`.
    ///
    /// ```
    /// # #[cera_runtime::kernel("scale.wgsl")] struct Scale;
    /// # let gpu = cera_runtime::Gpu::new()?;
    /// # let (x, mut y) = (gpu.upload(&[1.0, 2.0])?, gpu.zeros(2)?);
    /// # let params = ScaleParams { n: 2, gain: 3.0 };
    /// let workgroups = gpu.upload(&[1u32, 1, 1])?;
    /// gpu.launch_indirect(Scale { x: &x, y: &mut y, params }, &workgroups)?;
    /// assert_eq!(gpu.download(&y)?, [3.0, 6.0]);
    /// # Ok::<(), cera_runtime::Error>(())
    /// ```
    pub fn launch_indirect<T: Pod>(
        &self,
        launch: impl Launch,
        workgroups: &dyn Input<T>,
    ) -> Result<()> {
        launch.call(&mut |call| self.enqueue(call, Some(workgroups.region())))
    }

    /// Validates a launch and records it into your own pass, whose pipeline and bind groups it
    /// replaces. The pass must belong to this device.
    ///
    /// It runs when you submit the pass. Until then, a call of this `Gpu` that would overtake it on
    /// one of its buffers is refused.
    ///
    /// ```
    /// # #[cera_runtime::kernel("scale.wgsl")] struct Scale;
    /// # let gpu = cera_runtime::Gpu::new()?;
    /// # let (x, mut y) = (gpu.upload(&[1.0, 2.0])?, gpu.zeros(2)?);
    /// # let params = ScaleParams { n: 2, gain: 3.0 };
    /// let mut encoder = gpu.device().create_command_encoder(&Default::default());
    /// let mut pass = encoder.begin_compute_pass(&Default::default());
    /// gpu.encode(&mut pass, Scale { x: &x, y: &mut y, params })?;
    /// drop(pass);
    /// gpu.queue().submit([encoder.finish()]);
    /// assert_eq!(gpu.download(&y)?, [3.0, 6.0]);
    /// # Ok::<(), cera_runtime::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`launch`](Self::launch), and while one of its buffers has unflushed launches.
    pub fn encode(&self, pass: &mut wgpu::ComputePass<'_>, launch: impl Launch) -> Result<()> {
        launch.call(&mut |call| self.encode_call(pass, call, None))
    }

    /// [`encode`](Self::encode) with the workgroup count of [`launch_indirect`](Self::launch_indirect).
    pub fn encode_indirect<T: Pod>(
        &self,
        pass: &mut wgpu::ComputePass<'_>,
        launch: impl Launch,
        workgroups: &dyn Input<T>,
    ) -> Result<()> {
        launch.call(&mut |call| self.encode_call(pass, call, Some(workgroups.region())))
    }

    /// Validates a launch and says how it would run now. It queues nothing.
    ///
    /// ```
    /// # #[cera_runtime::kernel("scale.wgsl")] struct Scale;
    /// # let gpu = cera_runtime::Gpu::new()?;
    /// # let (x, mut y) = (gpu.upload(&[1.0, 2.0])?, gpu.zeros(2)?);
    /// # let params = ScaleParams { n: 2, gain: 3.0 };
    /// let route = gpu.route(Scale { x: &x, y: &mut y, params })?;
    /// assert!(route.fast_path && !route.specialised);
    /// # Ok::<(), cera_runtime::Error>(())
    /// ```
    pub fn route(&self, launch: impl Launch) -> Result<Route> {
        let mut route = Route::default();
        launch.call(&mut |call| {
            let request = Request { call, indirect: None, target: Target::Stream };
            let (mut stream, prepared) = self.with_latest(&request, |it| self.prepared(it))?;
            route = prepared.dispatch.as_ref().map(|dispatch| dispatch.route()).unwrap_or_default();
            if let Some(special) = prepared.shape().and_then(|it| stream.specialiser.best(it)) {
                route = Route { specialised: true, fixed_words: special.fixed_words, ..route };
                route.pinned = prepared.dispatch.as_ref().is_some_and(Dispatch::is_pinned);
            }
            Ok(())
        })?;
        Ok(route)
    }

    fn enqueue(&self, call: Call<'_>, indirect: Option<Region<'_>>) -> Result<()> {
        let request = Request { call, indirect, target: Target::Stream };
        match sequence::mode(self) {
            Mode::Live => self.run(&request)?,
            Mode::Record => {
                let prepared = self.with_latest(&request, |it| self.prepared(it))?.1;
                sequence::keep(self, Step::launch(self, &request, prepared));
            }
            Mode::Survey => {
                let kernel = prepare::survey(self, &request)?;
                sequence::with_recording(self, |survey| survey.kernels.extend(kernel));
            }
        }
        crate::tune::note_work();
        Ok(())
    }

    /// Queues a launch, or runs it under the sanitizer.
    pub(crate) fn run(&self, request: &Request<'_>) -> Result<()> {
        self.with_latest(request, |request| {
            if self.shared.settings.sanitize {
                crate::sanitize::available()?;
                #[cfg(all(feature = "sanitize", not(target_family = "wasm")))]
                return crate::sanitize::launch(self, request);
            }
            self.queue_launch(request)
        })
    }

    pub(crate) fn queue_launch(&self, request: &Request<'_>) -> Result<()> {
        let (mut stream, prepared) = self.prepared(request)?;
        stream.loans.check(&self.shared, request.uses())?;
        stream.launch(&self.shared, &prepared, request.regions(), Outcome::Keep)
    }

    fn encode_call(
        &self,
        pass: &mut wgpu::ComputePass<'_>,
        call: Call<'_>,
        indirect: Option<Region<'_>>,
    ) -> Result<()> {
        sequence::refuse_while_recording(self, "encode")?;
        let request = Request { call, indirect, target: Target::Pass };
        let (mut stream, prepared) = self.with_latest(&request, |it| self.prepared(it))?;
        for (place, resource, _) in request.resources() {
            let queued = match resource {
                Resource::Buffer { region, .. } => {
                    stream.uses(region.raw()) && !region.allocation.has_only_inherited_work(&stream)
                }
                Resource::Texture(view) => stream.uses_texture(view.texture()),
                Resource::Sampler(_) => false,
            };
            if queued {
                return place.refuse(Misuse::Unflushed);
            }
        }
        if request.regions().any(|region| region.allocation.has_only_inherited_work(&stream)) {
            stream.flush(&self.shared)?;
        }
        let Some(dispatch) = &prepared.dispatch else { return Ok(()) };
        if dispatch.is_suspect() && dispatch.is_steady {
            // Its loops will be as long in the caller's pass as they are now.
            drop(stream);
            let request = Request { target: Target::Stream, ..request };
            let (mut own, rehearsal) = self.with_latest(&request, |it| self.prepared(it))?;
            own.launch(&self.shared, &rehearsal, request.regions(), Outcome::Undo)?;
            stream = own;
        }
        stream.loans.lend(&self.shared, pass, request.uses())?;
        request.regions().for_each(|region| region.allocation.expose());
        let special = prepared.shape().and_then(|it| stream.specialiser.launch(&self.shared, it));
        let pinned = dispatch.pin(&self.shared, &mut stream.specialiser);
        stream.order_trials(&self.shared, &prepared, Target::Pass)?;
        drop(stream);
        dispatch.begin(pass);
        match pinned {
            Some(pinned) => pinned.bind(pass),
            None => dispatch.bind(pass, special.as_ref().and_then(|it| it.raw()), 0),
        }
        dispatch.run(pass);
        Ok(())
    }

    /// The validated form of `request`, with the lock under which to record it.
    pub(crate) fn prepared(&self, request: &Request<'_>) -> Result<(Locked<'_>, Arc<Prepared>)> {
        let mut stream = self.shared.stream()?;
        let Stream { launches, key, .. } = &mut *stream;
        let cacheable = request.write_key(key);
        if cacheable && let Some(prepared) = launches.get(key) {
            return Ok((stream, prepared));
        }
        let key = cacheable.then(|| Box::<[u8]>::from(key.as_slice()));
        // Compiling a pipeline is slow, and other threads can go on launching meanwhile.
        drop(stream);
        let prepared = Arc::new(prepare::prepare(self, request, key.as_deref())?);
        let mut stream = self.shared.stream()?;
        stream.sweep(&self.shared);
        if let Some(key) = key.filter(|key| key.len() <= LARGEST_KEY) {
            stream.launches.insert(key, Arc::clone(&prepared));
        }
        Ok((stream, prepared))
    }
}
