//! Proves that a kernel stays within its buffers, never divides by zero, and ends.
//!
//! `symbolic` runs the IR on symbols and asks `logic` to prove each index, division and loop.
//! `refute` looks for a launch that breaks what is left open, and `concrete` runs it to be sure.
//! All of that needs the feature `prove`. Reading a stored [`Proof`] does not.

mod migrate;
pub(crate) mod record;

#[cfg(feature = "prove")]
mod budget;
#[cfg(feature = "prove")]
mod concrete;
#[cfg(feature = "prove")]
pub(crate) mod limits;
#[cfg(feature = "prove")]
mod logic;
#[cfg(feature = "prove")]
mod prover;
#[cfg(feature = "prove")]
mod refute;
#[cfg(feature = "prove")]
mod report;
#[cfg(feature = "prove")]
mod slice;
#[cfg(feature = "prove")]
mod slots;
#[cfg(feature = "prove")]
mod subject;
#[cfg(feature = "prove")]
mod symbolic;
#[cfg(all(test, feature = "prove"))]
mod tests;
#[cfg(feature = "prove")]
pub(crate) mod z3;

use std::fmt;

#[cfg(feature = "prove")]
pub use prover::{Options, prove};
pub use record::Proof;
#[cfg(feature = "prove")]
pub use report::{Counterexample, Finding, Report};
use serde::{Deserialize, Serialize};
#[cfg(feature = "prove")]
pub use z3::Z3;

/// How far the proof of one kernel has come.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Progress {
    /// The kernel's name and its file.
    pub kernel: String,
    /// How much of its budget is spent, or `None` once the proof has ended.
    pub percent: Option<u8>,
}

/// What is known of a property. They are ordered from the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// It holds in every valid launch within the limits.
    Proved,
    /// It is neither proved nor refuted.
    Unknown,
    /// A valid launch breaks it.
    Refuted,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Verdict::Proved => "proved",
            Verdict::Unknown => "unknown",
            Verdict::Refuted => "refuted",
        })
    }
}

/// Something that is proved of a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Property {
    /// Every index is in range, in any address space.
    Bounds,
    /// No integer is divided by zero, nor the least one by -1.
    Division,
    /// Every loop ends.
    Termination,
}

impl Property {
    /// Every property.
    pub const ALL: [Property; 3] = [Property::Bounds, Property::Division, Property::Termination];
}

impl fmt::Display for Property {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Property::Bounds => "bounds",
            Property::Division => "division",
            Property::Termination => "termination",
        })
    }
}
