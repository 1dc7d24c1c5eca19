//! A crate's settings: where its shaders, includes and packages are, and what is defined for them.
//!
//! The macro starts from a crate and the CLI often from a shader; both must end at the same
//! settings. Neither looks at the current directory.

mod dependencies;
mod manifest;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use self::dependencies::{Found, Resolver};
use self::manifest::Manifest;
use crate::front::{FrontOptions, OWN_PACKAGE};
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
    /// How its shaders are compiled.
    pub settings: Settings,
    /// Where the crate's build script has put what `generated/` would hold, if it has.
    pub out_dir: Option<PathBuf>,
}

/// What manifests say of how to compile. Of two with one name, the first is kept.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Settings {
    /// Where includes and imports are looked for, after the folder of the file that names them.
    pub include_dirs: Vec<PathBuf>,
    /// Preprocessor names and their values.
    pub defines: Vec<(String, String)>,
    /// The root of each package of imports.
    pub packages: Vec<(String, PathBuf)>,
    /// The manifests that were read. A change to one must rebuild the crate.
    pub files: Vec<PathBuf>,
    /// The crate's name in Rust, by which its shaders may call their own package.
    name: Option<String>,
}

impl Settings {
    /// Those for the shader or folder at `path`: of the crate that owns it, which may be a
    /// workspace member beside it. Outside any crate there are none.
    pub fn of(path: &Path) -> Result<Self, Diagnostic> {
        // A path that cannot be resolved gets its error when it is read.
        let path = identity(path);
        let Some(dir) = manifest_dir_above(&path).filter(|_| path.is_absolute()) else {
            return Ok(Settings::default());
        };
        let own = Manifest::read(dir)?;
        let root = own.workspace_root()?;
        let root = root.as_ref().unwrap_or(&own);

        let members: Vec<_> = root.members().iter().flat_map(|dir| Manifest::read(dir)).collect();
        let mut owners = Vec::new();
        let mut folder = None;
        for member in std::iter::once(&own).chain(&members) {
            let shaders = shader_folder(member, root, shaders_var()).ok();
            let holds = |dir: &PathBuf| dir.canonicalize().is_ok_and(|dir| path.starts_with(dir));
            if let Some(shaders) = shaders.filter(holds) {
                folder.get_or_insert(shaders);
                owners.push(member);
            }
        }
        if owners.is_empty() {
            owners.push(&own);
        }
        Ok(Settings::read(&owners, root, folder, None))
    }

    /// The tables of `owners`, then their workspace's, then their dependencies.
    fn read(
        owners: &[&Manifest],
        root: &Manifest,
        shaders: Option<PathBuf>,
        target: Option<&Path>,
    ) -> Self {
        let mut settings = Settings::default();
        let tables = owners.iter().map(|it| (*it, it.package_settings()));
        for (manifest, table) in tables.chain([(root, root.workspace_settings())]) {
            settings.files.push(manifest.path());
            let (Some(table), dir) = (table, &manifest.dir) else { continue };
            settings.include_dirs.extend(table.include.iter().map(|path| dir.join(path)));
            settings
                .defines
                .extend(table.defines.iter().map(|(name, it)| (name.clone(), it.0.clone())));
            settings
                .packages
                .extend(table.packages.iter().map(|(name, it)| (name.clone(), dir.join(it))));
        }
        settings.packages.extend(shaders.map(|dir| (OWN_PACKAGE.to_owned(), dir)));
        settings.name =
            Some(dependencies::name(owners[0]).replace('-', "_")).filter(|it| !it.is_empty());
        let Found { packages, files } = Resolver::new(owners[0], root, target).packages(owners);
        settings.then(Settings { packages, files, ..Settings::default() })
    }

    /// These, and then what only `later` has.
    #[must_use]
    pub fn then(mut self, later: Settings) -> Self {
        self.include_dirs.extend(later.include_dirs);
        self.defines.extend(later.defines);
        self.packages.extend(later.packages);
        self.files.extend(later.files);
        self.name = self.name.or(later.name);
        keep_first(&mut self.include_dirs, |dir| identity(dir));
        keep_first(&mut self.defines, |(name, _)| name.clone());
        keep_first(&mut self.packages, |(name, _)| name.clone());
        keep_first(&mut self.files, PathBuf::clone);
        self
    }

    /// Puts them behind what `given` has already.
    pub fn behind(&self, mut given: FrontOptions) -> FrontOptions {
        given.include_dirs.extend(self.include_dirs.iter().cloned());
        given.default_defines.clone_from(&self.defines);
        given.packages.extend(self.packages.iter().cloned());
        let own = given.packages.iter().find(|it| it.0 == OWN_PACKAGE).map(|it| it.1.clone());
        given.packages.extend(self.name.clone().zip(own));
        keep_first(&mut given.packages, |(name, _)| name.clone());
        given
    }
}

fn keep_first<T, K: Ord>(items: &mut Vec<T>, key: impl Fn(&T) -> K) {
    let mut seen = std::collections::BTreeSet::new();
    items.retain(|item| seen.insert(key(item)));
}

impl Config {
    /// The environment variables whose change must rebuild the crate.
    pub const ENV_VARS: &[&str] = &[SHADERS_VAR];

    /// The settings of the crate or workspace whose `Cargo.toml` is in `manifest_dir`. If cargo is
    /// building it, `target` is any path in that build's target folder.
    pub fn for_crate(manifest_dir: &Path, target: Option<&Path>) -> Result<Self, Diagnostic> {
        let out_dir = std::env::var_os(OUT_DIR_VAR).map(PathBuf::from);
        Ok(Config { out_dir, ..Self::resolve(manifest_dir, shaders_var(), target)? })
    }

    /// Reads a shader. Its generated files are the build script's, if that made any for its folder.
    pub fn source(&self, path: &Path) -> Result<Arc<SourceFile>, Diagnostic> {
        let dir = path.parent().unwrap_or(path);
        let out_dir = self.out_dir.as_deref().filter(|&it| store::folder(dir, Some(it)).is_dir());
        store::source(path, out_dir)
    }

    fn resolve(
        manifest_dir: &Path,
        var: Option<OsString>,
        target: Option<&Path>,
    ) -> Result<Self, Diagnostic> {
        let own = Manifest::read(manifest_dir)?;
        let root = own.workspace_root()?;
        let root = root.as_ref().unwrap_or(&own);
        let shaders = shader_folder(&own, root, var)?;
        let settings = Settings::read(&[&own], root, Some(shaders.clone()), target);
        Ok(Config { shaders, settings, out_dir: None })
    }
}

fn shader_folder(
    own: &Manifest,
    root: &Manifest,
    var: Option<OsString>,
) -> Result<PathBuf, Diagnostic> {
    let tables = [(own, own.package_settings()), (root, root.workspace_settings())];
    let named = var.map(|path| (own.dir.join(path), SHADERS_VAR.to_owned())).or_else(|| {
        tables.into_iter().find_map(|(manifest, table)| {
            let origin = format!("`shaders` in {}", manifest.path().display());
            Some((manifest.dir.join(table?.shaders.as_ref()?), origin))
        })
    });
    match named {
        Some((path, _)) if path.is_dir() => Ok(path),
        Some((path, origin)) => {
            let path = path.display();
            Err(Diagnostic::error(format!("{origin} names {path}, which is no folder")))
        }
        None => nearest_shaders(&own.dir, &root.dir),
    }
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

#[cfg(test)]
mod tests {
    use super::*;

    pub(super) fn tree(files: &[(&str, &str)]) -> (tempfile::TempDir, PathBuf) {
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
            Config::resolve(&root.join(name), var.map(Into::into), None).unwrap().shaders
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
        let error = Config::resolve(&root.join("target/package/a"), None, None).unwrap_err();
        assert!(error.message.starts_with("no shader folder"), "{error}");
    }

    #[test]
    fn a_shader_finds_the_includes_of_the_member_that_uses_it() {
        let (_dir, root) = tree(&[
            WORKSPACE,
            ("shaders/a.wgsl", ""),
            ("crates/a/Cargo.toml", "[package]\nmetadata.cera.include = ['inc']"),
        ]);
        let settings = Settings::of(&root.join("shaders/a.wgsl")).unwrap();
        assert_eq!(settings.include_dirs, [root.join("crates/a/inc")]);
    }

    #[test]
    fn a_crate_s_own_package_also_has_its_name() {
        let (_dir, root) =
            tree(&[("Cargo.toml", "[package]\nname = 'deep-sea'"), ("shaders/a.wgsl", "")]);
        let options =
            Settings::of(&root.join("shaders/a.wgsl")).unwrap().behind(Default::default());
        assert_eq!(
            options.packages,
            ["package", "deep_sea"].map(|name| (name.into(), root.join("shaders")))
        );
    }

    #[test]
    fn a_package_wins_over_its_workspace_and_a_flag_over_both() {
        let workspace = "[workspace]\nmembers = ['a']\n[workspace.metadata.cera]\n\
                         defines = { N = 1, EPS = 1.0 }\npackages = { x = 'x', y = 'y', z = 'z' }";
        let member = "[package.metadata.cera]\n\
                      defines = { N = '2u', ON = true }\npackages = { y = 'y' }";
        let (_dir, root) =
            tree(&[("Cargo.toml", workspace), ("a/Cargo.toml", member), ("shaders/a.wgsl", "")]);
        let settings = Config::resolve(&root.join("a"), None, None).unwrap().settings;
        let packages = vec![("z".to_owned(), root.join("given"))];
        let options = settings.behind(FrontOptions { packages, ..Default::default() });
        let defines = [("N", "2u"), ("ON", "true"), ("EPS", "1.0")];
        assert_eq!(options.default_defines, defines.map(|(name, it)| (name.into(), it.into())));
        let packages = [("z", "given"), ("y", "a/y"), ("x", "x"), ("package", "shaders")];
        assert_eq!(options.packages, packages.map(|(name, dir)| (name.into(), root.join(dir))));

        let of_shader = Settings::of(&root.join("shaders/a.wgsl")).unwrap();
        assert_eq!((of_shader.defines, of_shader.packages), (settings.defines, settings.packages));
    }
}
