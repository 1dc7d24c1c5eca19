//! Changes to the IR between the check and the back ends. A pass never sees text.

mod fold;
mod isolate;
mod memory;
mod narrow;
mod sanitize;
mod specialise;

use cera_contract::{Contract, Folded, Program, Specialisable};
use naga::Module;

pub(crate) use self::sanitize::sanitize;
use crate::back::wgsl;
use crate::{Diagnostic, Kernel};

/// The IR that a launch runs: the kernel's entry point alone, with the contract's access.
///
/// Its spans are still those of the front end.
pub(crate) fn lower(kernel: &Kernel) -> Result<Module, Diagnostic> {
    let mut module = isolate::isolate(kernel)?;
    narrow::narrow(&mut module, kernel.contract());
    Ok(module)
}

/// Every form of the kernel that the runtime may launch.
pub(crate) fn program(kernel: &Kernel) -> Result<Program, Diagnostic> {
    let module = lower(kernel)?;
    let specialisable =
        specialise::specialise(&module, kernel.contract())?.map(|(general, words)| {
            Ok(Specialisable { wgsl: wgsl::write(&general)?.into(), words: words.into() })
        });
    Ok(Program { specialisable: specialisable.transpose()?, ..write(&module, kernel.contract())? })
}

/// `module` as it is, and folded.
fn write(module: &Module, contract: &Contract) -> Result<Program, Diagnostic> {
    let folded = fold::fold(module, contract)
        .map(|(folded, index)| Ok(Folded { wgsl: wgsl::write(&folded)?.into(), index }));
    Ok(Program {
        contract: contract.clone(),
        plain: wgsl::write(module)?.into(),
        folded: folded.transpose()?,
        specialisable: None,
        workgroup_memory: memory::workgroup_memory(module, contract),
    })
}
