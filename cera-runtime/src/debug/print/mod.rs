//! What a shader prints and asserts: where it goes, and the log of one launch.

#[cfg(not(target_family = "wasm"))]
mod log;

use std::fmt;
use std::sync::Arc;

use cera_contract::print::{self, Printed};

#[cfg(not(target_family = "wasm"))]
pub(crate) use self::log::Log;
use crate::error::{Error, Result};

/// Whether this build can print.
pub(crate) fn available() -> Result<()> {
    if cfg!(target_family = "wasm") {
        return Err(Error::NoPrint("it waits for each launch, which a browser cannot".to_owned()));
    }
    Ok(())
}

type Sink = dyn Fn(&Printed) + Send + Sync;

/// What becomes of the lines of each launch.
#[derive(Clone)]
#[cfg_attr(target_family = "wasm", allow(dead_code))]
pub(crate) struct Printer {
    /// The most that are kept.
    pub limit: usize,
    /// Without one they go to stderr.
    pub sink: Option<Arc<Sink>>,
}

impl Printer {
    /// Hands on what a launch has printed, if anything, and makes its `failure` the result.
    #[cfg(not(target_family = "wasm"))]
    pub fn report(&self, (printed, failure): (Printed, Option<print::FailedAssert>)) -> Result<()> {
        match &self.sink {
            _ if printed.lines.is_empty() && printed.dropped == 0 => {}
            Some(sink) => sink(&printed),
            None => {
                // As one piece it takes one write. `cargo test` captures what this macro prints.
                let text = printed.to_string();
                eprint!("{text}");
            }
        }
        failure.map_or(Ok(()), |failure| Err(Error::Assert(Box::new(failure))))
    }
}

impl Default for Printer {
    fn default() -> Self {
        Printer { limit: print::LIMIT, sink: None }
    }
}

impl fmt::Debug for Printer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Printer").field("limit", &self.limit).finish_non_exhaustive()
    }
}
