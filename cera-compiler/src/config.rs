//! Where a crate keeps its shaders and their includes.
//!
//! The macro starts from a crate and the CLI often from a shader; both must end at the same
//! include folders. Neither looks at the current directory.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::overlay::identity;
use crate::source::SourceFile;
use crate::{Diagnostic, store};

/// The environment variable that names the shader folder, relative to the crate's manifest.
pub const SHADERS_VAR: &str = "CERA_SHADERS";

/// The environment variable by which a build script tells the macro where its outputs are.
pub(crate) const OUT_DIR_VAR: &str = "CERA_OUT_DIR";

/// A crate's shader settings.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Config {
    /// The shader folder. It exists.
    pub shaders: PathBuf,
    /// Where includes and imports are looked for, after the folder of the file that names them.
    pub include_dirs: Vec<PathBuf>,
    /// The manifests that were read. A change to one must rebuild the crate.
    pub files: Vec<PathBuf>,
    /// Where the crate's build script has put what `generated/` would hold, if it has.
    pub out_dir: Option<PathBuf>,
}

impl Config {
    /// The environment variables whose change must rebuild the crate.
    pub const ENV_VARS: &[&str] = &[SHADERS_VAR];

    /// The settings of the crate or workspace whose `Cargo.toml` is in `manifest_dir`.
    pub fn for_crate(manifest_dir: &Path) -> Result<Self, Diagnostic> {
        let out_dir = std::env::var_os(OUT_DIR_VAR).map(PathBuf::from);
        Ok(Config { out_dir, ..Self::resolve(manifest_dir, shaders_var())? })
    }

    /// Reads a shader. Its generated files are the build script's, if that made any for its folder.
    pub fn source(&self, path: &Path) -> Result<Arc<SourceFile>, Diagnostic> {
        let dir = path.parent().unwrap_or(path);
        let out_dir = self.out_dir.as_deref().filter(|&it| store::folder(dir, Some(it)).is_dir());
        store::source(path, out_dir)
    }

    fn resolve(manifest_dir: &Path, var: Option<OsString>) -> Result<Self, Diagnostic> {
        let own = Manifest::read(manifest_dir)?;
        let root = own.workspace_root()?;
        let mut files = vec![own.path()];
        files.extend(root.iter().map(Manifest::path));
        let root = root.as_ref().unwrap_or(&own);
        let tables = [(&own.dir, own.package_settings()), (&root.dir, root.workspace_settings())];
        let tables = || tables.iter().filter_map(|(dir, settings)| Some((*dir, (*settings)?)));

        let named = var.map(|path| (own.dir.join(path), SHADERS_VAR.to_owned())).or_else(|| {
            tables().find_map(|(dir, settings)| {
                let origin = format!("`shaders` in {}", dir.join("Cargo.toml").display());
                Some((dir.join(settings.shaders.as_ref()?), origin))
            })
        });
        let shaders = match named {
            Some((path, _)) if path.is_dir() => path,
            Some((path, origin)) => {
                let path = path.display();
                return Err(Diagnostic::error(format!(
                    "{origin} names {path}, which is no folder"
                )));
            }
            None => nearest_shaders(&own.dir, &root.dir)?,
        };
        let include_dirs = tables()
            .flat_map(|(dir, settings)| settings.include.iter().map(|path| dir.join(path)))
            .collect();
        Ok(Config { shaders, include_dirs, files, out_dir: None })
    }
}

/// The include folders for the shader or folder at `path`: those of the crate that owns it, which
/// may be a workspace member beside it. Outside any crate there are none.
pub fn include_dirs_for(path: &Path) -> Result<Vec<PathBuf>, Diagnostic> {
    // A path that cannot be resolved gets its error when it is read.
    let path = identity(path);
    if path.is_relative() {
        return Ok(Vec::new());
    }
    let Some(dir) = manifest_dir_above(&path) else { return Ok(Vec::new()) };
    let own = Manifest::read(dir)?;
    let root = own.workspace_root()?;
    let root = root.as_ref().unwrap_or(&own);

    let mut dirs = Vec::new();
    for dir in std::iter::once(own.dir.clone()).chain(root.members()) {
        let Ok(config) = Config::for_crate(&dir) else { continue };
        if config.shaders.canonicalize().is_ok_and(|shaders| path.starts_with(shaders)) {
            dirs.extend(config.include_dirs);
        }
    }
    if dirs.is_empty() {
        for (dir, settings) in
            [(&own.dir, own.package_settings()), (&root.dir, root.workspace_settings())]
        {
            dirs.extend(settings.iter().flat_map(|it| &it.include).map(|path| dir.join(path)));
        }
    }
    let mut seen = std::collections::HashSet::new();
    dirs.retain(|dir| seen.insert(dir.canonicalize().unwrap_or_else(|_| dir.clone())));
    Ok(dirs)
}

/// The nearest folder at or above `path` that holds a `Cargo.toml`.
pub fn manifest_dir_above(path: &Path) -> Option<&Path> {
    path.ancestors().find(|dir| dir.join("Cargo.toml").is_file())
}

fn shaders_var() -> Option<OsString> {
    std::env::var_os(SHADERS_VAR).filter(|value| !value.is_empty())
}

fn nearest_shaders(from: &Path, root: &Path) -> Result<PathBuf, Diagnostic> {
    let mut tried: Vec<PathBuf> = from
        .ancestors()
        .take_while(|dir| *dir == from || dir.starts_with(root))
        .map(|dir| dir.join("shaders"))
        .collect();
    if !from.starts_with(root) {
        tried.push(root.join("shaders"));
    }
    tried.iter().find(|path| path.is_dir()).cloned().ok_or_else(|| {
        let tried: Vec<_> = tried.iter().map(|path| path.display().to_string()).collect();
        Diagnostic::error(format!("no shader folder: looked for {}", tried.join(", "))).help(
            "create it, or name one in Cargo.toml: `[package.metadata.cera]` `shaders = \"path\"`",
        )
    })
}

/// What we read of a `Cargo.toml`.
#[derive(Deserialize)]
struct Manifest {
    #[serde(skip)]
    dir: PathBuf,
    package: Option<Section>,
    workspace: Option<Section>,
}

/// `[package]` or `[workspace]`.
#[derive(Deserialize)]
struct Section {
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
struct Settings {
    shaders: Option<PathBuf>,
    #[serde(default, alias = "includes", alias = "include-dirs", alias = "include_dirs")]
    include: Vec<PathBuf>,
}

impl Manifest {
    fn read(dir: &Path) -> Result<Self, Diagnostic> {
        let file = SourceFile::read(&dir.join("Cargo.toml"))?;
        let manifest: Manifest = toml::from_str(file.text()).map_err(|error| {
            Diagnostic::error(format!("cannot read {}: {}", file.path().display(), error.message()))
                .label(error.span().map(|range| file.span(range)), "")
                .help("cera's settings are `shaders = \"path\"` and `include = [\"path\", …]`")
        })?;
        Ok(Manifest { dir: dir.to_owned(), ..manifest })
    }

    fn path(&self) -> PathBuf {
        self.dir.join("Cargo.toml")
    }

    fn package_settings(&self) -> Option<&Settings> {
        self.package.as_ref()?.metadata.as_ref()?.cera.as_ref()
    }

    fn workspace_settings(&self) -> Option<&Settings> {
        self.workspace.as_ref()?.metadata.as_ref()?.cera.as_ref()
    }

    /// The workspace's manifest, if that is another file.
    fn workspace_root(&self) -> Result<Option<Manifest>, Diagnostic> {
        // `cargo package` verifies inside the checkout, whose files the package will not have.
        if self.workspace.is_some() || self.dir.join("Cargo.toml.orig").exists() {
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
    fn members(&self) -> Vec<PathBuf> {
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

#[cfg(test)]
mod tests {
    use super::*;

    fn tree(files: &[(&str, &str)]) -> (tempfile::TempDir, PathBuf) {
        let dir = tempfile::tempdir().unwrap();
        let root = dir.path().canonicalize().unwrap();
        for (path, text) in files {
            std::fs::create_dir_all(root.join(path).parent().unwrap()).unwrap();
            std::fs::write(root.join(path), text).unwrap();
        }
        (dir, root)
    }

    const WORKSPACE: (&str, &str) = ("Cargo.toml", "[workspace]\nmembers = ['crates/*']");

    #[test]
    fn the_variable_wins_over_the_manifest_and_that_over_the_search() {
        let named = "[package]\nmetadata.cera.shaders = 'gpu'";
        let (_dir, root) = tree(&[
            WORKSPACE,
            ("shaders/a", ""),
            ("crates/a/Cargo.toml", "[package]"),
            ("crates/b/Cargo.toml", named),
            ("crates/b/gpu/a", ""),
            ("crates/b/other/a", ""),
        ]);
        let shaders = |name, var: Option<&str>| {
            Config::resolve(&root.join(name), var.map(Into::into)).unwrap().shaders
        };
        assert_eq!(shaders("crates/a", None), root.join("shaders"));
        assert_eq!(shaders("crates/b", None), root.join("crates/b/gpu"));
        assert_eq!(shaders("crates/b", Some("other")), root.join("crates/b/other"));
    }

    #[test]
    fn the_search_never_leaves_a_package() {
        let (_dir, root) = tree(&[
            WORKSPACE,
            ("shaders/a", ""),
            ("target/package/a/Cargo.toml", "[package]"),
            ("target/package/a/Cargo.toml.orig", ""),
        ]);
        let error = Config::resolve(&root.join("target/package/a"), None).unwrap_err();
        assert!(error.message.starts_with("no shader folder"), "{error}");
    }

    #[test]
    fn a_shader_finds_the_includes_of_the_member_that_uses_it() {
        let (_dir, root) = tree(&[
            WORKSPACE,
            ("shaders/a.wgsl", ""),
            ("crates/a/Cargo.toml", "[package]\nmetadata.cera.include = ['inc']"),
        ]);
        let dirs = include_dirs_for(&root.join("shaders/a.wgsl")).unwrap();
        assert_eq!(dirs, [root.join("crates/a/inc")]);
    }
}
