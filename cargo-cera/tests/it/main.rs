//! The command line's tests, in one binary.

mod build;
mod check;
mod prove;
#[cfg(feature = "gpu")]
mod run;
mod support;
