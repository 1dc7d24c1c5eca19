//! Where reloading and the sanitizer join the path of a launch.

use super::Gpu;
use crate::debug::reload::{self, Reload};
use crate::error::{Error, Result};
use crate::launch::Request;

impl Gpu {
    /// Looks at the files of each kernel that has been launched, without waiting for the thread
    /// that watches them. Returns what became of the edits since the last call.
    ///
    /// ```no_run
    /// let gpu = cera_runtime::GpuOptions::new().reload(true).open()?;
    /// // … launch kernels, and edit their shaders …
    /// for reload in gpu.reload()? {
    ///     println!("{reload}");
    /// }
    /// # Ok::<(), cera_runtime::Error>(())
    /// ```
    ///
    /// # Errors
    /// Unless [`GpuOptions::reload`](crate::GpuOptions::reload) is on.
    pub fn reload(&self) -> Result<Vec<Reload>> {
        reload::available()?;
        #[cfg(all(feature = "reload", not(target_family = "wasm")))]
        if self.layers.settings.reload {
            return Ok(self.layers.watcher.catch_up());
        }
        Err(Error::NoReload("turn on `GpuOptions::reload`, or set CERA_RELOAD=1".to_owned()))
    }

    /// Hands `request` to `next`, with the latest form of its kernel.
    #[inline]
    pub(super) fn with_latest<T>(
        &self,
        request: &Request<'_>,
        next: impl FnOnce(&Request<'_>) -> Result<T>,
    ) -> Result<T> {
        if self.layers.settings.reload {
            reload::available()?;
            #[cfg(all(feature = "reload", not(target_family = "wasm")))]
            {
                let rehearse = |kernel: &_| self.ready(&request.with_kernel(kernel)).map(drop);
                if let Some(kernel) = self.layers.watcher.latest(request.call.kernel, rehearse) {
                    return next(&request.with_kernel(&kernel));
                }
            }
        }
        next(request)
    }

    /// Gives the fault of an encoded launch that has not been reported yet, after its prints.
    #[inline]
    pub(super) fn encoded_fault(&self) -> Result<()> {
        #[cfg(not(target_family = "wasm"))]
        if self.layers.settings.print {
            self.report_pending()?;
        }
        if self.layers.settings.sanitize { self.judge_pending() } else { Ok(()) }
    }
}

/// No `Gpu` of such a build sanitizes, so none calls these.
#[cfg(not(all(feature = "sanitize", not(target_family = "wasm"))))]
impl Gpu {
    pub(super) fn sanitize(&self, _: &Request<'_>) -> Result<()> {
        crate::debug::sanitize::available()
    }

    pub(super) fn sanitize_in(&self, _: &mut wgpu::ComputePass<'_>, _: &Request<'_>) -> Result<()> {
        crate::debug::sanitize::available()
    }

    fn judge_pending(&self) -> Result<()> {
        crate::debug::sanitize::available()
    }
}
