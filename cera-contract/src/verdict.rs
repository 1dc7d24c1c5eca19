//! The outcome of a proof, which is read back where there is no prover.

use std::fmt;

use serde::{Deserialize, Serialize};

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
