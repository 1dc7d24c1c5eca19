//! What a proof is about, and its outcome, which is read back where there is no prover.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Something that a kernel should hold to in every valid launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Property {
    /// Every index is in range, in any address space.
    Bounds,
    /// No integer is divided by zero, nor the least one by -1.
    Division,
    /// Every loop ends.
    Termination,
    /// No two invocations use one place, one of them writing, with no barrier between.
    Races,
    /// Every invocation of a workgroup reaches each barrier, equally often.
    Barriers,
    /// Every element of a `write` buffer is written, and the dispatch is not short.
    Coverage,
}

impl Property {
    /// Every property.
    pub const ALL: [Property; 6] = {
        use Property::*;
        [Bounds, Division, Termination, Races, Barriers, Coverage]
    };

    /// Its name in messages, flags, comments and JSON.
    pub fn name(self) -> &'static str {
        match self {
            Property::Bounds => "bounds",
            Property::Division => "division",
            Property::Termination => "termination",
            Property::Races => "races",
            Property::Barriers => "barriers",
            Property::Coverage => "coverage",
        }
    }

    /// The property called `name`.
    pub fn named(name: &str) -> Option<Property> {
        Property::ALL.into_iter().find(|property| property.name() == name)
    }
}

impl fmt::Display for Property {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// What is known of a property. They are ordered from the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// It holds in every valid launch within the limits.
    Proved,
    /// It is proved, but for lines with a `cera: allow(…)` comment.
    Allowed,
    /// It is neither proved nor refuted.
    Unknown,
    /// A valid launch breaks it.
    Refuted,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Verdict::Proved => "proved",
            Verdict::Allowed => "allowed",
            Verdict::Unknown => "unknown",
            Verdict::Refuted => "refuted",
        })
    }
}
