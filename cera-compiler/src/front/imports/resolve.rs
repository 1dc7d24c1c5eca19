//! What each name stands for. A module is read when a name first leads into it.

use std::collections::HashMap;
use std::ops::Range;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use super::module::{Module, ambiguous, undefined};
use super::paths::WILDCARD;
use super::uses::{self, Locals, is_predeclared};
use crate::front::limits;
use crate::front::preprocess::Reader;
use crate::overlay::identity;
use crate::source::{SourceFile, Span};
use crate::{Diagnostic, Severity, Warning};

/// The package whose declarations are the defines.
const CONSTANTS: &str = "constants";

/// A declaration: its module, of which the shader is the first, and its place there.
pub(super) type Id = (usize, usize);

pub(super) enum Target {
    /// With the import or the path that leads there.
    Declaration(Id, Span),
    /// The value of a define.
    Text(String),
    /// A word of the language, or a mistake that naga will report.
    Free,
}

/// A declaration whose names are resolved.
pub(super) struct Resolved {
    pub uses: Vec<(Range<usize>, Target)>,
    pub locals: Locals,
}

pub(super) struct Resolver<'r, 'a> {
    reader: &'r mut Reader<'a>,
    pub modules: Vec<Rc<Module>>,
    by_identity: HashMap<PathBuf, Result<usize, Diagnostic>>,
    /// By the module that names it, and the path.
    by_path: HashMap<(usize, Vec<Rc<str>>), usize>,
}

impl<'r, 'a> Resolver<'r, 'a> {
    pub fn new(shader: Module, reader: &'r mut Reader<'a>) -> Self {
        let by_identity = HashMap::from([(identity(shader.file.path()), Ok(0))]);
        Resolver { reader, modules: vec![Rc::new(shader)], by_identity, by_path: HashMap::new() }
    }

    pub fn declaration(&mut self, (from, index): Id) -> Result<Resolved, Diagnostic> {
        let module = Rc::clone(&self.modules[from]);
        let (code, declaration) = (&module.code, &module.declarations[index]);
        if let Some(name) = module.name(index) {
            module.declaration(&name.text)?;
        }
        for word in &code.words[declaration.words.clone()] {
            if let Some(name) =
                word.text.strip_prefix('#').filter(|it| !it.starts_with('#') && !it.is_empty())
            {
                return Err(undefined(name, &word.span));
            }
        }
        let (uses, locals) = uses::find(code, declaration);
        let uses = uses.into_iter().map(|range| {
            let path = code.words[range.clone()].iter().step_by(2).map(|it| Rc::clone(&it.text));
            let target = self.path(from, &path.collect::<Vec<_>>(), code.span(range.clone()))?;
            Ok((range, target))
        });
        Ok(Resolved { uses: uses.collect::<Result<_, Diagnostic>>()?, locals })
    }

    /// What `path` stands for in the code of the module `from`.
    fn path(&mut self, from: usize, path: &[Rc<str>], at: Span) -> Result<Target, Diagnostic> {
        let module = Rc::clone(&self.modules[from]);
        let import = module.import(&path[0])?;
        let imported = import.map(|it| self.item(from, &[&it.path, &path[1..]].concat(), &it.span));
        let [name] = path else { return imported.unwrap_or_else(|| self.item(from, path, &at)) };
        // An import that is no declaration may be a module, whose name hides nothing.
        match (module.declaration(name)?, import.zip(imported)) {
            (Some(own), Some((import, Ok(Target::Declaration(other, _)))))
                if other != (from, own) =>
            {
                Err(ambiguous(name, &import.span, module.name(own).map_or(&at, |it| &it.span)))
            }
            (Some(own), _) => Ok(Target::Declaration((from, own), at)),
            (None, Some((import, Err(_))))
                if is_predeclared(name) && self.find(from, &import.path).is_ok() =>
            {
                Ok(Target::Free)
            }
            (None, Some((_, imported))) => imported,
            (None, None) => self.wildcard(from, name),
        }
    }

    /// What the wildcard imports of the module `from` give for `name`.
    fn wildcard(&mut self, from: usize, name: &Rc<str>) -> Result<Target, Diagnostic> {
        let (module, mut found) = (Rc::clone(&self.modules[from]), Target::Free);
        for import in module.imports.iter().filter(|it| &*it.name == WILDCARD) {
            let other = self.module(from, &import.path, &import.span)?;
            if !self.modules[other].exports(name) {
                continue;
            }
            let path = [&import.path[..], &[Rc::clone(name)]].concat();
            match (&found, self.item(from, &path, &import.span)?) {
                (Target::Declaration(a, first), Target::Declaration(b, second)) if *a != b => {
                    return Err(ambiguous(name, &second, first));
                }
                (_, target) => found = target,
            }
        }
        Ok(found)
    }

    /// The declaration at the whole `path`, which the module `from` has at `at`.
    fn item(&mut self, from: usize, path: &[Rc<str>], at: &Span) -> Result<Target, Diagnostic> {
        let (mut from, mut path, mut span) = (from, path.to_vec(), at.clone());
        // Each turn follows a module that passes on one of its own imports.
        for _ in 0..limits::INCLUDE_DEPTH {
            let error = |message: String| Diagnostic::error(message).label(span.clone(), "");
            let (parents, name) = (&path[..path.len() - 1], &path[path.len() - 1]);
            if parents.is_empty() {
                return Err(error(format!("`{name}` is a module, but is used as a declaration")));
            }
            if self.is_define(from, &path) {
                let value = self.reader.value(name, &span)?;
                return value.map(Target::Text).ok_or_else(|| undefined(name, &span));
            }
            let found = self.module(from, parents, &span)?;
            let module = Rc::clone(&self.modules[found]);
            let whole = parents.join("::");
            if let Some(index) = module.declaration(name)? {
                let prefix = module.declarations[index].prefix.map(|it| &module.code.words[it]);
                return match prefix.filter(|it| &*it.text == "private" && found != from) {
                    Some(private) => Err(error(format!("`{name}` is private to `{whole}`"))
                        .label(private.span.clone(), "")),
                    None => Ok(Target::Declaration((found, index), at.clone())),
                };
            }
            let Some(import) = module.import(name)? else {
                let mut error = error(format!("the module `{whole}` declares no `{name}`"))
                    .help(format!("it is {}", module.file.path().display()));
                let mentions = |it: &Span| {
                    it.text()
                        .split(|c: char| !c.is_alphanumeric() && c != '_')
                        .any(|word| word == &**name)
                };
                if module.inactive.iter().any(mentions) {
                    error = error.help("the name is in code there that the defines leave out");
                }
                return Err(error);
            };
            (from, path, span) = (found, import.path.clone(), import.span.clone());
        }
        let message = format!("the imports of `{}` form a cycle", path[path.len() - 1]);
        Err(Diagnostic::error(message).label(at.clone(), "").label(span, "this is part of it"))
    }

    fn is_define(&mut self, from: usize, path: &[Rc<str>]) -> bool {
        path.len() <= 2
            && &*path[0] == CONSTANTS
            && self.reader.search().package(CONSTANTS).is_none()
            && !self.modules[from].is_oil
    }

    fn find(&mut self, from: usize, path: &[Rc<str>]) -> Result<Arc<SourceFile>, Diagnostic> {
        let Module { file, is_oil, .. } = &*self.modules[from];
        let path: Vec<&str> = path.iter().map(|part| &**part).collect();
        self.reader.search().module(file.path(), &path, *is_oil)
    }

    fn module(&mut self, from: usize, path: &[Rc<str>], at: &Span) -> Result<usize, Diagnostic> {
        let key = (from, path.to_vec());
        if let Some(&known) = self.by_path.get(&key) {
            return Ok(known);
        }
        let found = self.find(from, path).and_then(|file| {
            let identity = identity(file.path());
            let read = self.by_identity.get(&identity).cloned().unwrap_or_else(|| self.read(&file));
            self.by_identity.insert(identity, read.clone());
            read
        });
        let found = found.map_err(|error| {
            let note = if error.labels.is_empty() { "" } else { "imported here" };
            error.label(at.clone(), note)
        })?;
        self.by_path.insert(key, found);
        Ok(found)
    }

    fn read(&mut self, file: &Arc<SourceFile>) -> Result<usize, Diagnostic> {
        if self.modules.len() > limits::INCLUDES {
            let limit = limits::INCLUDES;
            return Err(Diagnostic::error(format!("too many modules: the limit is {limit}")));
        }
        let output = self.reader.module(file)?;
        self.modules.push(Rc::new(Module::read(file, &output, self.reader)?));
        Ok(self.modules.len() - 1)
    }

    /// A warning for each import of the shader that leads to no file. No kernel uses it, or
    /// resolving would have failed, so its own tools accept it.
    pub fn dead_imports(&mut self) -> Vec<Diagnostic> {
        let (shader, mut warnings) = (Rc::clone(&self.modules[0]), Vec::<Diagnostic>::new());
        for import in &shader.imports {
            let parents = &import.path[..(import.path.len() - 1).max(1)];
            let is_known = self.by_path.contains_key(&(0, parents.to_vec()));
            // `import name;` only says that there is such a package.
            if is_known
                || import.path.len() == 1 && !shader.is_oil
                || self.is_define(0, &import.path)
            {
                continue;
            }
            if self.find(0, &import.path).is_err()
                && let Err(error) = self.find(0, parents)
                && warnings.iter().all(|known| known.message != error.message)
            {
                let warning = Diagnostic { severity: Severity::Warning, ..error }
                    .named(Warning::MissingModule);
                warnings.push(warning.label(import.span.clone(), "no kernel uses this"));
            }
        }
        warnings
    }
}
