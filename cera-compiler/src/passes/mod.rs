//! Changes to the IR between the check and the back ends. A pass never sees text.

mod fold;
mod isolate;
mod memory;
mod narrow;
mod sanitize;
mod specialise;
mod steering;
mod tiles;

use std::sync::OnceLock;

use cera_contract::{Contract, Folded, Program, Specialisable};
use naga::Module;

pub(crate) use self::sanitize::sanitize;
use crate::back::wgsl;
use crate::{Diagnostic, Kernel};

/// What every later stage starts from. A [`Kernel`] makes it once.
#[derive(Debug)]
pub(crate) struct Lowered {
    /// The IR that is analysed: the kernel's entry point alone, with the contract's access. Its
    /// spans are still those of the front end.
    pub module: Module,
    /// The same with its cooperative loads and stores bounded, if it has any. A proof or the
    /// sanitizer would find no fault in this one.
    bounded: Option<Module>,
    wgsl: OnceLock<Result<String, Diagnostic>>,
}

impl Lowered {
    pub fn new(whole: &Module, kernel: &Kernel) -> Result<Self, Diagnostic> {
        let mut module = isolate::isolate(whole, kernel)?;
        narrow::narrow(&mut module, kernel.contract());
        tiles::mend(&mut module)?;
        let bounded = tiles::bound(&module, kernel)?;
        Ok(Lowered { module, bounded, wgsl: OnceLock::new() })
    }

    /// The IR that runs, on every target.
    pub fn runnable(&self) -> &Module {
        self.bounded.as_ref().unwrap_or(&self.module)
    }

    /// [`runnable`](Self::runnable) as WGSL.
    pub fn runnable_wgsl(&self) -> Result<String, Diagnostic> {
        self.bounded.as_ref().map_or_else(|| self.wgsl().map(str::to_owned), wgsl::write)
    }

    /// The text by which a stored proof knows the kernel.
    pub fn fingerprint(&self) -> Result<String, Diagnostic> {
        wgsl::fingerprint(&self.module).map_or_else(|| self.wgsl().map(str::to_owned), Ok)
    }

    /// [`module`](Self::module) as WGSL.
    pub fn wgsl(&self) -> Result<&str, Diagnostic> {
        self.wgsl.get_or_init(|| wgsl::write(&self.module)).as_deref().map_err(Clone::clone)
    }
}

/// Every form of the kernel that the runtime may launch.
pub(crate) fn program(kernel: &Kernel) -> Result<Program, Diagnostic> {
    let (lowered, contract) = (kernel.lowered()?, kernel.contract());
    let plain = with_folded(lowered.runnable(), lowered.runnable_wgsl()?, contract)?;
    let specialisable =
        specialise::specialise(lowered.runnable(), contract).map(|(general, words)| {
            Ok(Specialisable { wgsl: wgsl::write(&general)?.into(), words: words.into() })
        });
    let steering = steering::steering(&lowered.module, contract)?;
    Ok(Program { specialisable: specialisable.transpose()?, steering, ..plain })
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
        matrices: tiles::uses(module)?,
        steering: Default::default(),
        workgroup_memory: memory::workgroup_memory(module, contract),
    })
}
