//! The compilers, and what each is given.

use anyhow::Result;
use cera_contract::{Contract, Feature};
use naga::back::hlsl::ShaderModel;

use crate::forms::Form;
use crate::hlsl;

#[derive(Clone, Copy, PartialEq)]
pub enum Compiler {
    /// Chrome's, for WGSL.
    Tint,
    Dxc,
    Fxc,
}

impl Compiler {
    pub const ALL: [Compiler; 3] = [Compiler::Tint, Compiler::Dxc, Compiler::Fxc];

    pub fn name(self) -> &'static str {
        match self {
            Compiler::Tint => "tint",
            Compiler::Dxc => "dxc",
            Compiler::Fxc => "fxc",
        }
    }

    /// Whether wgpu offers `feature` on any device that has this compiler.
    pub fn can_have(self, feature: Feature) -> bool {
        use Feature::{F16, Immediates, Int16, Int64, Int64Atomics, Subgroups, TextureAtomics};
        match feature {
            F16 | Subgroups => self != Compiler::Fxc,
            Int16 | Int64 | Int64Atomics => self == Compiler::Dxc,
            Immediates | TextureAtomics => self != Compiler::Tint,
            _ => false,
        }
    }

    /// Its text of `form` and the extension of that, unless it never meets the form.
    pub fn text(self, form: &Form, contract: &Contract) -> Result<Option<(String, &'static str)>> {
        let model = match self {
            Compiler::Tint => return Ok(for_browser(form, contract).map(|text| (text, "wgsl"))),
            Compiler::Dxc => ShaderModel::V6_6,
            Compiler::Fxc => ShaderModel::V5_1,
        };
        Ok(Some((hlsl::write(form, contract, model)?, "hlsl")))
    }
}

fn for_browser(form: &Form, contract: &Contract) -> Option<String> {
    let constants = form.constants.iter().map(|(id, value)| format!("\"{id}\": {value}"));
    let constants = constants.collect::<Vec<_>>().join(", ");
    let directives = contract.browser_directives();
    Some(format!("// {{{constants}}}\n{directives}{}", form.wgsl.as_ref()?))
}
