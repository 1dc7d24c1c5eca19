//! The header and its check. To add a case, add a shader to `tests/headers/`.

mod allows;
mod assumes;
mod fixtures;
mod flow;
mod places;
mod properties;
mod remarks;
mod spellings;
mod tables;
mod views;

use cera_compiler::internal::check::{self, CheckResult};
use cera_compiler::internal::source::SourceFile;
use cera_compiler::internal::{Shader, front};

fn compile(name: &str, text: &str) -> Shader {
    Shader::compile(&SourceFile::new(name, text), None, &front::FrontOptions::default())
        .unwrap_or_else(|errors| panic!("{errors}"))
}

/// Checks the only entry point of some WGSL.
fn checked(text: &str) -> CheckResult {
    let shader = compile("test.wgsl", text);
    check::check(shader.unit(), shader.entry(None).unwrap())
}
