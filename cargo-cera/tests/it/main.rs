//! The command line's tests, in one binary.

#[cfg(feature = "gpu")]
mod bench;
mod build;
mod check;
mod prove;
#[cfg(feature = "gpu")]
mod run;
mod support;
