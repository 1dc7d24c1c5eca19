//! Back ends: a checked kernel as WGSL, SPIR-V, MSL or HLSL, and its contract as JSON.

mod json;
mod mend;
#[cfg(feature = "targets")]
mod native;
mod portable;
mod slots;
pub(crate) mod wgsl;

use std::fmt;
use std::str::FromStr;

use cera_contract::{Contract, Folded, Printing, Program, Specialisable};
pub use json::contract_json;

use crate::Diagnostic;
use crate::kernel::CheckedKernel;
use crate::passes::Forms;

/// A language that a kernel can be written in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Target {
    /// WGSL, as browsers take it.
    Wgsl,
    /// SPIR-V 1.3, for Vulkan 1.1.
    Spirv,
    /// The Metal Shading Language.
    Msl,
    /// HLSL, for shader model 6.
    Hlsl,
}

impl Target {
    /// Every target.
    pub const ALL: [Target; 4] = [Target::Wgsl, Target::Spirv, Target::Msl, Target::Hlsl];

    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Target::Wgsl => "wgsl",
            Target::Spirv => "spirv",
            Target::Msl => "msl",
            Target::Hlsl => "hlsl",
        }
    }

    /// The extension of its files.
    pub fn extension(self) -> &'static str {
        match self {
            Target::Spirv => "spv",
            Target::Msl => "metal",
            Target::Wgsl | Target::Hlsl => self.name(),
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for Target {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let found = Target::ALL.into_iter().find(|target| target.name() == name);
        found.ok_or_else(|| {
            format!("there is no target `{name}`; there are wgsl, spirv, msl and hlsl")
        })
    }
}

/// The kernel's lowered module as WGSL.
pub(crate) fn lowered(kernel: &CheckedKernel) -> Result<String, Diagnostic> {
    kernel.wgsl.get_or_init(|| wgsl::write(&kernel.lowered.module)).clone()
}

/// The WGSL that a launch runs, if it needs no other form.
pub(crate) fn plain(kernel: &CheckedKernel) -> Result<String, Diagnostic> {
    kernel.lowered.bounded.as_ref().map_or_else(|| lowered(kernel), wgsl::write)
}

/// Writes the `forms` of the kernel whose own text is `plain`.
pub(crate) fn program(
    plain: String,
    forms: Forms,
    contract: &Contract,
) -> Result<Program, Diagnostic> {
    let Forms { folded, views, specialisable, steering, matrices, workgroup_memory, printing } =
        forms;
    let printing = printing.map(|both| {
        let (recording, forms) = *both;
        let program = program(wgsl::write(&recording.module)?, forms, &recording.contract)?;
        Ok::<_, Diagnostic>(Box::new(Printing { program, sites: recording.sites }))
    });
    let folded = folded.map(|(module, index)| {
        wgsl::write(&module).map(|text| Folded { wgsl: text.into(), index })
    });
    let specialisable = specialisable.map(|(module, words)| {
        wgsl::write(&module).map(|text| Specialisable { wgsl: text.into(), words: words.into() })
    });
    Ok(Program {
        contract: contract.clone(),
        plain: plain.into(),
        folded: folded.transpose()?,
        views,
        specialisable: specialisable.transpose()?,
        matrices,
        located: None,
        steering,
        workgroup_memory,
        printing: printing.transpose()?,
        schedules: Vec::new(),
    })
}

/// The kernel in `target`, for a host that does not use cera's runtime.
///
/// Only WGSL keeps overrides. In the other targets they have their defaults.
pub fn write(kernel: &CheckedKernel, target: Target) -> Result<Vec<u8>, Diagnostic> {
    kernel.guarded(|| match target {
        Target::Wgsl => {
            let directives = kernel.contract().browser_directives();
            Ok(format!("{directives}{}", plain(kernel)?).into_bytes())
        }
        #[cfg(feature = "targets")]
        _ => native::write(kernel.lowered.runnable(), kernel.contract(), target),
        #[cfg(not(feature = "targets"))]
        _ => Err(Diagnostic::error(format!(
            "writing {target} needs cera-compiler's feature `targets`"
        ))),
    })
}

/// Does all that wgpu will do with the kernel's `program`, short of asking a driver.
#[cfg(feature = "targets")]
pub fn rehearse(kernel: &CheckedKernel, program: &Program) -> Result<(), Diagnostic> {
    // Without a value for each override, there is no pipeline to speak of.
    if kernel.contract().overrides.iter().any(|item| item.default.is_none()) {
        return Ok(());
    }
    kernel.guarded(|| {
        let module = naga::front::wgsl::parse_str(&program.plain)
            .map_err(|error| crate::ir::failure("wgpu cannot read the shader", &error))?;
        native::write(&module, kernel.contract(), Target::Spirv).map(drop)
    })
}
