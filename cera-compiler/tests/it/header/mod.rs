//! The header and its check. To add a case, add a shader to `tests/headers/`.

mod fixtures;
mod places;
mod properties;
mod remarks;
mod spellings;
mod tables;

use cera_compiler::check::{self, Checked};
use cera_compiler::source::SourceFile;
use cera_compiler::{Shader, front};

fn compile(name: &str, text: &str) -> Shader {
    Shader::compile(&SourceFile::new(name, text), None, &front::Options::default())
        .unwrap_or_else(|errors| panic!("{errors}"))
}

/// Checks the only entry point of some WGSL.
fn checked(text: &str) -> Checked {
    let shader = compile("test.wgsl", text);
    check::check(shader.unit(), shader.entry(None).unwrap())
}
