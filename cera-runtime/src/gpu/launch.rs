//! The path of a launch through the layers.
//!
//! 1. This thread's [`Mode`] says whether it is queued, recorded or surveyed.
//! 2. Reloading swaps in the latest form of its kernel, and the sanitizer the instrumented one.
//!    While prints are on, the form that records them takes the place of either.
//! 3. The launch cache has it validated, or else the launcher prepares it.
//! 4. The specialiser counts it, and records it on the best pipeline that is ready.
//!
//! A repeated launch takes one lock and one lookup, and allocates nothing.

use std::sync::Arc;

use bytemuck::Pod;

use super::encoder::require_flushed;
use super::queue::{Locked, Queue};
use super::{Gpu, Layers};
use crate::error::Result;
use crate::launch::{self, Call, Launch, Outcome, Request, Route, Target};
use crate::memory::{Input, Region};
use crate::optimise::sequence::{Mode, Step, recording};
use crate::optimise::specialise::{Eager, Ready};

/// The launch cache counts entries, so launches with very large params stay out of it.
pub(super) const LARGEST_KEY: usize = 2048;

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
            let (mut queue, ready) = self.with_latest(&request, |it| self.ready(it))?;
            route = queue.specialiser.route(&ready);
            Ok(())
        })?;
        Ok(route)
    }

    fn enqueue(&self, call: Call<'_>, indirect: Option<Region<'_>>) -> Result<()> {
        let request = Request { call, indirect, target: Target::Stream };
        let device = &self.layers.device;
        match recording::mode(device) {
            Mode::Live => {
                self.encoded_fault().and_then(|()| self.run(&request, self.eagerness()))?
            }
            Mode::Record => {
                let ready = self.with_latest(&request, |it| self.ready(it))?.1;
                let kernel = recording::copy_of(device, call.kernel);
                recording::keep(device, Step::launch(&request, ready, kernel));
            }
            Mode::Survey => {
                let kernel = launch::survey(device, &request)?;
                recording::survey(device, request.uses(), &kernel);
            }
        }
        recording::count_command();
        Ok(())
    }

    /// Queues a launch, or runs it under the sanitizer.
    pub(super) fn run(&self, request: &Request<'_>, eager: Eager) -> Result<()> {
        #[cfg(all(feature = "cpu", not(target_family = "wasm")))]
        if self.layers.settings.cpu {
            return self.with_latest(request, |request| self.interpret(request, None)?.conclude());
        }
        self.with_latest(request, |request| match self.layers.settings.sanitize {
            true => self.sanitize(request),
            false => self.queue_launch(request, eager),
        })
    }

    pub(super) fn queue_launch(&self, request: &Request<'_>, eager: Eager) -> Result<()> {
        #[cfg(not(target_family = "wasm"))]
        if self.layers.settings.print
            && let Some((recorder, printing)) = request.call.kernel.printing()
        {
            return self.print(request, recorder, printing);
        }
        let (device, (mut queue, ready)) = (&self.layers.device, self.ready(request)?);
        queue.admit(device, request.uses())?;
        let Queue { stream, specialiser, .. } = &mut *queue;
        specialiser.launch(device, stream, &ready, request.regions(), eager, Outcome::Keep)
    }

    fn encode_call(
        &self,
        pass: &mut wgpu::ComputePass<'_>,
        call: Call<'_>,
        indirect: Option<Region<'_>>,
    ) -> Result<()> {
        self.require_live("encode")?;
        self.encoded_fault()?;
        let request = Request { call, indirect, target: Target::Pass };
        self.with_latest(&request, |request| match self.layers.settings.sanitize {
            true => self.sanitize_in(pass, request),
            false => self.encode_request(pass, request, |_| ()),
        })
    }

    /// Records a launch into the caller's pass, after what `first` records unless it is refused.
    pub(super) fn encode_request(
        &self,
        pass: &mut wgpu::ComputePass<'_>,
        request: &Request<'_>,
        first: impl FnOnce(&mut wgpu::ComputePass<'_>),
    ) -> Result<()> {
        #[cfg(not(target_family = "wasm"))]
        if self.layers.settings.print
            && let Some((recorder, printing)) = request.call.kernel.printing()
        {
            return self.print_in(pass, request, recorder, printing, first);
        }
        let (device, eager) = (&self.layers.device, self.eagerness());
        let (mut queue, ready) = self.ready(request)?;
        let resources = request.resources().map(|(place, resource, _)| (place, resource));
        require_flushed(device, &mut queue.stream, resources)?;
        let Some(dispatch) = &ready.prepared.dispatch else { return Ok(()) };
        if dispatch.is_suspect() && dispatch.is_steady {
            // Its loops will be as long in the caller's pass as they are now.
            drop(queue);
            let request = Request { target: Target::Stream, ..*request };
            let (mut own, rehearsal) = self.ready(&request)?;
            let Queue { stream, specialiser, .. } = &mut *own;
            let regions = request.regions();
            specialiser.launch(device, stream, &rehearsal, regions, eager, Outcome::Undo)?;
            queue = own;
        }
        let Queue { stream, specialiser, .. } = &mut *queue;
        stream.loans.lend(device, pass, request.uses())?;
        request.regions().for_each(|region| region.allocation.expose());
        #[cfg(all(feature = "cpu", not(target_family = "wasm")))]
        if device.is_interpreter {
            drop(queue);
            return self.encode_job(pass, request);
        }
        let choice = specialiser.choose(device, stream, &ready, Target::Pass, eager)?;
        drop(queue);
        first(pass);
        dispatch.encode(pass, choice.substitute());
        Ok(())
    }

    /// The validated form of `request`, with the lock under which to record it.
    pub(super) fn ready(&self, request: &Request<'_>) -> Result<(Locked<'_>, Arc<Ready>)> {
        let mut queue = self.lock()?;
        let Queue { launches, key, handles, .. } = &mut *queue;
        let cacheable = request.write_key(key, handles);
        if cacheable && let Some(ready) = launches.get(key) {
            return Ok((queue, ready));
        }
        let key = cacheable.then(|| Box::<[u8]>::from(key.as_slice()));
        // Compiling a pipeline is slow, and other threads can go on launching meanwhile.
        drop(queue);
        let Layers { device, launcher, templates, .. } = &*self.layers;
        let prepared = launcher.prepare(device, request, key.as_deref())?;
        let ready = templates.ready(device, request.call.kernel, prepared)?;
        let mut queue = self.lock()?;
        if let Some(key) = key.filter(|key| key.len() <= LARGEST_KEY) {
            queue.launches.insert(key, Arc::clone(&ready));
        }
        Ok((queue, ready))
    }
}
