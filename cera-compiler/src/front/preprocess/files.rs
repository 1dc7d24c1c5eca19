//! Finds and reads the files that `#include` names.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use super::macros::Budget;
use super::modules::Dialect;
use crate::Diagnostic;
use crate::front::lex::{Kind, Token, lex};
use crate::front::{Language, limits};
use crate::overlay::Overlay;
use crate::source::{SourceFile, Span};

/// A file, cut into directives and the code between them.
pub(in crate::front) struct Lexed {
    pub file: Arc<SourceFile>,
    pub tokens: Vec<Token>,
    /// Each directive and each run of code, as a range of `tokens`.
    pub(super) parts: Vec<Range<usize>>,
    /// The same for every path that leads to this file.
    pub(super) identity: PathBuf,
    dialect: OnceCell<Dialect>,
}

impl Lexed {
    pub(super) fn new(file: &Arc<SourceFile>, language: Language) -> Result<Rc<Self>, Diagnostic> {
        let tokens: Vec<Token> = lex(file.text(), language).take(limits::TOKENS + 1).collect();
        if let Some(past) = tokens.get(limits::TOKENS) {
            return Err(Budget::exceeded().label(file.span(past.range()), ""));
        }
        if let Some(open) = tokens.last().filter(|token| token.kind == Kind::OpenComment) {
            return Err(Diagnostic::error("this comment is never closed")
                .label(file.span(open.start..open.start + 2), ""));
        }
        let identity = file.path().canonicalize().unwrap_or_else(|_| file.path().to_owned());
        let (file, parts, dialect) = (Arc::clone(file), Vec::new(), OnceCell::new());
        let lexed = Lexed { file, tokens, parts, identity, dialect };
        Ok(Rc::new(Lexed { parts: lexed.cut(), ..lexed }))
    }

    fn cut(&self) -> Vec<Range<usize>> {
        let mut parts = Vec::new();
        // `braces`: those that are open in an `#import`, which goes on until they are closed.
        let (mut start, mut in_directive, mut braces) = (0, false, 0);
        for (at, &token) in self.tokens.iter().enumerate() {
            if token.starts_line && (braces <= 0 || matches!(self.text(token), "#" | "@")) {
                let directive = self.is_directive(at);
                if (directive || in_directive) && at > 0 {
                    parts.push(std::mem::replace(&mut start, at)..at);
                }
                (in_directive, braces) = (directive, 0);
            } else if in_directive && self.text(self.tokens[start + 1]) == "import" {
                braces += i32::from(self.text(token) == "{") - i32::from(self.text(token) == "}");
            }
        }
        parts.extend((!self.tokens.is_empty()).then_some(start..self.tokens.len()));
        parts
    }

    /// Whether the line that starts with the token `at` is a directive. naga_oil's `#{NAME}` and
    /// `#NAME` are code.
    pub(super) fn is_directive(&self, at: usize) -> bool {
        let is_value = |name: &str| {
            name == "{"
                || name.starts_with(char::is_uppercase) && !name.contains(char::is_lowercase)
        };
        let name = self.tokens.get(at + 1).filter(|name| !name.starts_line);
        self.text(self.tokens[at]) == "#" && !name.is_some_and(|name| is_value(self.text(*name)))
    }

    pub(super) fn dialect(&self) -> &Dialect {
        self.dialect.get_or_init(|| Dialect::of(self))
    }

    pub fn text(&self, token: Token) -> &str {
        token.text(self.file.text())
    }

    /// The place of `tokens`, of which there is at least one.
    pub fn span(&self, tokens: &[Token]) -> Span {
        self.file.span(tokens[0].start..tokens[tokens.len() - 1].end)
    }
}

/// The file that `name` stands for in the file `from`.
pub(crate) fn find(
    name: &str,
    from: &Path,
    include_dirs: &[PathBuf],
) -> Result<PathBuf, Diagnostic> {
    let beside = from.parent().unwrap_or(Path::new(""));
    let dirs = std::iter::once(beside).chain(include_dirs.iter().map(PathBuf::as_path));
    let tried: Vec<PathBuf> = dirs.map(|dir| dir.join(name.replace('\\', "/"))).collect();
    tried.iter().find(|path| path.is_file()).cloned().ok_or_else(|| {
        let tried: Vec<_> = tried.iter().map(|path| path.display().to_string()).collect();
        Diagnostic::error(format!("cannot find the include `{name}`"))
            .help(format!("looked for {}", tried.join(", ")))
            .help("add its folder with `-I`, or to `include` under `[package.metadata.cera]`")
    })
}

/// The includes that have been read.
#[derive(Default)]
pub(super) struct Files {
    by_path: HashMap<PathBuf, Rc<Lexed>>,
    pub in_order: Vec<PathBuf>,
    pub bytes: usize,
}

impl Files {
    pub fn open(
        &mut self,
        path: PathBuf,
        language: Language,
        overlay: &Overlay,
    ) -> Result<Rc<Lexed>, Diagnostic> {
        if let Some(lexed) = self.by_path.get(&path) {
            return Ok(Rc::clone(lexed));
        }
        let lexed = Lexed::new(&overlay.read(&path)?, language)?;
        self.bytes += lexed.file.text().len();
        self.in_order.push(path.clone());
        self.by_path.insert(path, Rc::clone(&lexed));
        Ok(lexed)
    }
}
