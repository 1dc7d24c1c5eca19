//! Runs the instrumented form of a kernel, waits for it, and reports what it found.

mod fault;
#[cfg(all(feature = "sanitize", not(target_family = "wasm")))]
mod run;
#[cfg(all(feature = "sanitize", not(target_family = "wasm")))]
mod shadows;

pub use fault::{Fault, FaultKind};
#[cfg(all(feature = "sanitize", not(target_family = "wasm")))]
pub(crate) use run::{Sanitizer, launch};

use crate::{Error, Result};

/// Whether this build can sanitize.
pub(crate) fn available() -> Result<()> {
    if cfg!(target_family = "wasm") {
        Err(Error::NoSanitizer("it waits for each launch, which a browser cannot".to_owned()))
    } else if cfg!(feature = "sanitize") {
        Ok(())
    } else {
        Err(Error::NoSanitizer("turn on the feature `sanitize` of cera-runtime".to_owned()))
    }
}
