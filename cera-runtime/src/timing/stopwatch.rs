//! The calls that wait for the device's timestamps.

use std::time::{Duration, Instant};

use super::Profile;
use crate::gpu::Shared;
use crate::{Error, Gpu, Result, sequence};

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
        sequence::refuse_while_recording(self, "time")?;
        self.stopwatch(true, work)
    }

    /// As [`time`](Self::time). Unless `profiled`, the work stays out of the profile.
    pub(crate) fn stopwatch(
        &self,
        profiled: bool,
        work: impl FnOnce() -> Result<()>,
    ) -> Result<Duration> {
        let gpu = &*self.shared;
        if !has_timestamps(gpu) {
            gpu.stream()?.drain(gpu)?;
            let start = Instant::now();
            work()?;
            gpu.stream()?.drain(gpu)?;
            return Ok(start.elapsed());
        }
        let timer = {
            let mut stream = gpu.stream()?;
            if stream.has_work() {
                stream.flush(gpu)?;
            }
            stream.clock.start(profiled)
        };
        work()?;
        gpu.stream()?.drain(gpu)?;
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
        let mut stream = self.shared.stream()?;
        stream.drain(&self.shared)?;
        let reason = match has_timestamps(&self.shared) {
            true => "turn on `GpuOptions::profile`, or set CERA_PROFILE=1",
            false => NO_TIMESTAMPS,
        };
        let profile = stream.clock.profile.as_mut().map(std::mem::take);
        profile.ok_or_else(|| Error::NoProfile(reason.into()))
    }
}

const NO_TIMESTAMPS: &str = "the device lacks the feature TIMESTAMP_QUERY";

fn has_timestamps(gpu: &Shared) -> bool {
    gpu.device.features().contains(wgpu::Features::TIMESTAMP_QUERY)
}

/// Prints the table and writes the trace, as `CERA_PROFILE=1` asks.
pub(crate) fn report(profile: Option<Profile>) {
    use std::io::Write;
    use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

    static REPORTS: AtomicU32 = AtomicU32::new(0);
    let text = match profile {
        None => Error::NoProfile(NO_TIMESTAMPS.into()).to_string(),
        Some(profile) if profile.kernels().is_empty() => return,
        Some(profile) => {
            let named = std::env::var_os("CERA_TRACE").filter(|path| !path.is_empty());
            let mut path = std::path::PathBuf::from(named.unwrap_or("cera-trace.json".into()));
            if let earlier @ 1.. = REPORTS.fetch_add(1, Relaxed) {
                path.set_extension(format!("{}.json", earlier + 1));
            }
            match std::fs::write(&path, profile.trace()) {
                Ok(()) => format!("{profile}trace: {}", path.display()),
                Err(error) => format!("{profile}cannot write {}: {error}", path.display()),
            }
        }
    };
    // With stderr gone there is nowhere left to complain.
    let _ = writeln!(std::io::stderr(), "{text}");
}
