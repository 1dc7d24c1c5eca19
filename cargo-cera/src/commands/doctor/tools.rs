//! Whether the outside programs are there, and run. Nothing is fetched.

use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use cera_compiler::fetch::Tool;
use cera_compiler::front::slang::SLANGC;
use cera_compiler::prove::Z3;
use cera_compiler::{Diagnostic, Diagnostics};

const PATIENCE: Duration = Duration::from_secs(10);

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
    let Tool { name, variable, homepage, .. } = tool;
    let get_it = format!("get it from {homepage}, and name it in {variable}");
    let answer = path.as_ref().map(|path| (path.display(), version(path, flag)));
    let text = match &answer {
        Some((path, Ok(version))) => format!("{path} ({version})"),
        Some((path, Err(error))) => {
            let message =
                format!("cannot run {name} at {path}, which is needed for {purpose}: {error}");
            let fetched = tool.download().and(std::env::var_os(variable));
            let or = fetched.map(|_| ", or unset that to have one fetched").unwrap_or_default();
            findings.push(Diagnostic::warning(message).help(get_it + or));
            format!("{path} (does not run)")
        }
        None if tool.download().is_some() => {
            format!(
                "none; {} is fetched when first needed for {purpose}, or set {variable}",
                tool.version
            )
        }
        None => format!("none; for {purpose}, {get_it}"),
    };
    let version = answer.and_then(|(_, version)| version.ok());
    Examined { name, path, version, text }
}

/// The first line of the program's answer to `flag`.
fn version(program: &Path, flag: &str) -> io::Result<String> {
    let mut log = tempfile::tempfile()?;
    let mut command = Command::new(program);
    command.arg(flag).stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log.try_clone()?);
    let (mut child, started) = (command.spawn()?, Instant::now());
    while child.try_wait()?.is_none() {
        if started.elapsed() > PATIENCE {
            child.kill()?;
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    let (status, mut answer) = (child.wait()?, Vec::new());
    log.rewind()?;
    log.take(1024).read_to_end(&mut answer)?;
    let answer = String::from_utf8_lossy(&answer).lines().next().unwrap_or_default().to_owned();
    if status.success() { Ok(answer) } else { Err(io::Error::other(format!("{status} {answer}"))) }
}
