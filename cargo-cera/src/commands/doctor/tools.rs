//! Whether the outside programs are there, and run. Nothing is fetched.

use std::path::PathBuf;

use cera_compiler::internal::fetch::{Tool, version};
use cera_compiler::internal::front::slang::SLANGC;
use cera_compiler::internal::prove::Z3;
use cera_compiler::{Diagnostic, Diagnostics};

pub struct Examined {
    pub name: &'static str,
    pub path: Option<PathBuf>,
    pub version: Option<String>,
    /// Its state, for a person.
    pub text: String,
}

pub fn survey(findings: &mut Diagnostics) -> [Examined; 2] {
    [
        examine(SLANGC, SLANGC.find(), "-v", "Slang", findings),
        examine(Z3, Z3.find_pinned(), "--version", "proofs", findings),
    ]
}

fn examine(
    tool: Tool<'static>,
    path: Option<PathBuf>,
    flag: &str,
    purpose: &str,
    findings: &mut Diagnostics,
) -> Examined {
    let Tool { name, variable, .. } = tool;
    let answer = path.as_ref().map(|path| (path.display(), version(path, flag)));
    let text = match &answer {
        Some((path, Ok(version))) => format!("{path} ({version})"),
        Some((path, Err(error))) => {
            let message =
                format!("cannot run {name} at {path}, which is needed for {purpose}: {error}");
            findings.push(Diagnostic::warning(message).help(tool.advice()));
            format!("{path} (does not run)")
        }
        None => match tool.version() {
            Some(pinned) => {
                format!(
                    "none; {pinned} is fetched when first needed for {purpose}, or set {variable}"
                )
            }
            None => format!("none; for {purpose}, {}", tool.advice()),
        },
    };
    let version = answer.and_then(|(_, version)| version.ok());
    Examined { name, path, version, text }
}
