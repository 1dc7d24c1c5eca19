//! What the instrumented form of a kernel needs for a launch, and what it found.

#[cfg(all(feature = "sanitize", not(target_family = "wasm")))]
mod assumptions;
#[cfg(all(feature = "sanitize", not(target_family = "wasm")))]
mod findings;
#[cfg(all(feature = "sanitize", not(target_family = "wasm")))]
mod inspection;
#[cfg(all(feature = "sanitize", not(target_family = "wasm")))]
mod shadows;

#[cfg(all(feature = "sanitize", not(target_family = "wasm")))]
pub(crate) use {assumptions::Camera, findings::Findings, inspection::Inspection};

use crate::error::{Error, Result};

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
