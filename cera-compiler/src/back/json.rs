//! The contract as a file for hosts in other languages.

use cera_contract::Contract;
use serde::Serialize;

use super::slots::{HLSL_EXTRA_SPACE, Metal};
use crate::CheckedKernel;

/// The name of the entry point in SPIR-V, MSL and HLSL. No language reserves it.
pub(super) const NATIVE_ENTRY: &str = "cera_main";

#[derive(Serialize)]
struct File<'a> {
    format: u32,
    #[serde(flatten)]
    contract: &'a Contract,
    native_entry: &'static str,
    msl: Metal,
    hlsl: Hlsl,
}

#[derive(Serialize)]
struct Hlsl {
    extra_space: u8,
}

/// The kernel's contract, with where each target expects its bindings.
pub fn contract_json(kernel: &CheckedKernel) -> String {
    let contract = kernel.contract();
    let file = File {
        format: 1,
        contract,
        native_entry: NATIVE_ENTRY,
        msl: Metal::new(contract),
        hlsl: Hlsl { extra_space: HLSL_EXTRA_SPACE },
    };
    let text = serde_json::to_string_pretty(&file)
        .expect("a contract holds only strings, numbers and lists");
    text + "\n"
}
