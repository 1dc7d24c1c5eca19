//! The dispatch: `Dispatch: ceil(n / 256) workgroups of 256`.

use cera_contract::{Expr, Op};

use super::cursor::{Cursor, is_any, mentions, nesting};
use crate::Diagnostic;
use crate::source::Span;

const FORM: &str = "a dispatch reads `Dispatch: ceil(n / 256) workgroups of 256` or `Dispatch: (cols, rows, 1)`; \
                    `Dispatch: by the caller` makes the count a field";
const GROUPS: [&str; 15] = [
    "workgroups",
    "workgroup",
    "work groups",
    "work - groups",
    "work group",
    "threadgroups",
    "threadgroup",
    "thread groups",
    "thread - groups",
    "groups",
    "group",
    "WGs",
    "WG",
    "thread blocks",
    "blocks",
];
const THREADS: [&str; 4] = ["threads", "thread", "invocations", "lanes"];
const TIMES: [&str; 2] = ["×", "x"];
/// Words that stand before "workgroups" and are no count.
const NOT_COUNTS: [&str; 14] = [
    "one", "single", "many", "enough", "some", "several", "multiple", "the", "all", "more", "few",
    "per", "each", "of",
];

/// What the header says of the dispatch.
#[derive(Clone, Debug)]
pub(crate) struct Dispatch {
    pub grid: Grid,
    /// The workgroup size: one total, or one extent for each axis.
    pub size: Option<(Vec<Expr>, Span)>,
    /// Whether it says "one thread per element".
    pub one_thread_each: bool,
    /// Whether the shader spreads the count over x and y itself.
    pub folded: bool,
    pub span: Span,
}

/// How the workgroup count is spelled.
#[derive(Clone, Debug)]
pub(crate) enum Grid {
    /// The caller gives it.
    Caller,
    /// One count for each axis.
    Axes(Vec<Expr>),
    /// `a × b workgroups`: a product, or two axes. The ids that the code reads tell which.
    Times(Vec<Expr>),
    /// As `Times` with no noun, so that the last factor may also be the workgroup size.
    Bare(Vec<Expr>),
    /// `n threads`, for each axis.
    Threads(Vec<Expr>),
}

/// Reads what follows `Dispatch:`.
pub(super) fn read(start: Cursor<'_>) -> Result<Dispatch, Diagnostic> {
    let sentence = start.take(sentence_length(start.rest()));
    if sentence.sees(&["by the caller", "indirect"]) {
        return Ok(Dispatch {
            grid: Grid::Caller,
            size: None,
            one_thread_each: false,
            folded: false,
            span: sentence.span(),
        });
    }
    let mut cursor = sentence;
    let mut one_thread_each = false;
    let mut threads = None;
    let mut first_error = None;
    let mut clause_start = true;
    while !cursor.is_done() {
        if let Some(each) = per_phrase(&mut cursor) {
            one_thread_each |= each;
            continue;
        }
        cursor.eat_any(&["dispatch_workgroups", "dispatchWorkgroups", "dispatchThreadgroups"]);
        let at = cursor;
        if clause_start || cursor.sees(&["(", "ceil"]) {
            match grid(&mut cursor, clause_start) {
                Ok(Some(grid @ Grid::Threads(_))) => {
                    threads = threads.or(Some((grid, at, cursor)));
                }
                Ok(Some(grid)) => return finish(grid, sentence, at, cursor, one_thread_each),
                Ok(None) => {}
                // Reading on inside a formula that has a fault would find only a part of it.
                Err(error) if at.sees(&["ceil"]) || is_formula(at) => return Err(error.help(FORM)),
                Err(error) => first_error = first_error.or(Some(error)),
            }
            if cursor.position() > at.position() {
                clause_start = false;
                continue;
            }
        }
        clause_start = cursor.ends_clause()
            || cursor.sees(&["grid", "with", "as", "so", "=", "→", ">", "-", "is"]);
        if !cursor.eat_any(&["2 - D", "1 - D", "3 - D"]) {
            cursor.skip();
        }
    }
    match threads {
        Some((grid, at, after)) => finish(grid, sentence, at, after, one_thread_each),
        None => Err(first_error
            .unwrap_or_else(|| start.error("expected the number of workgroups"))
            .help(FORM)),
    }
}

/// Whether a parenthesis opens with arithmetic rather than with words.
fn is_formula(mut cursor: Cursor<'_>) -> bool {
    cursor.eat("(");
    cursor.skip();
    cursor.sees(&[",", "*", "/", "+", "·", "×"]) || (cursor.touches() && cursor.sees(&["("]))
}

/// Passes "one thread per (row, column)". It says whether each thread has exactly one element.
fn per_phrase(cursor: &mut Cursor<'_>) -> Option<bool> {
    cursor.attempt(|cursor| {
        cursor.eat_any(&["one", "1", "a"]).then_some(())?;
        let is_thread = cursor.eat_any(&THREADS) || cursor.eat("invocation");
        (is_thread || cursor.eat_any(&GROUPS)).then_some(())?;
        cursor.eat_any(&["per", "for each"]).then_some(())?;
        let start = *cursor;
        cursor.group();
        while !cursor.ends_clause() && !cursor.sees(&["ceil", "→", "->", "=>"]) {
            cursor.skip();
        }
        let what = cursor.since(start);
        let several = what.contains(|c: char| c.is_ascii_digit())
            || mentions(what, &["pair", "two", "four", "tile", "block", "chunk"]);
        Some(is_thread && !several)
    })
}

/// Reads a count with its noun. Where there is none, it passes the expression that is there.
fn grid(cursor: &mut Cursor<'_>, clause_start: bool) -> Result<Option<Grid>, Diagnostic> {
    if cursor
        .attempt(|cursor| single(cursor, &["a single", "single", "exactly one", "one"]))
        .is_some()
    {
        return Ok(Some(Grid::Axes(vec![Expr::Int(1)])));
    }
    if let Some(axes) = cursor.attempt(tuple) {
        let is_threads = cursor.eat_any(&THREADS);
        let is_grid = is_threads || cursor.eat_any(&GROUPS) || clause_start;
        return Ok(is_grid.then_some(if is_threads {
            Grid::Threads(axes)
        } else {
            Grid::Axes(axes)
        }));
    }
    if cursor.sees(&["2 - D", "1 - D", "3 - D", "2D", "1D", "3D"])
        || is_any(cursor.peek_word(), &NOT_COUNTS)
    {
        return Ok(None);
    }
    let mut ahead = *cursor;
    let factors = match times(&mut ahead) {
        Ok(factors) => factors,
        Err(_) if cursor.sees(&["("]) && !has_top_comma(*cursor) => return Ok(None),
        Err(_) if cursor.ends_clause() && !cursor.sees(&["("]) => return Ok(None),
        Err(error) => return Err(error),
    };
    let is_plain = matches!(factors[..], [Expr::Symbol(_) | Expr::Int(_)]);
    let has_ceil = matches!(factors[0], Expr::Binary(Op::CeilDiv, ..));
    let grid = if ahead.eat_any(&GROUPS) {
        (!ahead.sees(&["per"])).then_some(Grid::Times(factors))
    } else if ahead.eat_any(&THREADS) {
        match factors.last().and_then(Expr::constant) {
            _ if ahead.sees(&["per", "each"]) => None,
            _ if factors.len() > 1 && has_ceil => Some(Grid::Bare(factors)),
            Some(_) if factors.len() > 1 => Some(Grid::Bare(factors)),
            Some(_) => None,
            None => Some(Grid::Threads(vec![Expr::product(factors)])),
        }
    } else if ahead.is_done() && !cursor.sees(&["("]) && is_plain && cursor.at_colon() {
        Some(Grid::Bare(factors))
    } else {
        let is_whole = ahead.is_done()
            || ahead.sees(&[",", ";", "(", ")", "—", "folded"])
            || (has_ceil && ahead.sees(&["of"]));
        let is_words = !has_ceil
            && (is_plain || matches!(factors[0], Expr::Binary(Op::Sub, ..)) || !cursor.at_colon());
        (is_whole && !is_words).then_some(Grid::Bare(factors))
    };
    if grid.is_some() || !is_plain {
        *cursor = ahead;
    }
    Ok(grid)
}

fn has_top_comma(mut cursor: Cursor<'_>) -> bool {
    cursor.group().is_none_or(|inside| {
        let mut depth = 0;
        inside.rest().chars().any(|c| {
            depth += nesting(c);
            depth == 0 && c == ','
        }) && is_formula_list(inside)
    })
}

fn is_formula_list(mut inside: Cursor<'_>) -> bool {
    inside.sees(&["ceil"]) || inside.expr().is_err() || inside.sees(&[","])
}

/// Reads "single workgroup", unless it is one for each of something.
fn single(cursor: &mut Cursor<'_>, words: &[&str]) -> Option<()> {
    cursor.eat_any(words).then_some(())?;
    cursor.eat("-");
    let clause = cursor.rest().split([',', ';']).next().unwrap_or_default();
    (cursor.eat_any(&GROUPS) && !mentions(clause, &["per", "each", "every"])).then_some(())
}

/// Reads `(x, y)` or `(x, y, z)`.
fn tuple(cursor: &mut Cursor<'_>) -> Option<Vec<Expr>> {
    let mut inside = cursor.group()?;
    let mut axes = vec![inside.expr().ok()?];
    while inside.eat(",") {
        axes.push(inside.expr().ok()?);
    }
    (inside.is_done() && (2..=3).contains(&axes.len())).then_some(axes)
}

/// Reads an expression, split at each `×` or `x` outside parentheses.
fn times(cursor: &mut Cursor<'_>) -> Result<Vec<Expr>, Diagnostic> {
    let start = *cursor;
    let mut whole = cursor.expr()?;
    if whole.is_condition() {
        return Err(start.error("expected a count, found a condition"));
    }
    let mut depth = 0;
    let outside: String = cursor
        .since(start)
        .chars()
        .filter(|&c| {
            depth += nesting(c);
            depth == 0
        })
        .collect();
    let mut factors = Vec::new();
    if !outside.contains(['*', '·']) {
        while let Expr::Binary(Op::Mul, left, right) = whole {
            factors.push(*right);
            whole = *left;
        }
    }
    factors.push(whole);
    factors.reverse();
    Ok(factors)
}

/// Puts in the value of a symbol that the sentence goes on to define: `where tiles = ceil(n / 64)`.
fn define(grid: &mut Grid, cursor: &mut Cursor<'_>) -> Option<()> {
    cursor.eat_any(&["where", "with"]).then_some(())?;
    let symbol = Expr::symbol(cursor.name()?);
    let value = cursor.eat("=").then(|| cursor.expr().ok())?.filter(|_| cursor.ends_clause())?;
    if let Grid::Axes(axes) | Grid::Times(axes) | Grid::Bare(axes) | Grid::Threads(axes) = grid {
        // Each use is a copy, and several definitions could multiply them without end.
        let is_once = |axis: &&mut Expr| {
            axis.leaves().filter(|leaf| **leaf == symbol).count() == 1 && axis.leaves().count() < 64
        };
        for axis in axes.iter_mut().filter(is_once) {
            *axis = axis.substitute(&|leaf| (*leaf == symbol).then(|| value.clone()));
        }
    }
    Some(())
}

fn finish<'a>(
    mut grid: Grid,
    sentence: Cursor<'a>,
    at: Cursor<'a>,
    mut cursor: Cursor<'a>,
    mut one_thread_each: bool,
) -> Result<Dispatch, Diagnostic> {
    let span = cursor.span_since(at);
    if matches!(grid, Grid::Bare(_))
        && cursor
            .attempt(|cursor| {
                (cursor.eat(",") && cursor.expr().is_ok() && cursor.ends_clause() && at.at_colon())
                    .then_some(())
            })
            .is_some()
        && cursor.since(at).rsplit(',').next().is_some_and(|last| !last.contains('-'))
    {
        return Err(at.error("the axes of a dispatch stand in parentheses").help(FORM));
    }
    let size = size(&mut cursor);
    while !cursor.is_done() {
        match per_phrase(&mut cursor) {
            Some(each) => one_thread_each |= each,
            None if cursor.attempt(|cursor| define(&mut grid, cursor)).is_some() => {}
            None => cursor.skip(),
        }
    }
    let text = sentence.rest().to_ascii_lowercase();
    let is_spread =
        mentions(&text, &["recovered", "flattened", "linearized", "linearised", "split", "spread"]);
    let folded = (mentions(&text, &["folded", "folds"]) && !mentions(&text, &["not", "never"]))
        || (is_spread && ["2-d", "2d", "x/y"].iter().any(|grid| text.contains(grid)));
    Ok(Dispatch { grid, size, one_thread_each, folded, span })
}

/// Reads `of 256`, `× 256`, `of (8, 8)` or `, 256 threads`.
fn size(cursor: &mut Cursor<'_>) -> Option<(Vec<Expr>, Span)> {
    cursor.attempt(|cursor| {
        let announced = cursor.eat("of") || cursor.eat_any(&TIMES) || cursor.eat("*");
        if !announced {
            cursor.eat_any(&[",", "(", "with", "@"]);
        }
        let announced = cursor.eat_any(&["size", "workgroup size", "workgroup_size"]) || announced;
        cursor.eat("=");
        let start = *cursor;
        // A dash after the size starts prose, not a subtraction.
        *cursor = cursor.take(cursor.rest().find(" - ").unwrap_or(cursor.rest().len()));
        let size = cursor.attempt(tuple).or_else(|| times(cursor).ok())?;
        let span = cursor.span_since(start);
        let is_word = matches!(&size[..], [Expr::Symbol(name)] if !name.contains(|c: char| c.is_uppercase() || c == '_'));
        let counts_threads = cursor.eat_any(&THREADS) || cursor.sees(&["-"]);
        let is_size = counts_threads || (announced && !is_word && (cursor.ends_clause() || cursor.at_line_start() || cursor.sees(&["each"])));
        (is_size && size.len() <= 3).then_some((size, span))
    })
}

/// Reads a dispatch that a sentence of prose states beyond doubt, without the keyword.
pub(super) fn in_prose(start: Cursor<'_>) -> Option<Dispatch> {
    let sentence = start.take(sentence_length(start.rest()));
    let mut cursor = sentence;
    let announced = cursor.eat_any(&["dispatched", "dispatch", "launched", "launch"]);
    cursor.eat_any(&["with", "as"]);
    let at = cursor;
    let words: &[&str] =
        if announced { &["a single", "single", "one", "1"] } else { &["a single", "single"] };
    if cursor.attempt(|cursor| single(cursor, words)).is_some() {
        let stands_alone = cursor.ends_clause() || cursor.sees(&["of"]);
        let found = finish(Grid::Axes(vec![Expr::Int(1)]), sentence, at, cursor, false).ok();
        return found.filter(|_| {
            stands_alone && !mentions(sentence.rest(), &["per", "if", "when", "would"])
        });
    }
    if announced
        && cursor.sees(&["ceil"])
        && let Ok(count) = cursor.expr()
        && cursor.eat_any(&GROUPS)
        && !cursor.sees(&["per"])
    {
        return finish(Grid::Axes(vec![count]), sentence, at, cursor, false).ok();
    }
    // Among other words, only a whole grid such as `(n, 1, 1)` is plainly one.
    while announced
        && !cursor.is_done()
        && !mentions(sentence.rest(), &["if", "would", "not", "was"])
    {
        let at = cursor;
        if let Some(axes) = cursor.attempt(tuple).filter(|axes| axes.get(2) == Some(&Expr::Int(1)))
        {
            cursor.eat_any(&GROUPS);
            return finish(Grid::Axes(axes), sentence, at, cursor, false).ok();
        }
        cursor.skip();
    }
    None
}

/// The length of the first sentence of `text`, without its full stop.
pub(super) fn sentence_length(text: &str) -> usize {
    let ends = |&(at, _): &(usize, &str)| {
        text[at + 1..].chars().next().is_none_or(char::is_whitespace)
            && !text[..at].ends_with("i.e")
            && !text[..at].ends_with("e.g")
    };
    text.match_indices('.').find(ends).map_or(text.len(), |(at, _)| at)
}

/// Whether `next` goes on with the dispatch on the line `text`, rather than starting new prose.
pub(super) fn continues(text: &str, next: Cursor<'_>) -> bool {
    let is_bullet = next.rest().starts_with("- ") || next.rest().starts_with("* ");
    let last = text.rsplit(char::is_whitespace).next().unwrap_or_default();
    !is_bullet
        && (!next.rest().starts_with(char::is_uppercase)
            || next.sees(&GROUPS)
            || next.sees(&["ceil"])
            || is_any(last, &["of", "x", "per"]))
}
