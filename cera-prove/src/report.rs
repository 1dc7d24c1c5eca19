//! What the prover says of a kernel.

use std::fmt;

use cera_contract::{Assumption, Expr, Property, Verdict};
use naga::Span;

/// The verdicts on one kernel.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// The properties that were judged.
    pub properties: Vec<Property>,
    /// Why they are not proved. Refutations come first. Every allowed place is listed.
    pub findings: Vec<Finding>,
    /// Atomic reads that may race with an update. They change no verdict.
    pub warnings: Vec<Finding>,
    /// What the proofs assume of a launch, beside its contract.
    pub limits: Vec<Expr>,
    /// The properties whose proof may have used an `Assumes:` line.
    pub assumed: Vec<Property>,
    /// A header line that mends the kernel.
    pub suggestion: Option<Suggestion>,
    /// The properties that are proved with that line, and are not without.
    pub mended: Vec<Property>,
    /// The name and version of the solver, if one was needed.
    pub solver: Option<String>,
}

/// A header line that mends a kernel. It prints as that line.
#[derive(Clone, Debug, PartialEq)]
pub enum Suggestion {
    /// One more condition.
    Requires(Expr),
    /// Another count of workgroups, for each axis.
    Dispatch([Expr; 3]),
    /// What a buffer holds.
    Assumes(Assumption),
}

impl fmt::Display for Suggestion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Suggestion::Requires(condition) => write!(f, "Requires: {condition}"),
            Suggestion::Assumes(assumption) => write!(f, "Assumes: {assumption}"),
            Suggestion::Dispatch([x, Expr::Int(1), Expr::Int(1)]) => {
                write!(f, "Dispatch: {x} workgroups")
            }
            Suggestion::Dispatch([x, y, Expr::Int(1)]) => {
                write!(f, "Dispatch: ({x}, {y}) workgroups")
            }
            Suggestion::Dispatch([x, y, z]) => write!(f, "Dispatch: ({x}, {y}, {z}) workgroups"),
        }
    }
}

/// One reason why a property is not proved.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Finding {
    /// The property.
    pub property: Property,
    /// The counterexample in words, or what stands in the way of a proof.
    pub reason: String,
    /// The access, division, loop or barrier, in the module. It is undefined if there is none.
    pub span: Span,
    /// The second place involved: the other access of a race.
    pub other_span: Option<Span>,
    /// Whether a `cera: allow` comment excuses it, at either place.
    pub is_allowed: bool,
    /// The launch that breaks the property, if it is refuted.
    pub counterexample: Option<Counterexample>,
}

/// A valid launch in which an invocation was run and seen to fault.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Counterexample {
    /// All of it in a sentence.
    pub message: String,
    /// The integer params, host fields and overrides.
    pub values: Vec<(String, i128)>,
    /// The element count of each buffer.
    pub lens: Vec<(String, u64)>,
    /// The global invocation id. An element that is left unwritten has none.
    pub invocation: Option<[u32; 3]>,
    /// The second invocation of a race, or one that does not reach a barrier.
    pub other_invocation: Option<[u32; 3]>,
    /// The element that is raced for or left out: `y[256]`.
    pub element: Option<String>,
}

impl Finding {
    pub(crate) fn unknown(property: Property, reason: String, span: Span) -> Self {
        Finding {
            property,
            reason,
            span,
            other_span: None,
            is_allowed: false,
            counterexample: None,
        }
    }

    /// Unless it is allowed: refuted if it has a counterexample, and otherwise unknown.
    pub fn verdict(&self) -> Verdict {
        match self.counterexample {
            _ if self.is_allowed => Verdict::Allowed,
            Some(_) => Verdict::Refuted,
            None => Verdict::Unknown,
        }
    }
}

impl Report {
    /// The worst of the verdicts.
    pub fn verdict(&self) -> Verdict {
        self.findings.iter().map(Finding::verdict).max().unwrap_or(Verdict::Proved)
    }

    /// The verdict on `property`.
    pub fn verdict_on(&self, property: Property) -> Verdict {
        let findings = self.findings.iter().filter(|finding| finding.property == property);
        findings.map(Finding::verdict).max().unwrap_or(Verdict::Proved)
    }

    /// Whether `property` is proved, but for what comments allow.
    pub(crate) fn holds(&self, property: Property) -> bool {
        self.verdict_on(property) < Verdict::Unknown
    }

    /// The first counterexample.
    pub fn counterexample(&self) -> Option<&Counterexample> {
        self.findings.iter().find_map(|finding| finding.counterexample.as_ref())
    }
}

/// Why there are no verdicts.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    /// What is wrong.
    pub message: String,
    /// What to do about it.
    pub help: Vec<String>,
}

impl Error {
    pub(crate) fn new(message: String) -> Self {
        Error { message, help: Vec::new() }
    }
}
