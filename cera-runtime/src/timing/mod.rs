//! How long the device takes: for a stretch of work, and for each kernel.

// Reading a timestamp blocks, which a browser cannot.
#![cfg_attr(target_family = "wasm", allow(dead_code))]

mod clock;
mod profile;
#[cfg(not(target_family = "wasm"))]
mod stopwatch;

pub(crate) use clock::Clock;
pub use profile::{KernelTime, Profile};
#[cfg(not(target_family = "wasm"))]
pub(crate) use stopwatch::report;
