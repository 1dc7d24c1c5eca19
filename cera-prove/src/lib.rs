//! Proves that a kernel stays within its buffers, never divides by zero, ends, has no race, meets
//! its barriers together, and writes all of its outputs.
//!
//! `symbolic` runs the middle IR on symbols and asks `logic` to prove each index, division and loop.
//! `joint` reads its trace for what involves more than one invocation. `refute` looks for a launch
//! that breaks what is left open, and `cera-interp` runs it to be sure.
//!
//! This crate is a part of cera's compiler. Its interface may change in any release.

#![forbid(unsafe_code)]

mod budget;
mod cases;
mod joint;
mod judge;
mod launch;
mod limits;
mod logic;
mod prover;
mod refute;
mod replay;
mod report;
mod search;
mod slots;
mod subject;
mod suggest;
mod symbolic;
mod view;

pub use budget::{Progress, SPENT};
pub use cases::names_large_values;
pub use cera_contract::Property;
pub use logic::{FindSolver, SolverProgram};
pub use prover::{Request, find_fault, prove};
pub use report::{Counterexample, Error, Finding, Report, Suggestion};
pub use subject::Code;
