//! What the prover says of a kernel.

use cera_contract::{Expr, Verdict};
use cera_interp::Property;
use naga::Span;

/// The verdicts on one kernel.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    /// Why properties are not proved. Refutations come first.
    pub findings: Vec<Finding>,
    /// What the proofs assume of a launch, beside its contract.
    pub limits: Vec<Expr>,
    /// A `Requires:` condition with which a refuted kernel is proved.
    pub suggestion: Option<Expr>,
    /// The name and version of the solver, if one was needed.
    pub solver: Option<String>,
}

/// One reason why a property is not proved.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Finding {
    /// The property.
    pub property: Property,
    /// The counterexample in words, or what stands in the way of a proof.
    pub reason: String,
    /// The index, division or loop, in the module.
    pub span: Span,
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
    /// The global invocation id.
    pub invocation: [u32; 3],
}

impl Finding {
    /// Refuted if it has a counterexample, and otherwise unknown.
    pub fn verdict(&self) -> Verdict {
        if self.counterexample.is_some() { Verdict::Refuted } else { Verdict::Unknown }
    }
}

impl Report {
    /// The worst of the three verdicts.
    pub fn verdict(&self) -> Verdict {
        self.findings.iter().map(Finding::verdict).max().unwrap_or(Verdict::Proved)
    }

    /// The verdict on `property`.
    pub fn verdict_on(&self, property: Property) -> Verdict {
        let findings = self.findings.iter().filter(|finding| finding.property == property);
        findings.map(Finding::verdict).max().unwrap_or(Verdict::Proved)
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
