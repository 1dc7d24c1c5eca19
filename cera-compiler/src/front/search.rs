//! Finds the file that an import names.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::lex::lex;
use super::{FrontOptions, Language, OWN_PACKAGE, limits};
use crate::Diagnostic;
use crate::overlay::identity;
use crate::source::{self, SourceFile};

type File = Arc<SourceFile>;

/// The searches of one shader.
pub(super) struct Search<'a> {
    options: &'a FrontOptions,
    /// The root of the shader's own package.
    own: PathBuf,
    /// Every WGSL and WESL file in the packages and the include folders, once that is needed.
    listed: Option<Vec<PathBuf>>,
    /// Those files by their `#define_import_path`, once that is needed.
    declared: Option<HashMap<String, Vec<File>>>,
    /// The places at which the last search found nothing.
    tried: Vec<PathBuf>,
    /// See [`Unit::sought`](super::Unit::sought).
    pub sought: BTreeSet<PathBuf>,
}

impl<'a> Search<'a> {
    pub fn new(shader: &SourceFile, options: &'a FrontOptions) -> Self {
        let named = options.packages.iter().find(|(name, _)| name == OWN_PACKAGE);
        let own = named.map_or_else(|| parent(shader.path()), |(_, root)| root.clone());
        let (listed, declared, tried, sought) = Default::default();
        Search { options, own, listed, declared, tried, sought }
    }

    /// The root of the package called `name`.
    pub fn package(&self, name: &str) -> Option<&'a Path> {
        self.options.packages.iter().find(|it| it.0 == name).map(|(_, root)| root.as_path())
    }

    /// The module at `path`, as the file `from` names it. Where both could apply, a
    /// `#define_import_path` comes before a file's place if `is_oil`, and after it otherwise.
    pub fn module(&mut self, from: &Path, path: &[&str], is_oil: bool) -> Result<File, Diagnostic> {
        self.tried.clear();
        let name = path.join("::");
        let found = match path {
            [quoted] if quoted.starts_with('"') => self.file(from, quoted)?,
            [OWN_PACKAGE | "super" | "self", ..] => self.placed(from, path)?,
            _ => {
                let mut found = if is_oil { None } else { self.placed(from, path)? };
                if found.is_none() {
                    found = self.declared(&name)?;
                }
                if found.is_none() && is_oil {
                    found = self.placed(from, path)?;
                }
                match (found, path) {
                    (None, [name]) => self.file(from, name)?,
                    // Some of naga_oil's users name a module by its file's place.
                    (None, _) if is_oil => self.file(from, &format!("\"{}\"", path.join("/")))?,
                    (found, _) => found,
                }
            }
        };
        found.ok_or_else(|| self.missing(path, is_oil))
    }

    fn missing(&self, path: &[&str], is_oil: bool) -> Diagnostic {
        let (name, first) = (path.join("::"), path[0]);
        let mut error = Diagnostic::error(format!("cannot find the module `{name}`"));
        if !self.tried.is_empty() && (!is_oil || path.len() == 1 || first == OWN_PACKAGE) {
            error = error.help(format!("looked for {}", list(self.tried.iter())));
        }
        if first.starts_with('"') {
            return error;
        }
        if is_oil {
            let roots = list(self.roots().into_iter());
            error = error.help(format!("no file in {roots} has `#define_import_path {name}`"));
        }
        if matches!(first, "super" | "self")
            || first != OWN_PACKAGE && self.package(first).is_some()
        {
            return error;
        }
        error.help(format!(
            "name the root of `{first}` with `--package {first}=DIR`, or in `packages` under \
             `[package.metadata.cera]`"
        ))
    }

    /// The file that a quoted path, or a name with no extension, stands for in the file `from`.
    pub fn file(&mut self, from: &Path, name: &str) -> Result<Option<File>, Diagnostic> {
        let mut dirs = vec![parent(from)];
        dirs.extend(self.options.include_dirs.iter().cloned());
        if let Some(path) = name.strip_prefix('"').and_then(|it| it.strip_suffix('"')) {
            // An asset's path often starts with the name of the shader folder.
            dirs.extend([self.root_of(from), parent(&self.root_of(from))]);
            let places = dirs.iter().map(|dir| dir.join(path.replace('\\', "/")));
            return match Path::new(path).extension() {
                Some(_) => self.first(places),
                None => self.first(places.flat_map(|place| spellings(&place))),
            };
        }
        if let Some(file) = self.first(dirs.iter().flat_map(|dir| spellings(&dir.join(name))))? {
            return Ok(Some(file));
        }
        let overlay = &self.options.overlay;
        let named = self.listed()?.iter().filter(|it| it.file_stem().is_some_and(|it| it == name));
        only(name, &named.map(|path| overlay.read(path)).collect::<Result<Vec<_>, _>>()?)
    }

    /// WESL's rule: a module's path is its file's, from the root of a package.
    fn placed(&mut self, from: &Path, path: &[&str]) -> Result<Option<File>, Diagnostic> {
        let ups = path.iter().take_while(|it| **it == "super").count();
        let (root, mut starts) = (self.root_of(from), Vec::new());
        match path[0] {
            OWN_PACKAGE => starts.push(root.clone()),
            "self" if from.file_stem().is_some_and(|it| it == "package") => {
                starts.push(parent(from));
            }
            "self" => starts.push(from.with_extension("")),
            "super" => {
                starts.push((0..ups).fold(from.to_owned(), |path, _| parent(&path)));
                starts.extend(self.options.include_dirs.iter().filter(|_| ups == 1).cloned());
            }
            name => starts.extend(self.package(name).map(Path::to_owned)),
        }
        let rest = &path[ups.max(1)..];
        let places = starts.iter().flat_map(|start| {
            let is_relative = matches!(path[0], "super" | "self");
            match rest {
                [] if is_relative && identity(start) != identity(&root) => vec![identity(start)],
                [] => vec![start.join("package"), start.join("lib")],
                _ => vec![rest.iter().fold(start.clone(), |dir, part| dir.join(part))],
            }
        });
        self.first(places.flat_map(|place| spellings(&place)))
    }

    /// naga_oil's rule: a module says what it is called, wherever it lies.
    fn declared(&mut self, name: &str) -> Result<Option<File>, Diagnostic> {
        if self.declared.is_none() {
            let mut declared: HashMap<String, Vec<File>> = HashMap::new();
            for path in self.listed()?.to_vec() {
                for file in self.options.overlay.read(&path).iter() {
                    for name in import_paths(file.text()) {
                        declared.entry(name).or_default().push(Arc::clone(file));
                    }
                }
                self.sought.insert(path);
            }
            self.declared = Some(declared);
        }
        let files = self.declared.as_ref().and_then(|declared| declared.get(name));
        only(name, files.map_or(&[], Vec::as_slice))
    }

    /// The first of `paths` that holds a file.
    fn first(&mut self, paths: impl Iterator<Item = PathBuf>) -> Result<Option<File>, Diagnostic> {
        for path in paths {
            match self.options.overlay.read(&path) {
                Ok(file) => return Ok(Some(file)),
                Err(error) if path.is_file() => return Err(error.into()),
                Err(_) if self.tried.contains(&path) => {}
                Err(_) => self.tried.push(path.clone()),
            }
            self.sought.insert(path);
        }
        Ok(None)
    }

    /// The root of the innermost package that holds `file`, or else of the shader's own.
    fn root_of(&self, file: &Path) -> PathBuf {
        let file = identity(file);
        let packages = self.options.packages.iter().filter(|(name, _)| name != OWN_PACKAGE);
        let roots = packages.map(|(_, root)| root).chain([&self.own]);
        let around = roots.map(|root| (identity(root), root)).filter(|it| file.starts_with(&it.0));
        around.max_by_key(|it| it.0.as_os_str().len()).map_or(&self.own, |it| it.1).clone()
    }

    fn roots(&self) -> Vec<&PathBuf> {
        let packages = self.options.packages.iter().map(|(name, _)| name);
        let packages =
            packages.filter_map(|name| self.options.packages.iter().find(|it| it.0 == *name));
        let roots = [&self.own].into_iter().chain(packages.map(|(_, root)| root));
        let mut seen = HashSet::new();
        roots.chain(&self.options.include_dirs).filter(|it| seen.insert(identity(it))).collect()
    }

    fn listed(&mut self) -> Result<&[PathBuf], Diagnostic> {
        if self.listed.is_none() {
            let mut pending: Vec<PathBuf> = self.roots().into_iter().rev().cloned().collect();
            let (mut files, mut seen) = (Vec::new(), HashSet::new());
            while let Some(path) = pending.pop() {
                if !seen.insert(identity(&path)) {
                    continue;
                }
                if seen.len() > limits::SEARCHED {
                    return Err(Diagnostic::error(format!(
                        "too many folders and shaders to search for modules: the limit is {}",
                        limits::SEARCHED
                    ))
                    .help("name a smaller folder with `--package package=DIR`"));
                }
                if source::is_wgsl(&path) && !path.is_dir() {
                    files.push(path);
                } else {
                    self.options.overlay.depend_on(&[source::openable(&path).to_owned()]);
                    pending.extend(source::modules_and_folders(&path).into_iter().rev());
                    self.sought.insert(source::openable(&path).to_owned());
                }
            }
            self.listed = Some(files);
        }
        Ok(self.listed.as_deref().unwrap_or_default())
    }
}

/// The names that `text` gives itself with `#define_import_path`.
pub(super) fn import_paths(text: &str) -> Vec<String> {
    if !text.contains("define_import_path") {
        return Vec::new();
    }
    let tokens: Vec<_> = lex(text, Language::Wgsl).collect();
    let name = |line: &[super::lex::Token]| {
        let words: Vec<&str> = line.iter().map(|token| token.text(text)).collect();
        let name = words.strip_prefix(&["#", "define_import_path"])?.concat();
        Some(name.trim_end_matches(';').to_owned())
    };
    tokens.chunk_by(|_, next| !next.starts_line).filter_map(name).collect()
}

/// What the code calls a module whose path ends in `last`: for `"lib/maths.wgsl"`, `maths`.
pub(super) fn module_name(last: &str) -> &str {
    Path::new(last.trim_matches('"')).file_stem().and_then(|it| it.to_str()).unwrap_or(last)
}

/// The one file that is called `name`. Copies count as one.
fn only(name: &str, files: &[File]) -> Result<Option<File>, Diagnostic> {
    if files.iter().any(|file| file.text() != files[0].text()) {
        let paths = list(files.iter().map(|file| file.path()));
        return Err(Diagnostic::error(format!("the module `{name}` is ambiguous"))
            .help(format!("it could be any of {paths}")));
    }
    Ok(files.first().cloned())
}

/// The files that can hold the module at `place`, in WESL's order.
fn spellings(place: &Path) -> [PathBuf; 2] {
    ["wesl", "wgsl"].map(|extension| place.with_added_extension(extension))
}

/// The folder that holds `path`, which may end in `..` or be empty.
fn parent(path: &Path) -> PathBuf {
    path.file_name().and(path.parent()).map_or_else(|| path.join(".."), Path::to_owned)
}

fn list(paths: impl Iterator<Item = impl AsRef<Path>>) -> String {
    let paths = paths.map(|path| source::openable(path.as_ref()).display().to_string());
    paths.collect::<Vec<_>>().join(", ")
}
