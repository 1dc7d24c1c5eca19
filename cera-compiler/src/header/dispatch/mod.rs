//! The dispatch: `Dispatch: ceil(n / 256) workgroups of 256`.
//!
//! It is a run of phrases in any order, which `count` and `phrase` read. A token that none of them
//! takes is a [remark](super::remark). Together they must give one count.
//!
//! ```text
//! count  = (tuple | expr {"×" expr}) [groups | threads] [("of" | "×") size] | "single" groups
//! axis   = ("x" | "y" | "z") "=" expr | expr [groups] "in" ("x" | "y" | "z")
//! size   = expr threads ["each"] | "workgroup size" expr
//! share  = "one" [noun] "per" words | expr words "per" noun | "each" [noun] verb words
//! other  = "folded to 2-D" | "rounded up" | "where" name "=" expr
//! ```
//!
//! Once there is a count, a new sentence is prose unless it [goes on](goes_on) with the dispatch.

mod count;
mod phrase;
mod sentence;

use std::fmt;

use cera_contract::{Expr, Op};
pub(super) use phrase::size_line;
pub(super) use sentence::{continues, in_prose, sentence_length};
use sentence::{goes_on, names_axis};

use super::cursor::{Cursor, mentions, nesting};
use super::remark::{Doubt, Remarks, Subject};
use super::symbols::Stated;
use crate::Diagnostic;
use crate::source::Span;

const FORM: &str = "a dispatch reads `Dispatch: ceil(n / 256) workgroups of 256` or `Dispatch: (cols, rows, 1)`; \
                    `Dispatch: by the caller` makes the count a field";
#[rustfmt::skip]
const GROUPS: &[&str] = &[
    "workgroups", "workgroup", "work groups", "work - groups", "work group", "work - group",
    "threadgroups", "threadgroup", "thread groups", "thread - groups", "thread group", "groups",
    "group", "WGs", "WG", "thread blocks", "blocks",
];
const THREADS: &[&str] =
    &["threads", "thread", "invocations", "invocation", "lanes", "work items", "work - items"];
/// Words after which a count may stand.
#[rustfmt::skip]
const LEADS: &[&str] = &[
    "grid of", "total of", "grid", "with", "as", "so", "is", "use", "launch", "dispatch", "exactly",
    "just", "always", "→", "->", "=>", "-", "=",
];
/// The most leaves that an axis may have once its definitions are put in.
const MAX_LEAVES: usize = 256;

/// What the header says of the dispatch.
#[derive(Clone, Debug)]
pub(crate) struct Dispatch {
    pub grid: Grid,
    /// Each statement of the workgroup size.
    pub sizes: Vec<Size>,
    /// Whether it says "one thread per element".
    pub one_thread_each: bool,
    /// Whether the shader spreads the count over x and y itself.
    pub folded: bool,
    pub span: Span,
    /// All that follows the keyword, up to any prose.
    pub statement: Span,
    pub(super) doubts: Vec<Doubt>,
    /// Whether sentences of prose follow it.
    pub(super) has_prose: bool,
}

/// A workgroup size as the header gives it.
#[derive(Clone, Debug)]
pub(crate) struct Size {
    /// One total, or one extent for each axis.
    pub extents: Vec<Expr>,
    /// Whether the words could also give a count, as `× r` could. Then only a constant is a size.
    pub could_count: bool,
    pub span: Span,
}

/// How the workgroup count is spelled.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Grid {
    /// The caller gives it.
    Caller,
    /// One count for each axis.
    Axes(Vec<Expr>),
    /// `a × b workgroups`: a product, or two axes. The ids that the code reads tell which.
    Times(Vec<Expr>),
    /// As `Times` with no noun, so that the last factor may also be the workgroup size.
    Bare(Vec<Expr>),
    /// `(w, h) threads`, for each axis.
    Threads(Vec<Expr>),
    /// As `Times`, in threads.
    ThreadsTimes(Vec<Expr>),
}

impl Grid {
    pub fn counts(&self) -> &[Expr] {
        match self {
            Grid::Caller => &[],
            Grid::Axes(counts)
            | Grid::Times(counts)
            | Grid::Bare(counts)
            | Grid::Threads(counts)
            | Grid::ThreadsTimes(counts) => counts,
        }
    }

    fn counts_mut(&mut self) -> &mut [Expr] {
        match self {
            Grid::Caller => &mut [],
            Grid::Axes(counts)
            | Grid::Times(counts)
            | Grid::Bare(counts)
            | Grid::Threads(counts)
            | Grid::ThreadsTimes(counts) => counts,
        }
    }

    /// Whether `other` only says the same again.
    pub(super) fn is_same(&self, other: &Grid) -> bool {
        let trimmed = |grid: &Grid| {
            let counts = grid.counts();
            let kept = counts.iter().rposition(|count| *count != Expr::Int(1)).unwrap_or(0);
            let in_threads = matches!(grid, Grid::Threads(_) | Grid::ThreadsTimes(_));
            (in_threads, counts.iter().take(kept + 1).cloned().collect::<Vec<_>>())
        };
        trimmed(self) == trimmed(other)
    }
}

impl fmt::Display for Grid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let counts: Vec<_> = self.counts().iter().map(Expr::to_string).collect();
        match self {
            Grid::Caller => f.write_str("by the caller"),
            Grid::Axes(_) if counts.len() > 1 => write!(f, "({}) workgroups", counts.join(", ")),
            Grid::Axes(_) | Grid::Times(_) => write!(f, "{} workgroups", counts.join(" × ")),
            Grid::Bare(_) if counts.len() > 1 => f.write_str(&counts.join(" × ")),
            Grid::Bare(_) => write!(f, "{} workgroups", counts.concat()),
            Grid::Threads(_) => write!(f, "({}) threads", counts.join(", ")),
            Grid::ThreadsTimes(_) => write!(f, "{} threads", counts.join(" × ")),
        }
    }
}

/// Why text gives no dispatch.
pub(super) struct Unread {
    pub error: Diagnostic,
    /// Whether it has a count, and so is meant as a dispatch.
    pub has_count: bool,
}

/// What the phrases have said so far.
struct Reader<'a> {
    /// The counts of workgroups. Those after the first must repeat it.
    groups: Vec<Stated<Grid>>,
    /// The counts of threads, each with whether it says "in all".
    threads: Vec<(Stated<Grid>, bool)>,
    /// The counts that name their axis.
    axes: Vec<(usize, Stated<Expr>)>,
    sizes: Vec<Size>,
    definitions: Vec<Stated<(String, Expr)>>,
    rounded_up: Option<Span>,
    one_thread_each: bool,
    is_2d: bool,
    folded: bool,
    has_prose: bool,
    /// The bytes before the first sentence of prose.
    length: usize,
    remarks: Remarks<'a>,
    /// Why the first formula that has a fault could not be read.
    fault: Option<Diagnostic>,
}

/// Reads what follows `Dispatch:`.
pub(super) fn read(start: Cursor<'_>) -> Result<Dispatch, Unread> {
    let mut reader = Reader {
        groups: Vec::new(),
        threads: Vec::new(),
        axes: Vec::new(),
        sizes: Vec::new(),
        definitions: Vec::new(),
        rounded_up: None,
        one_thread_each: false,
        is_2d: false,
        folded: false,
        has_prose: false,
        length: start.rest().len(),
        remarks: Remarks::new(Subject::Count),
        fault: None,
    };
    let mut after = start;
    let is_indirect =
        after.eat("indirect") && !mentions(after.line().rest(), &["not", "no", "never"]);
    if is_indirect || start.sees(&["by the caller"]) {
        let span = start.take(sentence_length(start.rest())).span();
        reader.groups.push(Stated { value: Grid::Caller, span });
        reader.length = sentence_length(start.rest());
        reader.has_prose = sentence_length(start.rest()) + 1 < start.rest().len();
    } else {
        reader.phrases(start);
    }
    let has_count = reader.has_count();
    reader.finish(start).map_err(|error| Unread { error, has_count })
}

impl<'a> Reader<'a> {
    fn has_count(&self) -> bool {
        !self.groups.is_empty()
            || !self.axes.is_empty()
            || self
                .threads
                .iter()
                .any(|(grid, in_all)| *in_all || !is_constant(grid.value.counts()))
    }

    fn phrases(&mut self, start: Cursor<'a>) {
        let (mut cursor, mut opens) = (start, true);
        while !cursor.is_done() {
            let said = cursor.since(start);
            let is_new = starts_sentence(said, cursor);
            let is_prose = || {
                let has_one_axis =
                    matches!(&self.groups[..], [only] if only.value.counts().len() == 1);
                !(goes_on(cursor) || (has_one_axis && names_axis(cursor)))
            };
            if self.has_count()
                && (is_new || cursor.sees(&["so", "because", "since"]))
                && is_prose()
            {
                self.length = self.length.min(start.rest().len() - cursor.rest().len());
                cursor.advance((sentence_length(cursor.rest()) + 1).min(cursor.rest().len()));
                self.has_prose = true;
                continue;
            }
            if is_new || cursor.at_line_start() {
                // After a count, what looks like a bullet may be an operator.
                if !self.has_count() || cursor.sees(&["-", "•"]) {
                    cursor.bullet();
                }
                opens = true;
            }
            if self.phrase(&mut cursor) || self.count(&mut cursor, opens, said.is_empty()) {
                opens = false;
            } else if !self.has_count() && cursor.eat_any(LEADS) {
                opens = true;
            } else {
                opens = cursor.ends_clause() || cursor.sees(&["→", "->", "=>", "-"]);
                self.remarks.pass(&mut cursor);
            }
        }
        let sentence = start.take(sentence_length(start.rest()));
        if sentence.rest().chars().map(nesting).sum::<i32>() > 0 && !self.has_prose {
            self.fault.get_or_insert(start.error("a bracket of this dispatch is never closed"));
            self.remarks.refuse(sentence.span());
        }
    }

    /// Takes the one count of workgroups that the phrases give.
    fn grid(&mut self, start: Cursor<'_>) -> Result<Stated<Grid>, Diagnostic> {
        if let Some((_, first)) = self.axes.first() {
            let end = self.axes.last().map_or(0, |(_, last)| last.span.range().end);
            let span = first.span.file().span(first.span.range().start..end);
            let mut axes = [None, None, None];
            // In `n workgroups, r in y` the first count is that of x.
            if self.axes.iter().all(|(axis, _)| *axis != 0)
                && let [Stated { value: Grid::Times(counts), .. }] = &self.groups[..]
                && let [count] = &counts[..]
            {
                axes[0] = Some(count.clone());
                self.groups.clear();
            }
            for (axis, count) in &self.axes {
                if axes[*axis].replace(count.value.clone()).is_some() {
                    return Err(super::twice("an axis", count.span.clone(), first.span.clone()));
                }
            }
            let axes = axes.map(|count| count.unwrap_or(Expr::Int(1)));
            self.groups.push(Stated { value: Grid::Axes(axes.into()), span });
        }
        if self.groups.is_empty() {
            let is_count = |(grid, in_all): &(Stated<Grid>, bool)| {
                *in_all || !is_constant(grid.value.counts())
            };
            let at = self.threads.iter().position(is_count);
            let at =
                at.ok_or_else(|| start.error("expected the number of workgroups").help(FORM))?;
            return Ok(self.threads.remove(at).0);
        }
        let first = self.groups.remove(0);
        match self.groups.iter().find(|other| !other.value.is_same(&first.value)) {
            Some(other) => Err(Diagnostic::error("this dispatch gives two counts")
                .label(other.span.clone(), "")
                .label(first.span.clone(), "the first")
                .help(format!(
                    "write `Dispatch: {}`, or the axes as in `Dispatch: (x, y)`",
                    first.value
                ))),
            None => Ok(first),
        }
    }

    fn finish(mut self, start: Cursor<'_>) -> Result<Dispatch, Diagnostic> {
        if let Some(fault) =
            self.fault.take().filter(|_| self.remarks.is_loud() || !self.has_count())
        {
            return Err(fault.help(FORM));
        }
        let Stated { value: mut grid, span } = self.grid(start)?;
        // Beside the workgroups, threads are those that the count divides, or else the size.
        for (threads, in_all) in std::mem::take(&mut self.threads) {
            let divided = grid.counts().iter().filter_map(|count| match count {
                Expr::Binary(Op::CeilDiv, threads, _) => Some(&**threads),
                _ => None,
            });
            let extents = threads.value.counts().to_vec();
            if divided.clone().eq(&extents) || divided.eq([&Expr::product(extents.clone())]) {
                continue;
            }
            if in_all {
                self.remarks.refuse(threads.span.clone());
            }
            self.sizes.push(Size { extents, could_count: true, span: threads.span });
        }
        let mut own: Vec<String> = Vec::new();
        for definition in std::mem::take(&mut self.definitions) {
            own.push(definition.value.0.clone());
            if !self.define(&mut grid, &definition.value) {
                self.remarks.refuse(definition.span);
            }
        }
        if let Some(span) = self.rounded_up.take()
            && !round_up(&mut grid)
        {
            self.remarks.refuse(span);
        }
        let size = self.sizes.first().map_or(String::new(), |size| {
            let extents: Vec<_> = size.extents.iter().map(Expr::to_string).collect();
            format!(" of {}", extents.join(" × "))
        });
        let fold = if self.folded { ", folded to 2-D" } else { "" };
        let exprs = grid.counts().iter().chain(self.sizes.iter().flat_map(|size| &size.extents));
        let own: Vec<_> =
            exprs.flat_map(Expr::symbols).chain(own.iter().map(String::as_str)).collect();
        let doubts = self.remarks.judge(&own, &format!("Dispatch: {grid}{size}{fold}"))?;
        let stated = start.rest()[..self.length].trim_end().trim_end_matches(['.', ',']);
        let statement = start.take(stated.len()).span();
        let Reader { sizes, one_thread_each, folded, has_prose, .. } = self;
        Ok(Dispatch { grid, sizes, one_thread_each, folded, span, statement, doubts, has_prose })
    }

    /// Puts in the value of a symbol: `where tiles = ceil(n / 64)`. It says whether that was used.
    fn define(&mut self, grid: &mut Grid, (name, value): &(String, Expr)) -> bool {
        let (symbol, mut is_used) = (Expr::symbol(name), false);
        let sizes = self.sizes.iter_mut().flat_map(|size| &mut size.extents);
        for expr in grid.counts_mut().iter_mut().chain(sizes) {
            let uses = expr.leaves().filter(|leaf| **leaf == symbol).count();
            // Each use is a copy, and several definitions could multiply them without end.
            if uses > 0 && expr.leaves().count() + uses * value.leaves().count() > MAX_LEAVES {
                return false;
            }
            *expr = expr.substitute(&|leaf| (*leaf == symbol).then(|| value.clone()));
            is_used |= uses > 0;
        }
        is_used
    }
}

/// Whether a new sentence starts at `cursor`, after the text that has been `said`.
fn starts_sentence(said: &str, cursor: Cursor<'_>) -> bool {
    let is_open = said.chars().map(nesting).sum::<i32>() > 0 || said.ends_with([',', ':', '=']);
    // A new line starts one as a bullet, a capital or a legend (`id.x = …`) does.
    let mut next = cursor;
    let is_legend = next.expr().is_ok() && next.sees(&["=", ":", "→", "->"]);
    let is_start =
        is_legend || { cursor }.bullet() || cursor.rest().starts_with(char::is_uppercase);
    (said.ends_with('.') && !cursor.touches()) || (cursor.at_line_start() && !is_open && is_start)
}

fn is_constant(counts: &[Expr]) -> bool {
    counts.iter().all(|count| count.constant().is_some())
}

/// Applies "rounded up". In `(n + 63) / 64` it may only describe the formula, so that is not read.
fn round_up(grid: &mut Grid) -> bool {
    let mut is_used = false;
    for count in grid.counts_mut() {
        match count {
            Expr::Binary(Op::Div, sum, _)
                if matches!(**sum, Expr::Binary(Op::Add | Op::Sub, ..)) =>
            {
                return false;
            }
            Expr::Binary(op @ (Op::Div | Op::CeilDiv), ..) => (*op, is_used) = (Op::CeilDiv, true),
            Expr::Binary(..) => return false,
            _ => {}
        }
    }
    is_used
}
