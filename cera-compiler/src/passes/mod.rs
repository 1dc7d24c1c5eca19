//! Changes to the IR between the check and the back ends. A pass never sees text.

mod fold;
mod isolate;
mod memory;
mod narrow;
mod sanitize;
mod specialise;

use std::sync::OnceLock;

use cera_contract::{Contract, Folded, Program, Specialisable};
use naga::Module;

pub(crate) use self::sanitize::sanitize;
use crate::back::wgsl;
use crate::{Diagnostic, Kernel};

/// What every later stage starts from. A [`Kernel`] makes it once.
#[derive(Debug)]
pub(crate) struct Lowered {
    /// The IR that a launch runs: the kernel's entry point alone, with the contract's access. Its
    /// spans are still those of the front end.
    pub module: Module,
    wgsl: OnceLock<Result<String, Diagnostic>>,
}

impl Lowered {
    pub fn new(kernel: &Kernel) -> Result<Self, Diagnostic> {
        let mut module = isolate::isolate(kernel)?;
        narrow::narrow(&mut module, kernel.contract());
        Ok(Lowered { module, wgsl: OnceLock::new() })
    }

    /// The module as WGSL.
    pub fn wgsl(&self) -> Result<&str, Diagnostic> {
        self.wgsl.get_or_init(|| wgsl::write(&self.module)).as_deref().map_err(Clone::clone)
    }
}

/// Every form of the kernel that the runtime may launch.
pub(crate) fn program(kernel: &Kernel) -> Result<Program, Diagnostic> {
    let (lowered, contract) = (kernel.lowered()?, kernel.contract());
    let plain = with_folded(&lowered.module, lowered.wgsl()?.to_owned(), contract)?;
    let specialisable =
        specialise::specialise(&lowered.module, contract).map(|(general, words)| {
            Ok(Specialisable { wgsl: wgsl::write(&general)?.into(), words: words.into() })
        });
    Ok(Program { specialisable: specialisable.transpose()?, ..plain })
}

/// `module` as it is, which is the text `plain`, and folded.
fn with_folded(module: &Module, plain: String, contract: &Contract) -> Result<Program, Diagnostic> {
    let folded = fold::fold(module, contract)
        .map(|(folded, index)| Ok(Folded { wgsl: wgsl::write(&folded)?.into(), index }));
    Ok(Program {
        contract: contract.clone(),
        plain: plain.into(),
        folded: folded.transpose()?,
        specialisable: None,
        workgroup_memory: memory::workgroup_memory(module, contract),
    })
}
