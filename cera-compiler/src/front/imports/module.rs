//! One file, cut into its imports, its directives and its declarations.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use super::conditions;
use super::paths::{self, Import};
use super::words::{self, Code, Word};
use crate::Diagnostic;
use crate::front::lex::Kind;
use crate::front::preprocess::{Active, Output, Reader};
use crate::source::{SourceFile, Span};

/// The keywords that declare a name at module scope.
pub(super) const DECLARES: [&str; 6] = ["fn", "struct", "alias", "const", "override", "var"];

pub(super) struct Module {
    pub file: Arc<SourceFile>,
    pub code: Code,
    /// Whether it is written for naga_oil.
    pub is_oil: bool,
    pub imports: Vec<Import>,
    /// The names of its `public` imports.
    passed_on: HashSet<Rc<str>>,
    /// `enable`, `requires` and `diagnostic`.
    pub directives: Vec<Range<usize>>,
    pub declarations: Vec<Declaration>,
    /// The places in `declarations` of those that have each name.
    pub by_name: HashMap<Rc<str>, Vec<usize>>,
    /// The text that is no part of the code, and whose comments do not count.
    pub inactive: Vec<Span>,
}

pub(super) struct Declaration {
    pub words: Range<usize>,
    pub role: Role,
    /// The word that names it. An assertion has none.
    pub name: Option<usize>,
    /// Its `public`, `private` or `virtual`, which WGSL lacks.
    pub prefix: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Kernel,
    /// Also an entry point of another stage.
    Function,
    /// A variable, an override or a struct: the host may know it by its name.
    Interface,
    /// A constant or an alias.
    Value,
    Assertion,
}

impl Module {
    pub fn read(
        file: &Arc<SourceFile>,
        output: &Output,
        reader: &mut Reader,
    ) -> Result<Self, Diagnostic> {
        let skipped = output.active.iter().filter_map(|part| match part {
            Active::Skipped(span) => Some(span.clone()),
            _ => None,
        });
        let mut inactive: Vec<Span> = skipped.collect();
        let (mut words, mut imports, mut is_oil) = (Vec::new(), Vec::new(), false);
        let all = words::read(&output.text, &output.line_map, reader)?;
        for line in all.chunk_by(|_, next| !next.starts_line && &*next.text != "#") {
            match line {
                [hash, keyword, rest @ ..] if &*hash.text == "#" && keyword.kind == Kind::Word => {
                    is_oil = true;
                    inactive.push(words::joined(&hash.span, &line[line.len() - 1].span));
                    if &*keyword.text == "import" {
                        imports.extend(paths::read(keyword, rest)?);
                    }
                }
                _ => words.extend_from_slice(line),
            }
        }
        let code = conditions::apply(Code::new(words)?, reader, &mut inactive)?;
        let (passed_on, directives, declarations, by_name) = Default::default();
        let file = Arc::clone(file);
        let mut module = Module {
            file,
            code,
            is_oil,
            imports,
            passed_on,
            directives,
            declarations,
            by_name,
            inactive,
        };
        let mut at = 0;
        while at < module.code.words.len() {
            at = module.item(at)?;
        }
        Ok(module)
    }

    /// Reads what starts at `start`, and returns its end.
    fn item(&mut self, start: usize) -> Result<usize, Diagnostic> {
        let code = &self.code;
        let (attributes, first) = code.attributes(start);
        let prefix = matches!(code.text(first), "public" | "private" | "virtual").then_some(first);
        let at = first + usize::from(prefix.is_some());
        let keyword = code.text(at);
        let role = match keyword {
            ";" if at == start => return Ok(at + 1),
            "override" if code.text(at + 1) == "fn" => {
                let error = code.error(at..at + 2, "naga_oil's `override fn` is not supported");
                return Err(error.help("choose between the two functions with `#ifdef`"));
            }
            "import" | "module" | "enable" | "requires" | "diagnostic" => None,
            "fn" if attributes.iter().any(|it| code.text(it.start + 1) == "compute") => {
                Some(Role::Kernel)
            }
            "fn" => Some(Role::Function),
            "var" | "override" | "struct" => Some(Role::Interface),
            "const" | "let" | "alias" => Some(Role::Value),
            "const_assert" => Some(Role::Assertion),
            "" => return Err(code.error(at..at + 1, "expected a declaration after this")),
            _ if keyword.len() > 1 && keyword.starts_with('#') => {
                return Err(undefined(&keyword[1..], &code.words[at].span));
            }
            _ => {
                let message = format!("expected a declaration, found `{keyword}`");
                return Err(code.error(at..at + 1, message));
            }
        };
        let last = if matches!(keyword, "fn" | "struct") { "{" } else { ";" };
        let starts_next =
            |text: &str| DECLARES.contains(&text) || text == "import" || text == "@" && last == ";";
        let end = code
            .find(at + 1, |it| [last, ";"].contains(&code.text(it)) || starts_next(code.text(it)));
        if code.text(end) != last {
            return Err(code.error(end - 1..end, format!("expected `{last}` after this")));
        }
        let words = start..code.after(end);
        match role {
            Some(role) => {
                let name = (role != Role::Assertion).then(|| code.declared(at));
                if let Some(name) = name {
                    if name >= end || !code.is(name, Kind::Word) {
                        return Err(code.error(name..name + 1, "expected a name"));
                    }
                    let name = Rc::clone(&code.words[name].text);
                    self.by_name.entry(name).or_default().push(self.declarations.len());
                }
                self.declarations.push(Declaration { words: words.clone(), role, name, prefix });
            }
            None if keyword == "import" => {
                let imports = paths::read(&code.words[at], &code.words[at + 1..end])?;
                if code.text(first) == "public" {
                    self.passed_on.extend(imports.iter().map(|it| Rc::clone(&it.name)));
                }
                self.imports.extend(imports);
                self.inactive.push(code.span(words.clone()));
            }
            // `@wildcardable module;` is a promise to its users, and no code.
            None if keyword == "module" => self.inactive.push(code.span(words.clone())),
            None => self.directives.push(words.clone()),
        }
        Ok(words.end)
    }

    /// The word that names the declaration at `index`.
    pub fn name(&self, index: usize) -> Option<&Word> {
        Some(&self.code.words[self.declarations[index].name?])
    }

    /// The declaration called `name`.
    pub fn declaration(&self, name: &str) -> Result<Option<usize>, Diagnostic> {
        let span = |index: usize| self.name(index).map(|word| word.span.clone());
        match self.by_name.get(name).map_or(&[][..], Vec::as_slice) {
            [first, second, ..] => Err(Diagnostic::error(format!("`{name}` is declared twice"))
                .label(span(*second), "")
                .label(span(*first), "first here")),
            found => Ok(found.first().copied()),
        }
    }

    /// Whether a wildcard import of this module gives `name`.
    pub fn exports(&self, name: &str) -> bool {
        let is_open = |&index: &usize| {
            self.declarations[index].prefix.is_none_or(|at| self.code.text(at) != "private")
        };
        self.passed_on.contains(name)
            || self.by_name.get(name).is_some_and(|it| it.iter().any(is_open))
    }

    /// The import that gives `name`.
    pub fn import(&self, name: &str) -> Result<Option<&Import>, Diagnostic> {
        let mut imports = self.imports.iter().filter(|import| &*import.name == name);
        let Some(first) = imports.next() else { return Ok(None) };
        match imports.find(|other| other.path != first.path) {
            Some(other) => Err(ambiguous(name, &other.span, &first.span)),
            None => Ok(Some(first)),
        }
    }
}

pub(super) fn ambiguous(name: &str, import: &Span, other: &Span) -> Diagnostic {
    Diagnostic::error(format!("the name `{name}` is ambiguous"))
        .label(import.clone(), "it is imported here")
        .label(other.clone(), "and stands for something else here")
        .help("import it by its name, and with `as` if that is taken")
}

pub(super) fn undefined(name: &str, at: &Span) -> Diagnostic {
    Diagnostic::error(format!("the define `{name}` has no value")).label(at.clone(), "").help(
        format!(
            "pass `-D {name}=…`, or give it one in a `Variant:` line, in `defines(…)` of \
             `#[kernel]`, or in `defines` under `[package.metadata.cera]`"
        ),
    )
}
