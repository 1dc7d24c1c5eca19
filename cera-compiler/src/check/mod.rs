//! Checks the header against the code, and makes the contract.

use cera_contract::Contract;

use crate::front::{Entry, Unit};
use crate::{Diagnostic, Diagnostics};

/// What checking one entry point found.
#[derive(Debug, Default)]
pub struct Checked {
    /// The contract as understood, also when the code disagrees with it. It is absent only when
    /// the header cannot be read, and then there is an error.
    pub contract: Option<Contract>,
    /// The header's lines that are no directives.
    pub prose: String,
    /// All findings.
    pub diagnostics: Diagnostics,
}

/// Checks one entry point of `unit` against its header.
pub fn check(_unit: &Unit, _entry: &Entry) -> Checked {
    Checked {
        diagnostics: Diagnostic::error("the header check has not landed").into(),
        ..Checked::default()
    }
}
