//! Runs compute kernels on the CPU, and reports what they do wrong.
//!
//! A [`Kernel`] runs a whole dispatch on the caller's bytes. An [`Interpreter`] runs one invocation
//! or a few workgroups on seeded memory, for the prover. Both `compile` naga's IR to flat `code`,
//! which the `machine` runs for a workgroup in lockstep, over `memory` that knows who used it.
//!
//! It reads naga's IR as it is, shares no analysis with the crates that reason about kernels, and
//! takes its launches from `Scope::plan` itself. So it can vouch for a counterexample, and it can
//! test the prover.
//!
//! This crate is a part of cera. Its interface may change in any release.

#![forbid(unsafe_code)]

mod code;
mod compile;
mod footprint;
mod interpreter;
mod kernel;
mod launch;
mod machine;
mod maps;
mod memory;
mod outcome;
mod random;
mod scalar;
mod steering;
#[cfg(test)]
mod tests;
mod texel;
mod trial;

pub use footprint::{Footprint, Touch};
pub use interpreter::Interpreter;
pub use kernel::Kernel;
pub use launch::{Address, Bound, Launch, Memory, Options, Sampler, Texture, Unwritten};
pub use outcome::{Finding, Kind, Outcome, Step};
pub use random::Random;
pub use trial::{End, Fault, Property, Site, Trial};
