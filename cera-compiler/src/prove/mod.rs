//! A kernel's proof: how it is stored and, with the feature `prove`, how `cera-prove` is asked
//! for it.

mod migrate;
pub(crate) mod record;

#[cfg(feature = "prove")]
mod prover;
#[cfg(all(test, feature = "prove"))]
mod tests;
#[cfg(feature = "prove")]
pub(crate) mod z3;

pub use cera_contract::Verdict;
#[cfg(feature = "prove")]
pub use cera_prove::{Counterexample, Finding, Progress, Property, Report, Request, Suggestion};
#[cfg(feature = "prove")]
pub use prover::{diagnostic, locate, prove};
pub use record::{Proof, stored_proof};
#[cfg(feature = "prove")]
pub use z3::Z3;
