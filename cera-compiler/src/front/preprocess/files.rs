//! Finds and reads the files that `#include` names.

use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use super::macros::Budget;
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
        let mut parts = Vec::new();
        let (mut start, mut in_directive) = (0, false);
        for (at, token) in tokens.iter().enumerate().filter(|(_, token)| token.starts_line) {
            let directive = token.text(file.text()) == "#";
            if (directive || in_directive) && at > 0 {
                parts.push(std::mem::replace(&mut start, at)..at);
            }
            in_directive = directive;
        }
        parts.extend((!tokens.is_empty()).then_some(start..tokens.len()));
        let identity = file.path().canonicalize().unwrap_or_else(|_| file.path().to_owned());
        Ok(Rc::new(Lexed { file: Arc::clone(file), tokens, parts, identity }))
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
