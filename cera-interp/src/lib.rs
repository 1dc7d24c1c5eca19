//! Runs one invocation of one launch on real numbers, and reports its first fault.
//!
//! It reads naga's IR as it is, shares no analysis with the crates that reason about kernels, and
//! takes its launches from `Scope::plan` itself. So it can vouch for a counterexample, and it can
//! test the prover.
//!
//! This crate is a part of cera's compiler. Its interface may change in any release.

#![forbid(unsafe_code)]

mod machine;
mod program;
mod random;
mod steering;
mod trial;
mod value;

use cera_contract::Contract;
use naga::Module;
use naga::valid::ModuleInfo;

pub use random::Random;
pub use trial::{End, Fault, Property, Site, Trial};

/// Runs the invocations of one kernel.
pub struct Interpreter<'a>(program::Program<'a>);

impl<'a> Interpreter<'a> {
    /// For the first entry point of `module`, whose types are `info`.
    pub fn new(module: &'a Module, info: &'a ModuleInfo, contract: &'a Contract) -> Self {
        Interpreter(program::Program::new(module, info, contract))
    }

    /// Runs `trial` until it ends, or faults at a site that is `wanted`. Each step costs one of
    /// `fuel`.
    pub fn run(
        &self,
        trial: &Trial,
        wanted: &dyn Fn(Site) -> bool,
        fuel: &mut usize,
    ) -> Result<(), End> {
        machine::run(&self.0, trial, wanted, fuel)
    }
}
