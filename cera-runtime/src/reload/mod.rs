//! Swaps an edited shader into a running program.

#[cfg(all(feature = "reload", not(target_family = "wasm")))]
mod compile;
#[cfg(all(feature = "reload", not(target_family = "wasm")))]
mod watcher;

use std::fmt;

#[cfg(all(feature = "reload", not(target_family = "wasm")))]
pub(crate) use {compile::Origin, watcher::Watcher};

use crate::launch::Request;
use crate::{Error, Gpu, Result};

/// What became of an edit to a kernel's files. It prints as a report for a person.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Reload {
    /// The kernel's name.
    pub kernel: String,
    /// Why the old kernel keeps running. With `None`, the new one runs from the next launch on.
    pub refusal: Option<String>,
}

impl fmt::Display for Reload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.refusal {
            None => write!(f, "reloaded {}", self.kernel),
            Some(refusal) => write!(f, "{} keeps its old code\n{refusal}", self.kernel),
        }
    }
}

/// Whether this build can reload.
pub(crate) fn available() -> Result<()> {
    if cfg!(target_family = "wasm") {
        Err(Error::NoReload("a browser cannot read the shaders' files".to_owned()))
    } else if cfg!(feature = "reload") {
        Ok(())
    } else {
        Err(Error::NoReload("turn on the feature `reload` of cera-runtime".to_owned()))
    }
}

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
        available()?;
        #[cfg(all(feature = "reload", not(target_family = "wasm")))]
        if self.shared.settings.reload {
            return Ok(self.shared.watcher.catch_up());
        }
        Err(Error::NoReload("turn on `GpuOptions::reload`, or set CERA_RELOAD=1".to_owned()))
    }

    /// Hands `request` to `next`, with the latest form of its kernel.
    #[inline]
    pub(crate) fn with_latest<T>(
        &self,
        request: &Request<'_>,
        next: impl FnOnce(&Request<'_>) -> Result<T>,
    ) -> Result<T> {
        if self.shared.settings.reload {
            available()?;
            #[cfg(all(feature = "reload", not(target_family = "wasm")))]
            {
                let rehearse = |kernel: &_| self.prepared(&request.with_kernel(kernel)).map(drop);
                if let Some(kernel) = self.shared.watcher.latest(request.call.kernel, rehearse) {
                    return next(&request.with_kernel(&kernel));
                }
            }
        }
        next(request)
    }
}
