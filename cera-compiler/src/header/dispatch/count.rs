//! The phrases of a dispatch that count workgroups or threads.

use cera_contract::{Expr, Op};

use super::{GROUPS, Grid, Reader, Size, THREADS, is_constant};
use crate::Diagnostic;
use crate::header::cursor::{Cursor, is_any, nesting};
use crate::header::remark::{is_compound, is_operator};
use crate::header::symbols::Stated;

/// Words that stand before "workgroups" and are no count.
#[rustfmt::skip]
const NOT_COUNTS: &[&str] = &[
    "one", "single", "many", "enough", "some", "the", "few", "of", "no", "these", "those",
    "sufficient", "independent", "parallel",
];
/// Words that would tie more to a count if they followed it: `n workgroups for a row`.
const TIES: &[&str] =
    &["for", "in", "on", "along", "across", "over", "at", "of", "a", "an", "to a"];

impl<'a> Reader<'a> {
    /// Reads a count. `opens` says that a clause starts here, and `is_first` that the dispatch does.
    pub(super) fn count(&mut self, cursor: &mut Cursor<'a>, opens: bool, is_first: bool) -> bool {
        let start = *cursor;
        let is_call = cursor.attempt(call).is_some();
        let opens = opens || is_call;
        // Within a clause, `(n)` could be the argument of the word before it.
        let is_argument = !opens && cursor.touches();
        let is_product = opens || cursor.sees(&["ceil", "⌈"]) || !self.axes.is_empty();
        let found = cursor.attempt(|it| self.named_axis(it)).is_some()
            || (!is_argument && cursor.attempt(|it| self.tuple(it, opens, is_first)).is_some())
            || (is_product && cursor.attempt(|it| self.product(it, is_first || is_call)).is_some());
        if !found {
            *cursor = start;
        } else if cursor.sees(TIES) {
            self.remarks.refuse(cursor.token());
        }
        found
    }

    /// Reads `y = rows`.
    fn named_axis(&mut self, cursor: &mut Cursor<'a>) -> Option<()> {
        let axis = axis(cursor).filter(|_| cursor.eat_any(&["=", ":"]))?;
        let (start, mut line) = (*cursor, cursor.line());
        // After a whole grid, `x = columns` only says what the axis stands for.
        if matches!(&self.groups[..], [Stated { value: Grid::Axes(axes), .. }] if axis < axes.len())
        {
            line.name()?;
            while line.name().is_some() {}
        } else {
            let value = line.expr().ok().filter(|count| !count.is_condition())?;
            self.axes.push((axis, Stated { value, span: line.span_since(start) }));
            if !line.eat_any(GROUPS) && !line.ends_clause() && !line.sees(&["and", "x", "y", "z"]) {
                self.remarks.refuse(line.span());
            }
        }
        cursor.advance(line.since(start).len());
        self.size_after(cursor);
        cursor.eat_any(&[", and", "and"]);
        Some(())
    }

    /// Reads `(x, y, z) workgroups`, or "single workgroup".
    fn tuple(&mut self, cursor: &mut Cursor<'a>, opens: bool, is_first: bool) -> Option<()> {
        let start = *cursor;
        let is_single = opens && cursor.eat_any(&["a single", "single", "exactly one", "one"]);
        // With no brackets, only three counts are plainly axes.
        let bare = |it: &mut Cursor<'_>| {
            list(it).filter(|axes| is_first && axes.len() == 3 && !it.sees(&[","]))
        };
        let axes = match is_single {
            true => vec![Expr::Int(1)],
            false => cursor
                .attempt(tuple)
                .or_else(|| cursor.attempt(bare).filter(|_| cursor.ends_clause()))?,
        };
        let span = cursor.span_since(start);
        if is_single {
            cursor.eat("-");
            cursor.eat_any(GROUPS).then_some(())?;
        } else if !cursor.eat_any(GROUPS) && cursor.eat_any(THREADS) {
            return self.threads(cursor, Stated { value: Grid::Threads(axes), span });
        } else if !opens && cursor.since(start).len() == span.range().len() {
            return None;
        }
        cursor.eat_any(&["in total", "total", "in all"]);
        self.groups.push(Stated { value: Grid::Axes(axes), span });
        self.size_after(cursor);
        Some(())
    }

    /// Reads `n workgroups`, `a × b threads`, `r in y`, or a formula with no noun.
    fn product(&mut self, cursor: &mut Cursor<'a>, is_first: bool) -> Option<()> {
        let (start, word) = (*cursor, cursor.peek_word());
        let mut ahead = start;
        ahead.skip();
        if is_any(word, NOT_COUNTS) || (is_operator(word) && !ahead.sees(&["("])) {
            return None;
        }
        // After the count, "idle threads" and "out-of-range threads" are words.
        let is_word = word.len() > 2
            && word.chars().all(char::is_lowercase)
            && (ahead.sees(THREADS) || is_compound(start));
        if (is_word && !self.groups.is_empty()) || (start.sees(&["-"]) && !is_first) {
            return None;
        }
        let factors = match times(cursor) {
            Ok(factors) => factors,
            Err(fault) => {
                if is_formula(start) {
                    self.fault.get_or_insert(fault);
                }
                return None;
            }
        };
        let span = cursor.span_since(start);
        let has_ceil = matches!(factors[0], Expr::Binary(Op::CeilDiv, ..));
        let has_noun = cursor.eat_any(GROUPS);
        if has_noun {
            self.size_after(cursor);
        }
        if let Some(axis) = axis_after(cursor) {
            self.axes.push((axis, Stated { value: Expr::product(factors), span }));
            cursor.eat_any(&[", and", "and", "by", "×"]);
            return Some(());
        }
        let grid = if has_noun {
            cursor.eat_any(&["in total", "total", "in all"]);
            Grid::Times(factors)
        } else if cursor.eat_any(THREADS) {
            let ends_in_size = has_ceil || factors.last().and_then(Expr::constant).is_some();
            if factors.len() == 1 || !ends_in_size || is_constant(&factors) {
                return self.threads(cursor, Stated { value: Grid::ThreadsTimes(factors), span });
            }
            self.per_group(cursor);
            Grid::Bare(factors)
        } else {
            (stands_alone(&factors, span.text(), *cursor) && (has_ceil || is_first))
                .then_some(())?;
            let mut next = *cursor;
            if next.eat(",")
                && next.expr().is_ok_and(|it| !matches!(it, Expr::Binary(Op::Sub, ..)))
                && next.ends_clause()
            {
                self.fault
                    .get_or_insert(start.error("the axes of a dispatch stand in parentheses"));
                self.remarks.refuse(next.span_since(start));
            } else if cursor.sees(&[","]) && start.after("(") {
                self.remarks.refuse(cursor.span());
            }
            self.size_after(cursor);
            Grid::Bare(factors)
        };
        let value = match grid {
            Grid::Times(axes) | Grid::Bare(axes) if axes.get(2..) == Some(&[Expr::Int(1)]) => {
                Grid::Axes(axes)
            }
            other => other,
        };
        self.groups.push(Stated { value, span });
        Some(())
    }

    /// Notes a number of threads: a workgroup's, or else maybe the whole dispatch's.
    fn threads(&mut self, cursor: &mut Cursor<'a>, threads: Stated<Grid>) -> Option<()> {
        if self.per_group(cursor) {
            let extents = threads.value.counts().to_vec();
            self.sizes.push(Size { extents, could_count: false, span: threads.span });
            return Some(());
        }
        self.threads.push((threads, cursor.eat_any(&["in total", "total", "in all"])));
        if cursor.attempt(|it| (it.eat("in") && it.eat_any(GROUPS)).then_some(())).is_some() {
            self.size_after(cursor);
        }
        Some(())
    }

    /// Reads "each" or "per workgroup".
    pub(super) fn per_group(&self, cursor: &mut Cursor<'_>) -> bool {
        let per = |it: &mut Cursor<'_>| {
            (it.eat_any(&["per", "/", "a", "in each"]) && it.eat_any(GROUPS)).then_some(())
        };
        cursor.attempt(per).is_some() || cursor.eat_any(&["each", "apiece"])
    }
}

/// Whether a formula with no noun is a count: nothing follows that could be one, and it is no word.
fn stands_alone(factors: &[Expr], text: &str, next: Cursor<'_>) -> bool {
    match factors {
        [Expr::Symbol(_) | Expr::Int(_)] => next.is_done() || next.sees(&["."]),
        [Expr::Binary(Op::Sub, ..)] if !text.contains(' ') => false,
        _ if text.ends_with("workgroups") || text.ends_with("threads") => false,
        _ => next.ends_clause() || next.at_line_start() || next.sees(&["folded", "of", "where"]),
    }
}

/// Passes what only names the counts that follow: `dispatch_workgroups`, `(x, y, z) =`.
fn call(cursor: &mut Cursor<'_>) -> Option<()> {
    let calls =
        ["dispatch_workgroups", "dispatchWorkgroups", "dispatchThreadgroups", "vkCmdDispatch"];
    let is_label = cursor.eat_any(&["( x , y , z ) =", "( x , y ) ="]);
    (is_label || (cursor.eat_any(&calls) && cursor.sees(&["("]))).then_some(())
}

fn axis(cursor: &mut Cursor<'_>) -> Option<usize> {
    let axis = ["x", "y", "z"].into_iter().position(|name| cursor.eat(name))?;
    cursor.eat_any(&["- axis", "axis", "dimension", "dim", "direction"]);
    Some(axis)
}

/// Reads `in y` or `(y)`.
pub(super) fn axis_after(cursor: &mut Cursor<'_>) -> Option<usize> {
    cursor.attempt(|cursor| {
        if cursor.eat("(") {
            return axis(cursor).filter(|_| cursor.eat(")"));
        }
        cursor.eat_any(&["in", "along", "on"]).then_some(())?;
        cursor.eat("the");
        axis(cursor).filter(|_| !cursor.sees(&["and x", "and y", "and z", "/"]))
    })
}

/// Whether text opens with arithmetic rather than with words.
fn is_formula(mut cursor: Cursor<'_>) -> bool {
    cursor.eat("(");
    let is_number = cursor.rest().starts_with(|c: char| c.is_ascii_digit());
    cursor.skip();
    is_number
        || cursor.sees(&["*", "/", "+", "·", "×", "<<", ">>"])
        || (cursor.touches() && cursor.sees(&["("]))
}

/// Reads `(x, y)` or `(x, y, z)`.
pub(super) fn tuple(cursor: &mut Cursor<'_>) -> Option<Vec<Expr>> {
    let mut inside = cursor.group()?;
    list(&mut inside).filter(|axes| inside.is_done() && (2..=3).contains(&axes.len()))
}

fn list(cursor: &mut Cursor<'_>) -> Option<Vec<Expr>> {
    let mut axes = vec![cursor.expr().ok()?];
    while cursor.eat(",") {
        axes.push(cursor.expr().ok()?);
    }
    (!axes.iter().any(Expr::is_condition)).then_some(axes)
}

/// Reads an expression, split at each `×` or `x` that could stand between two axes.
pub(super) fn times(cursor: &mut Cursor<'_>) -> Result<Vec<Expr>, Diagnostic> {
    let start = *cursor;
    let whole = cursor.expr()?;
    if whole.is_condition() {
        return Err(start.error("expected a count, found a condition"));
    }
    let text = cursor.since(start);
    let (mut depth, mut from, mut factors) = (0, 0, Vec::new());
    for (at, c) in text.char_indices() {
        depth += nesting(c);
        let (before, after) = (&text[from..at], &text[at + c.len_utf8()..]);
        let last = before.rsplit(|c: char| !c.is_alphanumeric() && c != '_').next();
        let is_letter = matches!(c, 'x' | 'X')
            && (before.ends_with([' ', ')']) && after.starts_with([' ', '('])
                || last.is_some_and(|word| word.parse::<u32>().is_ok_and(|number| number > 0)));
        if depth == 0
            && (c == '×' || is_letter)
            && let Ok(factor) = before.parse::<Expr>()
        {
            factors.push((factor, before));
            from = at + c.len_utf8();
        }
    }
    factors.extend(text[from..].parse::<Expr>().ok().map(|last| (last, &text[from..])));
    // `w/8 × h/8` has two factors, but `n × k / 64` and `n + 1 × k` have one.
    let divides = |factor: &Expr| matches!(factor, Expr::Binary(Op::Div | Op::CeilDiv, ..));
    let is_factor = |(factor, text): &(Expr, &str)| {
        let mut depth = 0;
        text.chars().all(|c| {
            depth += nesting(c);
            depth > 0
                || !("+-−%<>".contains(c)
                    || (c == '/' && !(divides(factor) && divides(&factors[0].0))))
        })
    };
    let is_split = factors.len() > 1 && factors.iter().all(is_factor);
    Ok(if is_split { factors.into_iter().map(|(factor, _)| factor).collect() } else { vec![whole] })
}
