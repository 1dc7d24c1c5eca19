//! Reads the header comment. `docs/header.md` is the reference.
//!
//! This stage knows nothing of the code. Where only the code can tell what some text means, it
//! keeps each reading, and [`check`](crate::check) chooses.

mod access;
mod binding;
mod block;
mod comment;
mod cursor;
mod description;
mod dispatch;
pub mod limits;
mod prose;
mod shape;
mod symbols;
mod tuple;
mod types;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

pub(crate) use binding::BindingLine;
use cera_contract::Expr;
use comment::Comment;
pub(crate) use description::Description;
pub(crate) use dispatch::{Dispatch, Grid};
pub(crate) use shape::{Candidate, Certainty, Counted};
pub(crate) use symbols::Stated;
pub(crate) use tuple::{Tuple, Word, may_be_padding};
pub(crate) use types::{Element, StatedType};

use crate::front::Entry;
use crate::source::{SourceFile, Span};
use crate::{Diagnostic, Diagnostics};

/// A named set of defines.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variant {
    /// Its name.
    pub name: String,
    /// Its names and their values. A name given alone has the value `1`.
    pub defines: Vec<(String, String)>,
}

/// The `Variant:` lines of `file`, which are needed before it can be compiled.
///
/// ```
/// use cera_compiler::{header, source::SourceFile};
///
/// let variants = header::variants(&SourceFile::new("a.wgsl", "// Variant: wide = TILE=32"))?;
/// assert_eq!(variants[0].defines, [("TILE".into(), "32".into())]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn variants(file: &Arc<SourceFile>) -> Result<Vec<Variant>, Diagnostics> {
    if let Some(known) = file.variants.get() {
        return Ok(known.clone());
    }
    // Most files have none, and searching for the word is much quicker than reading a header.
    if !Comment::top(file, usize::MAX).span().text().to_ascii_lowercase().contains("variant") {
        return Ok(file.variants.get_or_init(Vec::new).clone());
    }
    let header = Header::top(file, None, usize::MAX);
    if !header.variant_errors.is_empty() {
        return Err(header.variant_errors.into_iter().collect());
    }
    let variants = header.variants.into_iter().map(|variant| variant.value);
    Ok(file.variants.get_or_init(|| variants.collect()).clone())
}

/// What the header says of one entry point.
#[derive(Debug, Default)]
pub(crate) struct Header {
    pub bindings: Vec<BindingLine>,
    /// Params on a line of their own.
    pub params: Option<Tuple>,
    pub definitions: Vec<Stated<(String, Expr)>>,
    pub requires: Vec<Stated<Expr>>,
    pub host: Vec<Stated<String>>,
    pub dispatch: Option<Dispatch>,
    /// A dispatch that prose states. It counts only where no `Dispatch:` line does.
    implied_dispatch: Option<Dispatch>,
    pub dispatch_is_unreadable: bool,
    /// For each line of prose that has any, the shapes that it gives to named buffers.
    pub prose_shapes: Vec<Vec<(String, Candidate)>>,
    pub prose: String,
    mentioned: BTreeSet<String>,
    variants: Vec<Stated<Variant>>,
    variant_errors: Vec<Diagnostic>,
    pub errors: Vec<Diagnostic>,
    /// Whether an error hides something without which a contract would be wrong.
    pub is_unreadable: bool,
}

impl Header {
    /// Reads the top of `file` and the comment above `entry`, one of its `entries`.
    pub fn read(file: &Arc<SourceFile>, entry: &Entry, entries: &[Entry]) -> Self {
        let whole_top = Comment::top(file, usize::MAX).span().range();
        if whole_top.len() > limits::HEADER_BYTES {
            return Self::alone(file);
        }
        let is_here =
            |span: &&Span| Arc::ptr_eq(span.file(), file) || span.file().path() == file.path();
        let names = || entries.iter().filter_map(|entry| entry.span.as_ref()).filter(is_here);
        let above = |name: &Span| {
            let earlier = names().map(|it| it.range().start).filter(|&at| at < name.range().start);
            Comment::above(name, earlier.max().filter(|_| is_here(&name)).unwrap_or(0))
        };
        // Where an entry point is the first declaration, the comment above it is its own, unless
        // that is the only one.
        let own_start = (names().min_by_key(|span| span.range().start))
            .map(|span| above(span).span().range())
            .filter(|own| !own.is_empty() && own.start > whole_top.start);
        let limit = own_start.map_or(usize::MAX, |own| own.start);
        let mut header = Self::top(file, Some(&entry.name), limit);
        let top = Comment::top(file, limit).span();
        if let Some(own) = entry.span.as_ref().map(above)
            && (own.span().file().path() != file.path()
                || own.span().range().start >= top.range().end)
        {
            header.overlay(block::read(&own, Some(&entry.name)));
        }
        header.finish()
    }

    /// Reads a header that stands in a file of its own.
    pub fn alone(file: &Arc<SourceFile>) -> Self {
        Self::top(file, None, usize::MAX).finish()
    }

    fn top(file: &Arc<SourceFile>, entry: Option<&str>, limit: usize) -> Self {
        let mut header = block::read(&Comment::top(file, limit), entry);
        let mut seen = BTreeMap::new();
        for Stated { value: Variant { name, .. }, span } in &header.variants {
            let first = *seen.entry(name).or_insert(span);
            if !std::ptr::eq(first, span) {
                let what = format!("the variant `{name}`");
                header.variant_errors.push(twice(&what, span.clone(), first.clone()));
            }
        }
        header
    }

    /// Adds an entry point's own block. Where both speak, it wins.
    fn overlay(&mut self, mut own: Header) {
        self.bindings.retain(|shared| {
            own.bindings.iter().all(|line| (line.group, line.index) != (shared.group, shared.index))
        });
        self.bindings.append(&mut own.bindings);
        if own.definitions.len() <= limits::SYMBOLS {
            self.definitions
                .retain(|shared| own.definitions.iter().all(|item| item.value.0 != shared.value.0));
        }
        self.definitions.append(&mut own.definitions);
        if own.host.len() <= limits::SYMBOLS {
            self.host.retain(|shared| own.host.iter().all(|item| item.value != shared.value));
        }
        self.host.append(&mut own.host);
        self.requires.append(&mut own.requires);
        self.params = own.params.or(self.params.take());
        self.dispatch =
            own.dispatch.or(self.dispatch.take().filter(|_| !own.dispatch_is_unreadable));
        self.implied_dispatch = own.implied_dispatch.or(self.implied_dispatch.take());
        self.dispatch_is_unreadable |= own.dispatch_is_unreadable;
        self.is_unreadable |= own.is_unreadable;
        self.errors.append(&mut own.errors);
        self.errors.append(&mut own.variant_errors);
        self.errors.extend(own.variants.into_iter().map(|variant| {
            Diagnostic::error("a variant belongs to the whole file")
                .label(variant.span, "")
                .help("move this line to the comment at the top")
        }));
        self.prose =
            [self.prose.as_str(), own.prose.as_str()].join("\n\n").trim_matches('\n').to_owned();
    }

    fn finish(mut self) -> Self {
        self.errors.append(&mut self.variant_errors);
        if self.dispatch.is_none() && !self.dispatch_is_unreadable {
            self.dispatch = self.implied_dispatch.take();
        }
        let counts = self.dispatch.iter().flat_map(|dispatch| match &dispatch.grid {
            Grid::Caller => &[][..],
            Grid::Axes(counts)
            | Grid::Times(counts)
            | Grid::Bare(counts)
            | Grid::Threads(counts) => counts,
        });
        let exprs = (self.firm_axes().chain(counts))
            .chain(self.definitions.iter().map(|item| &item.value.1))
            .chain(self.requires.iter().map(|item| &item.value));
        let names = exprs
            .flat_map(Expr::symbols)
            .chain(self.definitions.iter().map(|item| item.value.0.as_str()));
        self.mentioned = names.flat_map(|symbol| symbol.split('.')).map(str::to_owned).collect();
        let too_many = [
            (
                "bindings",
                limits::BINDINGS,
                self.bindings.get(limits::BINDINGS).map(|line| &line.span),
            ),
            (
                "definitions",
                limits::SYMBOLS,
                self.definitions.get(limits::SYMBOLS).map(|item| &item.span),
            ),
            (
                "conditions",
                limits::SYMBOLS,
                self.requires.get(limits::SYMBOLS).map(|item| &item.span),
            ),
            ("host fields", limits::SYMBOLS, self.host.get(limits::SYMBOLS).map(|item| &item.span)),
        ];
        match too_many.iter().find(|(_, _, span)| span.is_some()).copied() {
            Some((what, limit, span)) => {
                let error = limits::exceeded(what, limit, span.cloned());
                let errors = self.errors.iter().cloned().chain([error]).collect();
                Header { errors, is_unreadable: true, ..Header::default() }
            }
            None => self,
        }
    }

    fn refuse(&mut self, error: Diagnostic) {
        self.is_unreadable = true;
        self.errors.push(error);
    }

    /// Whether it has no directive at all.
    pub fn is_empty(&self) -> bool {
        self.bindings.is_empty()
            && self.params.is_none()
            && self.dispatch.is_none()
            && self.requires.is_empty()
            && self.definitions.is_empty()
    }

    /// Whether `name`, or a part of it, is a symbol of something that is surely an expression.
    pub fn mentions(&self, name: &str) -> bool {
        self.mentioned.contains(name)
    }

    /// Whether `name` is a symbol of a shape in the documented spelling.
    pub fn in_shapes(&self, name: &str) -> bool {
        self.firm_axes().flat_map(Expr::symbols).any(|symbol| symbol == name)
    }

    fn firm_axes(&self) -> impl Iterator<Item = &Expr> {
        let shapes = self.bindings.iter().flat_map(|line| &line.description.shapes);
        shapes
            .filter(|shape| shape.certainty == Certainty::Firm)
            .flat_map(|shape| &shape.shape.axes)
    }

    /// The line for the binding at a group and index.
    pub fn binding(&self, slot: (u32, u32)) -> Option<&BindingLine> {
        self.bindings.iter().find(|line| (line.group, line.index) == slot)
    }
}

/// What a comment after a declaration says, as a binding's description and as params.
pub(crate) fn trailing(declaration: &Span) -> (Description, Option<Tuple>) {
    let comment = Comment::trailing(declaration);
    if comment.len() == 0 || comment.line(0).len() > limits::DIRECTIVE_BYTES {
        return Default::default();
    }
    let cursor = comment.cursor(0, 0);
    (description::read(cursor), tuple::read(cursor, true).and_then(Result::ok))
}

/// The error for something that is given a second time.
pub(crate) fn twice(
    what: &str,
    again: impl Into<Option<Span>>,
    first: impl Into<Option<Span>>,
) -> Diagnostic {
    Diagnostic::error(format!("{what} is given twice"))
        .label(again, "")
        .label(first, "first given here")
        .help("remove or rename one of them")
}
