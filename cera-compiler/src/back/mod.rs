//! Back ends: a checked kernel as WGSL, SPIR-V, MSL or HLSL, and its contract as JSON.

mod json;
mod mend;
#[cfg(feature = "targets")]
mod native;
mod slots;
pub(crate) mod wgsl;

use std::fmt;
use std::str::FromStr;

pub use json::contract_json;

use crate::{Diagnostic, Kernel};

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

/// The kernel in `target`, for a host that does not use cera's runtime.
///
/// Only WGSL keeps overrides. In the other targets they have their defaults.
pub fn write(kernel: &Kernel, target: Target) -> Result<Vec<u8>, Diagnostic> {
    kernel.stage(|| match target {
        Target::Wgsl => {
            let subgroups = kernel.contract().features.contains(&cera_contract::Feature::Subgroups);
            let enable = if subgroups { "enable subgroups;\n" } else { "" };
            Ok(format!("{enable}{}", kernel.lowered()?.runnable_wgsl()?).into_bytes())
        }
        #[cfg(feature = "targets")]
        _ => native::write(kernel.lowered()?.runnable(), kernel.contract(), target),
        #[cfg(not(feature = "targets"))]
        _ => Err(Diagnostic::error(format!(
            "writing {target} needs cera-compiler's feature `targets`"
        ))),
    })
}

/// Does all that `build`, the macro and wgpu will do with `kernel`, short of asking a driver.
#[cfg(feature = "targets")]
pub fn rehearse(kernel: &Kernel) -> Result<(), Diagnostic> {
    let program = kernel.program()?;
    // Without a value for each override, there is no pipeline to speak of.
    if kernel.contract().overrides.iter().any(|item| item.default.is_none()) {
        return Ok(());
    }
    kernel.stage(|| {
        let module = naga::front::wgsl::parse_str(&program.plain)
            .map_err(|error| crate::ir::failure("wgpu cannot read the shader", &error))?;
        native::write(&module, kernel.contract(), Target::Spirv).map(drop)
    })
}
