//! A checked entry point, as data. The driver makes it, and the late stages read it.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use cera_contract::{Contract, Property};

use crate::allowance::Allowance;
use crate::check::Constant;
use crate::front::{Entry, Unit};
use crate::passes::Lowered;
use crate::source::Span;
use crate::stack::guarded;
use crate::{Diagnostic, Diagnostics};

/// An entry point whose code agrees with its header.
#[derive(Debug)]
pub struct CheckedKernel {
    pub(crate) unit: Arc<Unit>,
    pub(crate) entry: Entry,
    pub(crate) contract: Contract,
    pub(crate) prose: String,
    pub(crate) constants: Vec<Constant>,
    pub(crate) assumption_spans: Vec<Span>,
    pub(crate) allowances: Vec<Allowance>,
    pub(crate) warnings: Diagnostics,
    pub(crate) lowered: Lowered,
    /// The lowered module's text, once `back` has written it. Proofs and programs both need it.
    pub(crate) wgsl: OnceLock<Result<String, Diagnostic>>,
    pub(crate) dependencies: Vec<PathBuf>,
    pub(crate) proof_paths: Vec<PathBuf>,
    pub(crate) schedule_paths: Vec<PathBuf>,
}

impl CheckedKernel {
    /// The contract.
    pub fn contract(&self) -> &Contract {
        &self.contract
    }

    /// The header's lines that are no directives.
    pub fn prose(&self) -> &str {
        &self.prose
    }

    /// The code's constants.
    pub fn constants(&self) -> &[Constant] {
        &self.constants
    }

    /// Where the header states each of the contract's assumptions, in their order.
    pub fn assumption_spans(&self) -> &[Span] {
        &self.assumption_spans
    }

    /// The properties that the `cera: allow` comments of the shader and its includes excuse.
    pub fn allowances(&self) -> &[Allowance] {
        &self.allowances
    }

    /// Whether a `cera: allow` comment excuses `property` at this span of the IR.
    pub fn allows(&self, property: Property, span: naga::Span) -> bool {
        !self.allowances.is_empty()
            && self.locate(span).is_some_and(|place| {
                self.allowances.iter().any(|allowance| allowance.covers(property, &place))
            })
    }

    /// The user's source of a span of the IR. What has no span is the entry point's.
    pub fn locate(&self, span: naga::Span) -> Option<Span> {
        self.unit.line_map.locate(span).or_else(|| self.entry.span.clone())
    }

    /// What the check warned of.
    pub fn warnings(&self) -> &Diagnostics {
        &self.warnings
    }

    /// The whole file's IR and what the front end kept of the source.
    pub fn unit(&self) -> &Unit {
        &self.unit
    }

    /// The entry point.
    pub fn entry(&self) -> &Entry {
        &self.entry
    }

    /// Every file whose change could change this kernel.
    pub fn dependencies(&self) -> &[PathBuf] {
        &self.dependencies
    }

    /// See [`Unit::sought`].
    pub fn sought(&self) -> &[PathBuf] {
        &self.unit.sought
    }

    /// Where a stored proof is looked for, whether or not one is there.
    pub fn proof_paths(&self) -> &[PathBuf] {
        &self.proof_paths
    }

    /// Where stored schedules are looked for, whether or not any are there.
    pub fn schedule_paths(&self) -> &[PathBuf] {
        &self.schedule_paths
    }

    /// As [`guarded`]. An error that knows no source points at the entry point.
    pub(crate) fn guarded<T: Send>(
        &self,
        work: impl Fn() -> Result<T, Diagnostic> + Sync,
    ) -> Result<T, Diagnostic> {
        guarded(&self.unit.file, work).map_err(|error| self.entry.blame(error))
    }
}
