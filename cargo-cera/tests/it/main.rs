//! The command line's tests, in one binary.

mod build;
mod check;
#[cfg(feature = "gpu")]
mod run;
mod support;
