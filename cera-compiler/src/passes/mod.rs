//! Changes to the IR between the check and the back ends. A pass never sees text.

mod fold;
mod isolate;
mod memory;
mod narrow;
mod specialise;

use cera_contract::{Folded, Program, Specialisable};
use naga::Module;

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
    let contract = kernel.contract();
    let module = lower(kernel)?;
    let folded = fold::fold(&module, contract)
        .map(|(folded, index)| Ok(Folded { wgsl: wgsl::write(&folded)?.into(), index }));
    let specialisable = specialise::specialise(&module, contract)?.map(|(general, words)| {
        Ok(Specialisable { wgsl: wgsl::write(&general)?.into(), words: words.into() })
    });
    Ok(Program {
        contract: contract.clone(),
        plain: wgsl::write(&module)?.into(),
        folded: folded.transpose()?,
        specialisable: specialisable.transpose()?,
        workgroup_memory: memory::workgroup_memory(&module, contract),
    })
}
