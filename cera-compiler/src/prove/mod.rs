//! A kernel's proof: how it is stored and, with the feature `prove`, how `cera-prove` is asked
//! for it.

mod migrate;
mod needs;
pub(crate) mod record;
mod tally;

#[cfg(feature = "prove")]
mod prover;
#[cfg(all(test, feature = "prove"))]
mod tests;
#[cfg(feature = "prove")]
pub(crate) mod z3;

pub use cera_contract::Verdict;
#[cfg(feature = "prove")]
pub use cera_prove::{
    Counterexample, Finding, Progress, Property, Report, Request, SPENT, Suggestion,
};
pub use needs::{Need, needs, unneeded};
#[cfg(feature = "prove")]
pub use prover::{diagnostic, locate, prove, spare_allowances, warnings};
pub use record::{Proof, stored_proof};
pub use tally::Tally;
#[cfg(feature = "prove")]
pub use z3::Z3;
