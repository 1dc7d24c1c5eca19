//! Where reloading and the sanitizer join the path of a launch.

use super::Gpu;
use crate::debug::reload::{self, Reload};
use crate::debug::sanitize;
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

    /// Runs the instrumented form of a launch, waits for it, and reports what it found.
    #[cfg(all(feature = "sanitize", not(target_family = "wasm")))]
    pub(super) fn sanitize(&self, request: &Request<'_>) -> Result<()> {
        use crate::launch::{Bound, Call};
        use crate::optimise::specialise::Eager;

        let inspect = || {
            let inspection = sanitize::Inspection::new(&self.layers.device, request)?;
            let (mut state, header) = (self.zeros(inspection.state_len())?, inspection.header());
            self.write(&mut state.slice_mut(..header.len())?, header)?;
            let bindings = [request.call.bindings, &[Bound::output(&mut state)]].concat();
            let call = Call::new(inspection.kernel(), request.call.arguments, &bindings);
            self.queue_launch(&Request { call, ..*request }, Eager::None)?;
            inspection.judge(&self.download(&state.slice(..inspection.findings_len())?)?)
        };
        // What the device would refuse of the kernel itself is reported in the kernel's own numbers.
        inspect().map_err(|error| match error {
            Error::Sanitizer(_) => error,
            _ => self.route(request.call).err().unwrap_or(error),
        })
    }

    #[cfg(not(all(feature = "sanitize", not(target_family = "wasm"))))]
    pub(super) fn sanitize(&self, _: &Request<'_>) -> Result<()> {
        Err(sanitize::available().expect_err("this build has no sanitizer"))
    }
}
