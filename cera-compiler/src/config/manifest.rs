//! What we read of a `Cargo.toml`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::Diagnostic;
use crate::source::SourceFile;

#[derive(Deserialize)]
pub(super) struct Manifest {
    #[serde(skip)]
    pub dir: PathBuf,
    pub package: Option<Section>,
    pub workspace: Option<Section>,
    /// The dependencies and patches, which are for cargo to judge.
    #[serde(flatten)]
    pub rest: toml::Table,
}

/// `[package]` or `[workspace]`.
#[derive(Deserialize)]
pub(super) struct Section {
    pub name: Option<String>,
    pub dependencies: Option<toml::Value>,
    workspace: Option<PathBuf>,
    #[serde(default)]
    members: Vec<PathBuf>,
    #[serde(default)]
    exclude: Vec<PathBuf>,
    metadata: Option<Metadata>,
}

#[derive(Deserialize)]
struct Metadata {
    cera: Option<Settings>,
}

#[derive(Deserialize)]
pub(super) struct Settings {
    pub shaders: Option<PathBuf>,
    #[serde(default, alias = "includes", alias = "include-dirs", alias = "include_dirs")]
    pub include: Vec<PathBuf>,
    #[serde(default)]
    pub defines: BTreeMap<String, Value>,
    #[serde(default)]
    pub packages: BTreeMap<String, PathBuf>,
}

/// The value of a define, as code.
#[derive(Deserialize)]
#[serde(try_from = "toml::Value")]
pub(super) struct Value(pub String);

impl TryFrom<toml::Value> for Value {
    type Error = &'static str;

    fn try_from(value: toml::Value) -> Result<Self, Self::Error> {
        Ok(Value(match value {
            toml::Value::String(text) => text,
            toml::Value::Integer(number) => number.to_string(),
            toml::Value::Float(number) if number.is_finite() => format!("{number:?}"),
            toml::Value::Boolean(flag) => flag.to_string(),
            _ => return Err("a define is a string, a finite number or a boolean"),
        }))
    }
}

impl Manifest {
    pub fn read(dir: &Path) -> Result<Self, Diagnostic> {
        // Windows starts a resolved path with `\\?\`, which would reach slangc and the messages.
        let dir = dunce::simplified(dir);
        let file = SourceFile::read(&dir.join("Cargo.toml"))?;
        let manifest: Manifest = toml::from_str(file.text()).map_err(|error| {
            Diagnostic::error(format!("cannot read {}: {}", file.path().display(), error.message()))
                .label(error.span().map(|range| file.span(range)), "")
                .help(
                    "cera's settings are `shaders = \"path\"`, `include = [\"path\", …]`, \
                     `defines = { NAME = value, … }` and `packages = { name = \"path\", … }`",
                )
        })?;
        Ok(Manifest { dir: dir.to_owned(), ..manifest })
    }

    pub fn path(&self) -> PathBuf {
        self.dir.join("Cargo.toml")
    }

    pub fn package_settings(&self) -> Option<&Settings> {
        self.package.as_ref()?.metadata.as_ref()?.cera.as_ref()
    }

    pub fn workspace_settings(&self) -> Option<&Settings> {
        self.workspace.as_ref()?.metadata.as_ref()?.cera.as_ref()
    }

    /// Whether it came out of `cargo package`.
    pub fn is_packaged(&self) -> bool {
        self.dir.join("Cargo.toml.orig").exists()
    }

    /// The workspace's manifest, if that is another file.
    pub fn workspace_root(&self) -> Result<Option<Manifest>, Diagnostic> {
        // `cargo package` verifies inside the checkout, whose files the package will not have.
        if self.workspace.is_some() || self.is_packaged() {
            return Ok(None);
        }
        if let Some(root) = self.package.as_ref().and_then(|package| package.workspace.as_ref()) {
            let root = self.dir.join(root);
            return Manifest::read(&root.canonicalize().unwrap_or(root)).map(Some);
        }
        for dir in self.dir.ancestors().skip(1).filter(|dir| dir.join("Cargo.toml").is_file()) {
            let manifest = Manifest::read(dir)?;
            if let Some(workspace) = &manifest.workspace
                && !workspace.exclude.iter().any(|path| self.dir.starts_with(dir.join(path)))
            {
                return Ok(Some(manifest));
            }
        }
        Ok(None)
    }

    /// The folders of the workspace's members. A pattern stands for every folder at its place.
    pub fn members(&self) -> Vec<PathBuf> {
        let mut members = Vec::new();
        for pattern in self.workspace.iter().flat_map(|workspace| &workspace.members) {
            let mut dirs = vec![self.dir.clone()];
            for part in pattern {
                if part.to_string_lossy().contains(['*', '?']) {
                    let entries = dirs.iter().flat_map(std::fs::read_dir).flatten().flatten();
                    dirs = entries.map(|entry| entry.path()).collect();
                    dirs.sort();
                } else {
                    dirs.iter_mut().for_each(|dir| dir.push(part));
                }
            }
            members.extend(dirs);
        }
        members
    }
}
