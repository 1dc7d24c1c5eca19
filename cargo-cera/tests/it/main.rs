//! The command line's tests, in one binary.

#[cfg(feature = "gpu")]
mod arrays;
#[cfg(feature = "gpu")]
mod bench;
mod build;
mod check;
#[cfg(feature = "gpu")]
mod cpu;
mod defines;
#[cfg(feature = "gpu")]
mod doctor;
mod draft;
mod faults;
mod files;
mod lsp;
mod manual;
mod new;
mod output;
#[cfg(feature = "gpu")]
mod pictures;
mod prove;
#[cfg(feature = "gpu")]
mod run;
#[cfg(feature = "gpu")]
mod scheduled_proofs;
#[cfg(feature = "gpu")]
mod schedules;
#[cfg(feature = "gpu")]
mod standard;
mod support;
mod watch;
