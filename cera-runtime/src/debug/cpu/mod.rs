//! One launch on the interpreter: what it takes from the host's memory, and what it reports.

mod job;
mod report;
mod textures;
mod trace;

pub(crate) use job::Job;
pub use report::Report;
pub use trace::TracedLine;
