//! Swaps an edited shader into a running program.

#[cfg(all(feature = "reload", not(target_family = "wasm")))]
mod compile;
#[cfg(all(feature = "reload", not(target_family = "wasm")))]
mod watcher;

use std::fmt;

#[cfg(all(feature = "reload", not(target_family = "wasm")))]
pub(crate) use watcher::Watcher;

use crate::error::{Error, Result};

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
