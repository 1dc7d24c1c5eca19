//! Reads the header comment. `docs/header.md` is the reference.
//!
//! This stage knows next to nothing of the code. Where only the code can tell what some text means,
//! it keeps each reading, and `check` chooses.
//!
//! 1. `outline` finds each comment and the declaration that it stands at; `gather` says whose it is.
//! 2. `block` cuts a comment into directives and prose, with `keyword`, `slot`, `table` and `extent`.
//! 3. `directive` and `binding` read each. Every token is in a phrase of the grammar or in a remark,
//!    and `remark` and `stray` refuse a remark that could change the meaning.

mod access;
mod allow;
mod assumes;
mod axes;
mod binding;
mod block;
mod comment;
mod cursor;
mod description;
mod directive;
mod dispatch;
mod extent;
mod gather;
mod keyword;
pub mod limits;
mod outline;
mod prose;
mod quantity;
mod remark;
mod shape;
mod slot;
mod stray;
mod symbols;
mod table;
mod tuple;
mod types;
mod undecoded;

use std::collections::BTreeSet;
use std::sync::Arc;

pub(crate) use allow::Allowed;
pub(crate) use assumes::{Assumed, BufferDoubt};
pub use axes::Axis;
pub(crate) use binding::BindingLine;
use cera_contract::Expr;
use comment::Comment;
pub(crate) use description::Description;
pub(crate) use dispatch::{Dispatch, Grid, Size};
use gather::files;
pub use gather::line_above;
pub(crate) use remark::Doubt;
pub(crate) use shape::{Candidate, Certainty, Counted};
pub(crate) use symbols::Stated;
pub(crate) use tuple::{Tuple, Word, may_be_padding};
pub(crate) use types::{Element, StatedType};

use crate::front::Variant;
use crate::source::{SourceFile, Span};
use crate::{Diagnostic, Diagnostics, Fix, front};

/// The `Variant:` lines of `file`, which are needed before it can be compiled.
///
/// ```
/// use cera_compiler::internal::{header, source::SourceFile};
///
/// let variants = header::variants(&SourceFile::new("a.wgsl", "// Variant: wide = TILE=32"))?;
/// assert_eq!(variants[0].defines, [("TILE".into(), "32".into())]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn variants(file: &Arc<SourceFile>) -> Result<Vec<Variant>, Diagnostics> {
    Ok(variants_and_axes(file)?.0)
}

/// The same, and the axes of the `Variants:` lines.
pub(crate) fn variants_and_axes(
    file: &Arc<SourceFile>,
) -> Result<(Vec<Variant>, Vec<Axis>), Diagnostics> {
    // Most files have none, and searching for the word is much quicker than reading a header.
    if !file.text().to_ascii_lowercase().contains("variant") {
        return Ok(Default::default());
    }
    let header = gather::top(file, &front::inactive(file));
    if !header.variant_errors.is_empty() {
        return Err(header.variant_errors.into_iter().collect());
    }
    Ok((header.variants.into_iter().map(|variant| variant.value).collect(), header.axes))
}

/// What the header says of one entry point.
#[derive(Debug, Default)]
pub(crate) struct Header {
    pub bindings: Vec<BindingLine>,
    /// Whether the bindings stand in a list, which must then be whole, and not only at declarations.
    pub has_list: bool,
    /// Params on a line of their own.
    pub params: Option<Tuple>,
    pub definitions: Vec<Stated<(String, Expr)>>,
    pub requires: Vec<Stated<Expr>>,
    /// Conditions in comments that may be about something else. They count if made of symbols.
    pub possible_requires: Vec<Stated<Expr>>,
    pub assumes: Vec<Assumed>,
    pub buffer_doubts: Vec<BufferDoubt>,
    pub host: Vec<Stated<String>>,
    /// Host fields in such comments. They count if the header uses them.
    possible_host: Vec<Stated<String>>,
    pub doubts: Vec<Doubt>,
    /// The lines that give only the workgroup size.
    sizes: Vec<Size>,
    pub dispatch: Option<Dispatch>,
    /// A dispatch that prose states. It counts only where no `Dispatch:` line does.
    implied_dispatch: Option<Dispatch>,
    pub dispatch_is_unreadable: bool,
    /// For each line of prose that has any, the shapes that it gives to named buffers.
    pub prose_shapes: Vec<Vec<(String, Candidate)>>,
    pub prose: String,
    mentioned: BTreeSet<String>,
    variants: Vec<Stated<Variant>>,
    axes: Vec<Axis>,
    variant_errors: Vec<Diagnostic>,
    pub errors: Vec<Diagnostic>,
    /// Whether an error hides something without which a contract would be wrong.
    pub is_unreadable: bool,
}

impl Header {
    fn add_binding(&mut self, line: Result<BindingLine, Diagnostic>) {
        self.has_list = true;
        let error = match line {
            Ok(line) => match self.binding((line.group, line.index)) {
                Some(first) => {
                    twice(&format!("binding {}", line.index), line.span, first.span.clone())
                }
                None => return self.bindings.push(line),
            },
            Err(error) => error,
        };
        self.refuse(error);
    }

    fn add_dispatch(&mut self, mut dispatch: Dispatch) {
        match &mut self.dispatch {
            Some(first)
                if first.grid.is_same(&dispatch.grid) && first.folded == dispatch.folded =>
            {
                first.sizes.append(&mut dispatch.sizes);
                first.doubts.append(&mut dispatch.doubts);
            }
            Some(first) => {
                self.errors.push(twice("the dispatch", dispatch.span, first.span.clone()))
            }
            None => self.dispatch = Some(dispatch),
        }
    }

    fn finish(mut self) -> Self {
        self.errors.append(&mut self.variant_errors);
        if self.dispatch.is_none() && !self.dispatch_is_unreadable {
            self.dispatch = self.implied_dispatch.take();
        }
        self.doubts.extend(self.dispatch.iter_mut().flat_map(|it| std::mem::take(&mut it.doubts)));
        let names = (self.firm_axes().chain(self.formulas()))
            .flat_map(Expr::symbols)
            .chain(self.definitions.iter().map(|item| item.value.0.as_str()));
        self.mentioned = names.flat_map(|symbol| symbol.split('.')).map(str::to_owned).collect();
        let shapes = self.bindings.iter().flat_map(|line| &line.description.shapes);
        let in_shapes = shapes.flat_map(|it| it.shape.expressions()).flat_map(Expr::symbols);
        let assumed = self.assumes.iter().flat_map(|it| it.condition.value.symbols());
        let used: BTreeSet<_> =
            in_shapes.chain(assumed).chain(self.mentioned.iter().map(String::as_str)).collect();
        self.possible_host.retain(|name| {
            used.contains(name.value.as_str()) && self.host.iter().all(|it| it.value != name.value)
        });
        self.host.append(&mut self.possible_host);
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
            (
                "assumptions",
                limits::SYMBOLS,
                self.assumes.get(limits::SYMBOLS).map(|item| &item.condition.span),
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
            && self.assumes.iter().all(|it| !it.is_sure)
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

    /// Whether `name` is by itself a symbol of something that is surely an expression.
    pub fn mentions_alone(&self, name: &str) -> bool {
        let mut symbols = self.firm_axes().chain(self.formulas()).flat_map(Expr::symbols);
        symbols.any(|symbol| symbol.split('.').next() == Some(name))
    }

    /// The dispatch's counts, the definitions and the `Requires:` conditions.
    pub fn formulas(&self) -> impl Iterator<Item = &Expr> {
        (self.dispatch.iter().flat_map(|dispatch| dispatch.grid.counts()))
            .chain(self.definitions.iter().map(|item| &item.value.1))
            .chain(self.requires.iter().map(|item| &item.value))
    }

    fn firm_axes(&self) -> impl Iterator<Item = &Expr> {
        let shapes = self.bindings.iter().flat_map(|line| &line.description.shapes);
        shapes
            .filter(|shape| shape.certainty == Certainty::Firm)
            .flat_map(|shape| shape.shape.expressions())
    }

    /// The places of its directives: the bindings first, and the dispatch last.
    pub fn places(&self) -> impl Iterator<Item = &Span> {
        (self.bindings.iter().map(|line| &line.span))
            .chain(self.params.iter().map(|tuple| &tuple.span))
            .chain(self.host.iter().map(|item| &item.span))
            .chain(self.definitions.iter().map(|item| &item.span))
            .chain(self.requires.iter().map(|item| &item.span))
            .chain(self.assumes.iter().map(|item| &item.condition.span))
            .chain(self.dispatch.iter().map(|dispatch| &dispatch.statement))
    }

    /// Puts the directive `line` into the header of `shader`. A dispatch replaces the one before.
    pub fn with_line(&self, shader: &Arc<SourceFile>, line: &str) -> Fix {
        if let Some((old, new)) = self.dispatch.as_ref().zip(line.strip_prefix("Dispatch: ")) {
            return Fix { title: format!("Write `{line}`"), ..Fix::replace(&old.statement, new) };
        }
        // An included file may serve other shaders too.
        match self.places().filter(|place| place.file().path() == shader.path()).last() {
            Some(place) => Fix::add_line(place, line),
            None => Fix::add_comment(&shader.span(0..0), line),
        }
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
    (description::read(cursor, true), tuple::read(cursor, true, false).and_then(Result::ok))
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
