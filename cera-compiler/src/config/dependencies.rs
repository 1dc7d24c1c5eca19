//! Finds the dependencies of a crate that declare a shader folder.
//!
//! The macro may not run `cargo metadata`, so this reads what cargo has left on the disk: a path
//! dependency is named by the manifest, and any other has its version in `Cargo.lock` and its files
//! in `vendor/` or under `CARGO_HOME`. One that is not found is passed over, and importing from it
//! is the error.

use std::collections::{HashSet, VecDeque};
use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use toml::{Table, Value};

use super::manifest::Manifest;

/// How deep in its repository a git dependency is looked for.
const CHECKOUT_DEPTH: usize = 3;

#[derive(Default)]
pub(super) struct Found {
    /// Each shader folder, under the name by which Rust code knows its crate. The nearest is first.
    pub packages: Vec<(String, PathBuf)>,
    /// The files that say so.
    pub files: Vec<PathBuf>,
}

pub(super) struct Resolver<'a> {
    root: &'a Manifest,
    /// The folder of `Cargo.lock`, and its text.
    lock: (PathBuf, String),
    cargo_home: Option<PathBuf>,
}

/// One `[[package]]` of `Cargo.lock`.
#[derive(Deserialize)]
struct Locked {
    version: String,
    source: Option<String>,
    #[serde(default)]
    dependencies: Vec<String>,
}

impl<'a> Resolver<'a> {
    /// A crate from a registry has a lock of its own, but is built by the one above `target`.
    pub fn new(own: &Manifest, root: &'a Manifest, target: Option<&Path>) -> Self {
        let outer = target.filter(|_| own.is_packaged()).into_iter().flat_map(Path::ancestors);
        let read =
            |dir: &Path| Some((dir.into(), fs::read_to_string(dir.join("Cargo.lock")).ok()?));
        let lists_it = |(_, text): &(PathBuf, String)| locked(text, name(own)).next().is_some();
        let lock = outer.filter_map(read).find(lists_it).or_else(|| read(&root.dir));
        let home = || Some(std::env::home_dir()?.join(".cargo"));
        let cargo_home = std::env::var_os("CARGO_HOME").map(PathBuf::from).or_else(home);
        Resolver { root, lock: lock.unwrap_or((root.dir.clone(), String::new())), cargo_home }
    }

    /// Those of `crates`, and in turn those of each that is found, as its shaders may import them.
    pub fn packages(&self, crates: &[&Manifest]) -> Found {
        let (mut found, mut seen) = (Found::default(), HashSet::new());
        let own = crates.iter().flat_map(|it| self.dependencies(it, self.root, true));
        let mut waiting: VecDeque<_> = own.collect();
        while let Some((name, dir)) = waiting.pop_front() {
            // Few declare any, and searching is much quicker than parsing.
            let may_declare = seen.insert((name.clone(), dir.clone()))
                && fs::read_to_string(dir.join("Cargo.toml"))
                    .is_ok_and(|text| text.contains("cera") && text.contains("shaders"));
            let Some(Ok(manifest)) = may_declare.then(|| Manifest::read(&dir)) else { continue };
            let Some(table) = manifest.package_settings() else { continue };
            let Some(shaders) = &table.shaders else { continue };
            found.packages.push((name, dir.join(shaders)));
            found.packages.extend(table.packages.iter().map(|(it, to)| (it.clone(), dir.join(to))));
            found.files.push(manifest.path());
            let root = manifest.workspace_root().ok().flatten();
            waiting.extend(self.dependencies(&manifest, root.as_ref().unwrap_or(&manifest), false));
        }
        let lock = self.lock.0.join("Cargo.lock");
        found.files.extend((!found.files.is_empty() && lock.is_file()).then_some(lock));
        found
    }

    /// The name and the folder of each dependency of `from`, whose workspace is `root`.
    fn dependencies(&self, from: &Manifest, root: &Manifest, dev: bool) -> Vec<(String, PathBuf)> {
        let targets = from.rest.get("target").and_then(Value::as_table).into_iter();
        let scopes = targets.flat_map(Table::values).filter_map(Value::as_table);
        let kinds = &["dependencies", "dev-dependencies"][..1 + usize::from(dev)];
        let lines = std::iter::once(&from.rest)
            .chain(scopes)
            .flat_map(|scope| kinds.iter().filter_map(|kind| scope.get(*kind)?.as_table()))
            .flatten();
        let resolved: Vec<_> = locked(&self.lock.1, name(from)).collect();
        let resolved = resolved
            .iter()
            .find(|it| from.dir.to_string_lossy().ends_with(&it.version))
            .or(resolved.first());
        let find = |key: &str, line: &Value| {
            let (line, base) = match line.get("workspace") {
                Some(_) => (root.workspace.as_ref()?.dependencies.as_ref()?.get(key)?, &root.dir),
                None => (line, &from.dir),
            };
            let package = line.get("package").and_then(Value::as_str).unwrap_or(key);
            path(line, base).or_else(|| self.fetched(package, resolved?))
        };
        lines.filter_map(|(key, line)| Some((key.replace('-', "_"), find(key, line)?))).collect()
    }

    /// The folder of the `package` that cargo has chosen for `user`.
    fn fetched(&self, package: &str, user: &Locked) -> Option<PathBuf> {
        // A line is the name, and then the version if the lock has several.
        let mut lines = user.dependencies.iter().map(|line| line.split(' '));
        let version = lines.find_map(|mut it| (it.next()? == package).then(|| it.next()))?;
        let Locked { version, source, .. } =
            locked(&self.lock.1, package).find(|it| version.is_none_or(|v| v == it.version))?;
        let Some(source) = source else { return self.patched(package) };

        let (folder, vendor) = (format!("{package}-{version}"), self.lock.0.join("vendor"));
        let has_version = |dir: &PathBuf| {
            let text = fs::read_to_string(dir.join("Cargo.toml"));
            text.is_ok_and(|text| text.contains(&format!("\nversion = \"{version}\"")))
        };
        let vendored = [vendor.join(&folder), vendor.join(package)].into_iter().find(has_version);
        vendored.or_else(|| {
            let home = self.cargo_home.as_ref()?;
            let Some((_, commit)) = source.strip_prefix("git+").and_then(|it| it.rsplit_once('#'))
            else {
                let registries = folders(&home.join("registry/src"));
                return registries.iter().map(|it| it.join(&folder)).find(|dir| dir.is_dir());
            };
            let repositories = folders(&home.join("git/checkouts"));
            let is_commit = |dir: &PathBuf| {
                dir.file_name().is_some_and(|it| commit.starts_with(&*it.to_string_lossy()))
            };
            let mut checkouts = repositories.iter().flat_map(|it| folders(it)).filter(is_commit);
            checkouts.find_map(|dir| in_checkout(&dir, package, CHECKOUT_DEPTH))
        })
    }

    /// The folder that a `[patch]` puts in the place of `package`.
    fn patched(&self, package: &str) -> Option<PathBuf> {
        let outer = (self.lock.0 != self.root.dir).then(|| Manifest::read(&self.lock.0).ok());
        let root = outer.as_ref().and_then(Option::as_ref).unwrap_or(self.root);
        let mut sources = root.rest.get("patch")?.as_table()?.values();
        sources.find_map(|source| path(source.get(package)?, &root.dir))
    }
}

pub(super) fn name(manifest: &Manifest) -> &str {
    manifest.package.as_ref().and_then(|it| it.name.as_deref()).unwrap_or_default()
}

fn path(line: &Value, base: &Path) -> Option<PathBuf> {
    dunce::canonicalize(base.join(line.get("path")?.as_str()?)).ok()
}

/// The entries of `lock` for the package `name`. Only they are parsed, as each `#[kernel]` pays.
fn locked(lock: &str, name: &str) -> impl Iterator<Item = Locked> + use<> {
    let line = format!("\nname = \"{name}\"");
    let entries = lock.match_indices(&line).filter_map(|(at, _)| lock[at..].split("\n[").next());
    entries.filter_map(|entry| toml::from_str(entry).ok()).collect::<Vec<_>>().into_iter()
}

fn folders(dir: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut folders: Vec<_> = entries.filter(|it| it.is_dir() && !it.ends_with(".git")).collect();
    folders.sort();
    folders
}

fn in_checkout(dir: &Path, package: &str, depth: usize) -> Option<PathBuf> {
    let text = fs::read_to_string(dir.join("Cargo.toml")).unwrap_or_default();
    if text.contains(package) && Manifest::read(dir).is_ok_and(|it| name(&it) == package) {
        return Some(dir.to_owned());
    }
    let depth = depth.checked_sub(1)?;
    folders(dir).iter().find_map(|dir| in_checkout(dir, package, depth))
}

#[cfg(test)]
mod tests {
    use super::super::tests::tree;
    use super::*;

    fn library(name: &str, more: &str) -> String {
        format!("[package]\nname = '{name}'\nmetadata.cera.shaders = 'gpu'\n{more}")
    }

    #[test]
    fn a_dependency_is_found_wherever_cargo_has_it() {
        let app = "[package]\nname = 'app'\n[workspace.dependencies]\nnear.path = 'near'\n\
                   [dependencies]\nnear.workspace = true\nplain.path = 'plain'\nforked = '1'\n\
                   my-noise = { package = 'noise', version = '2' }\nabsent = '1'\n\
                   [target.'cfg(unix)'.dependencies]\nremote.git = 'x'\n\
                   [patch.crates-io]\nforked.path = 'fork'";
        let entry = |name: &str, version: &str, rest: &str| {
            format!("\n[[package]]\nname = \"{name}\"\nversion = \"{version}\"\n{rest}\n")
        };
        let lock = [
            entry("app", "0.1.0", "dependencies = ['forked', 'noise 2.0.0', 'remote']"),
            entry("forked", "1.0.0", ""),
            entry("hash", "1.1.0", "source = 'registry+x'"),
            entry("noise", "1.0.0", "source = 'registry+x'"),
            entry("noise", "2.0.0", "source = 'registry+x'\ndependencies = ['hash']"),
            entry("remote", "0.1.0", "source = 'git+x#abcdef012345'"),
        ];
        let noise = "home/registry/src/index/noise-2.0.0";
        let (_dir, root) = tree(&[
            ("Cargo.toml", app),
            ("Cargo.lock", &lock.concat()),
            ("near/Cargo.toml", &library("near", "")),
            ("plain/Cargo.toml", "[package]\nname = 'plain'"),
            ("fork/Cargo.toml", &library("forked", "")),
            ("vendor/hash/Cargo.toml", &library("hash", "version = \"1.1.0\"")),
            ("home/registry/src/index/noise-1.0.0/Cargo.toml", &library("noise", "")),
            (&format!("{noise}/Cargo.toml"), &library("noise", "[dependencies]\nhash = '1'")),
            (&format!("{noise}/Cargo.toml.orig"), ""),
            ("home/git/checkouts/x-1/abcdef0/crates/r/Cargo.toml", &library("remote", "")),
        ]);
        let found = |dir: &Path| {
            let own = Manifest::read(dir).unwrap();
            let resolver = Resolver::new(&own, &own, Some(&root.join("target/debug")));
            let resolver = Resolver { cargo_home: Some(root.join("home")), ..resolver };
            let mut packages = resolver.packages(&[&own]).packages;
            packages.sort();
            packages
        };
        let expected = [
            ("forked", "fork"),
            ("hash", "vendor/hash"),
            ("my_noise", noise),
            ("near", "near"),
            ("remote", "home/git/checkouts/x-1/abcdef0/crates/r"),
        ];
        let expected = expected.map(|(name, dir)| (name.to_owned(), root.join(dir).join("gpu")));
        assert_eq!(found(&root), expected);
        assert_eq!(found(&root.join(noise)), expected[1..2]);
    }
}
