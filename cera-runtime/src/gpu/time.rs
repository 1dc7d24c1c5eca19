//! The calls that wait for the device's timestamps.

use std::time::{Duration, Instant};

use super::Gpu;
use crate::debug::report::NO_TIMESTAMPS;
use crate::device::Profile;
use crate::error::{Error, Result};

impl Gpu {
    /// Runs `work`, waits for what it queued, and returns the time that the device spent on it.
    ///
    /// Timestamps are taken only at the start and end of each submission, so launches overlap as
    /// usual, and the time that the device waits for the host is left out. What other threads
    /// queue on this `Gpu` meanwhile is counted too.
    ///
    /// On a device without [`wgpu::Features::TIMESTAMP_QUERY`] it is the wall-clock time instead.
    ///
    /// ```
    /// # #[cera_runtime::kernel("scale.wgsl")] struct Scale;
    /// # let gpu = cera_runtime::Gpu::new()?;
    /// # let (x, mut y) = (gpu.upload(&[1.0, 2.0])?, gpu.zeros(2)?);
    /// # let params = ScaleParams { n: 2, gain: 3.0 };
    /// let hundred = gpu.time(|| (0..100).try_for_each(|_| gpu.launch(Scale { x: &x, y: &mut y, params })))?;
    /// println!("one launch takes {:?}", hundred / 100);
    /// # assert!(!hundred.is_zero());
    /// # Ok::<(), cera_runtime::Error>(())
    /// ```
    pub fn time(&self, work: impl FnOnce() -> Result<()>) -> Result<Duration> {
        self.require_live("time")?;
        self.stopwatch(true, work)
    }

    /// As [`time`](Self::time). Unless `profiled`, the work stays out of the profile.
    pub(super) fn stopwatch(
        &self,
        profiled: bool,
        work: impl FnOnce() -> Result<()>,
    ) -> Result<Duration> {
        let device = &self.layers.device;
        if !device.has_timestamps() {
            self.lock()?.stream.drain(device)?;
            let start = Instant::now();
            work()?;
            self.lock()?.stream.drain(device)?;
            return Ok(start.elapsed());
        }
        let timer = {
            let stream = &mut self.lock()?.stream;
            if stream.has_work() {
                stream.flush(device)?;
            }
            stream.clock.start(profiled)
        };
        work()?;
        self.lock()?.stream.drain(device)?;
        Ok(timer.elapsed())
    }

    /// Waits for what is queued, and returns the time of each launch since the last call.
    ///
    /// ```
    /// # #[cera_runtime::kernel("scale.wgsl")] struct Scale;
    /// let gpu = cera_runtime::GpuOptions::new().profile(true).open()?;
    /// # let (x, mut y) = (gpu.upload(&[1.0, 2.0])?, gpu.zeros(2)?);
    /// # let params = ScaleParams { n: 2, gain: 3.0 };
    /// gpu.launch(Scale { x: &x, y: &mut y, params })?;
    /// let profile = gpu.profile()?;
    /// assert_eq!(profile.kernels()[0].name, "scale");
    /// println!("{profile}");
    /// # Ok::<(), cera_runtime::Error>(())
    /// ```
    ///
    /// # Errors
    /// Unless [`GpuOptions::profile`](crate::GpuOptions::profile) is on, and the device has
    /// timestamps.
    pub fn profile(&self) -> Result<Profile> {
        let (device, stream) = (&self.layers.device, &mut self.lock()?.stream);
        stream.drain(device)?;
        let reason = match device.has_timestamps() {
            true => "turn on `GpuOptions::profile`, or set CERA_PROFILE=1",
            false => NO_TIMESTAMPS,
        };
        let profile = stream.clock.profile.as_mut().map(std::mem::take);
        profile.ok_or_else(|| Error::NoProfile(reason.into()))
    }
}
