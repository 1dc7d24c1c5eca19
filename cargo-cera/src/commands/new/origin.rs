//! Where a new project gets cera from, as lines of its manifest.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use cera_compiler::Diagnostic;

const VERSION: &str = env!("CARGO_PKG_VERSION");
const RUNTIME: &str = "cera-runtime";
/// The crates that the runtime depends on by default. Cargo warns of a patch for any other.
pub const BELOW_RUNTIME: [&str; 6] =
    ["cera-compiler", "cera-contract", "cera-files", "cera-ir", "cera-macros", "cera-schedule"];

/// With none of these, it is where this program came from.
#[derive(clap::Args)]
#[command(next_help_heading = "Where cera comes from (by default, where this program did)")]
pub struct Flags {
    /// A checkout of cera, or a folder with its unpacked packages.
    #[arg(long, value_name = "DIR", group = "origin", allow_hyphen_values = true)]
    path: Option<PathBuf>,
    /// A git repository.
    #[arg(long, value_name = "URL", group = "origin")]
    git: Option<String>,
    /// The commit or tag of that repository.
    #[arg(long, value_name = "REV", requires = "git", conflicts_with_all = ["path", "registry"])]
    rev: Option<String>,
    /// Cargo's default registry, at this program's version.
    #[arg(long, group = "origin")]
    registry: bool,
}

pub struct Origin {
    /// The line under `[dependencies]`.
    pub dependency: String,
    /// The lines under `[patch.crates-io]`. A package names the other crates by version alone.
    pub patches: Vec<String>,
}

impl Origin {
    pub fn choose(flags: &Flags) -> Result<Self> {
        match flags {
            Flags { path: Some(dir), .. } => Self::path(dir),
            Flags { git: Some(url), rev, .. } => Self::git(url, rev.as_deref()),
            Flags { registry: true, .. } => Ok(Self::registry()),
            _ => Self::recorded(env!("CERA_ORIGIN")).map_err(|error| {
                Diagnostic::error(format!("cannot tell where to get {RUNTIME} from: {error:#}"))
                    .help("say so with `--path DIR`, `--git URL` or `--registry`")
                    .into()
            }),
        }
    }

    /// Reads what `trace::origin` wrote.
    fn recorded(origin: &str) -> Result<Self> {
        let (kind, rest) = origin.split_once(' ').unwrap_or((origin, ""));
        match (kind, rest.split_once(' ')) {
            ("registry", _) => Ok(Self::registry()),
            ("git", Some((rev, url))) => Self::git(url, Some(rev)),
            ("path", _) => Self::path(Path::new(rest)),
            _ => anyhow::bail!("this program's build left no trace of its source"),
        }
    }

    fn registry() -> Self {
        Origin { dependency: format!("{RUNTIME} = {}", quoted(VERSION)), patches: Vec::new() }
    }

    fn git(url: &str, rev: Option<&str>) -> Result<Self> {
        ensure!(
            url.contains("://"),
            "cargo needs a URL such as https://…, ssh://… or file://…, not `{url}`"
        );
        let rev = rev.map(|rev| format!(", rev = {}", quoted(rev))).unwrap_or_default();
        let dependency = format!("{RUNTIME} = {{ git = {}{rev} }}", quoted(url));
        Ok(Origin { dependency, patches: Vec::new() })
    }

    fn path(dir: &Path) -> Result<Self> {
        let dir = std::path::absolute(dir)?;
        let find = |dir: &Path, name: &str| {
            let folders = [name.to_owned(), format!("{name}-{VERSION}")].map(|name| dir.join(name));
            let found = folders.into_iter().find(|folder| folder.join("Cargo.toml").is_file());
            found.with_context(|| format!("there is no {name} in {}", dir.display()))
        };
        let line = |name: &str, folder: &Path| {
            // Cargo takes `..` by the letter, which is wrong after a link.
            let folder = if cfg!(unix) { folder.canonicalize()? } else { folder.to_owned() };
            let path = folder.to_str().with_context(|| format!("{folder:?} is not UTF-8"))?;
            Ok(format!("{name} = {{ path = {} }}", quoted(path)))
        };
        // The runtime's own folder will do too.
        let is_runtime =
            dir.file_name().is_some_and(|it| it.to_string_lossy().starts_with(RUNTIME));
        let root = dir.parent().filter(|_| is_runtime).unwrap_or(&dir);
        let runtime = find(root, RUNTIME)?;
        let patched = BELOW_RUNTIME.iter().filter(|_| runtime.join("Cargo.toml.orig").exists());
        let patches = patched.map(|name| line(name, &find(root, name)?)).collect::<Result<_>>()?;
        Ok(Origin { dependency: line(RUNTIME, &runtime)?, patches })
    }
}

/// A TOML string. JSON's escapes are among TOML's, which also wants DEL escaped.
fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string().replace('\u{7f}', "\\u007f")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_recorded_origin_becomes_a_dependency_or_an_error() {
        let dependency = |origin| Origin::recorded(origin).map(|it| it.dependency);
        assert_eq!(dependency("registry").unwrap(), format!("cera-runtime = \"{VERSION}\""));
        assert_eq!(
            dependency("git abc file:///a\"b").unwrap(),
            r#"cera-runtime = { git = "file:///a\"b", rev = "abc" }"#
        );
        assert!(dependency("path /moved away").unwrap_err().to_string().contains("/moved away"));
        assert!(dependency("").is_err());
    }
}
