//! Tells the sentences that state a dispatch from those that only speak of one.

use cera_contract::Expr;

use super::count::{axis_after, tuple};
use super::phrase::SIZE_NAMES;
use super::{Dispatch, GROUPS, Grid, THREADS, read};
use crate::header::cursor::{Cursor, is_any, mentions, nesting};

/// Words that make a sentence an opinion, a story or a supposition.
#[rustfmt::skip]
const TALK: &[&str] = &[
    "was", "were", "be", "been", "had", "did", "would", "could", "should", "might", "may", "can",
    "cannot", "will", "no", "not", "never", "too", "but", "than", "instead", "rather", "if", "when",
    "only", "used", "old", "older", "earlier", "previous", "previously", "formerly", "originally",
    "version", "fallback", "slow", "slower", "faster",
];

/// Words that tie a sentence to the count before it.
#[rustfmt::skip]
const TIES: &[&str] = &[
    "times", "plus", "minus", "or", "else", "otherwise", "twice", "rounded", "doubled", "halved",
    "multiplied", "divided", "repeated", "per", "once per", "once for", "for each of", "folded", "of",
    "at most", "at least", "up to", "never more", "no more", "one more", "capped", "y =", "z =",
    "y :", "z :",
];
/// Words that do so if the sentence points back.
const VERBS: &[&str] = &["double", "halve", "half", "round", "multiply", "divide", "add", "repeat"];
/// Words that do so if the sentence names the grid.
const LINKS: &[&str] = &["and", "also", "then", "if", "when", "unless", "for", "use", "but"];

/// The length of the first sentence of `text`, without its full stop.
pub(in crate::header) fn sentence_length(text: &str) -> usize {
    let ends = |&(at, _): &(usize, &str)| {
        text[at + 1..].chars().next().is_none_or(char::is_whitespace)
            && !text[..at].ends_with("i.e")
            && !text[..at].ends_with("e.g")
    };
    text.match_indices('.').find(ends).map_or(text.len(), |(at, _)| at)
}

/// Whether the sentence at `start`, which follows a dispatch, adds to it.
pub(super) fn goes_on(start: Cursor<'_>) -> bool {
    let mut sentence = start.take(sentence_length(start.rest()));
    let is_sign = sentence.rest().starts_with(['×', '·', '/', '%', '^', '<', '>', '÷', '−', '&']);
    let is_marked = sentence.eat_any(&["**", "+", "*", "x", "–", "-", "•"]);
    // A bullet is an operator if a lone term follows it.
    let mut term = sentence;
    let is_term = term.expr().is_ok_and(|it| is_marked || !matches!(it, Expr::Symbol(_)))
        && (term.is_done() || term.sees(&["of", ",", ")"]) || term.sees(GROUPS));
    (is_sign && !start.sees(&["//"]))
        || is_term
        || starts_with_tie(sentence)
        || starts_with_size(sentence)
        || has_count(sentence)
}

/// Whether a sentence starts with words that work on the count before it.
fn starts_with_tie(sentence: Cursor<'_>) -> bool {
    let says = |words: &[&str]| mentions(sentence.rest(), words);
    let names_grid = says(&["workgroups", "threadgroups", "groups", "count", "dispatch", "grid"]);
    let points_back = says(&["that", "it", "this", "up", "for", "if", "when"]);
    let mut definition = sentence;
    sentence.sees(TIES)
        || (sentence.sees(VERBS) && (names_grid || points_back))
        || (sentence.sees(LINKS) && names_grid)
        || (definition.eat("where") && definition.name().is_some() && definition.sees(&["="]))
}

fn starts_with_size(mut cursor: Cursor<'_>) -> bool {
    let is_named = cursor.eat_any(SIZE_NAMES) || (cursor.eat_any(GROUPS) && cursor.eat("of"));
    cursor.eat_any(&["=", ":", "of", "is"]);
    cursor.expr().is_ok_and(|size| size.constant().is_some()) && (is_named || cursor.sees(THREADS))
}

/// Whether a sentence holds another count: "r workgroups", "r along y", "twice as many".
fn has_count(mut cursor: Cursor<'_>) -> bool {
    while !cursor.is_done() {
        let mut ahead = cursor;
        let is_quantity = ahead.expr().is_ok_and(|count| match count {
            Expr::Symbol(name) => name.len() == 1 || name.contains('_'),
            _ => !ahead.since(cursor).contains('-'),
        });
        let counts =
            ahead.sees(&["workgroups", "threadgroups", "times", "more workgroups", "of them"])
                || axis_after(&mut ahead).is_some_and(|axis| axis > 0);
        if (is_quantity && counts) || cursor.sees(&["as many", "that many"]) {
            return true;
        }
        cursor.skip();
    }
    false
}

/// Whether a sentence speaks of another axis than x.
pub(super) fn names_axis(start: Cursor<'_>) -> bool {
    let sentence = start.take(sentence_length(start.rest()));
    sentence.sees(&["y is", "z is"])
        || (mentions(sentence.rest(), &["axis", "dimension"])
            && mentions(sentence.rest(), &["y", "z", "second", "third"]))
}

/// Whether `next` goes on with the dispatch on the line `text`, rather than starting new prose.
pub(in crate::header) fn continues(text: &str, next: Cursor<'_>) -> bool {
    let last = text.rsplit(char::is_whitespace).next().unwrap_or_default();
    let wraps =
        next.rest().starts_with(|c: char| c.is_lowercase() || c.is_ascii_digit() || c == '(')
            || next.sees(GROUPS)
            || next.sees(&["ceil"])
            || is_any(last, &["of", "x", "per"]);
    goes_on(next) || (wraps && !text.ends_with('.'))
}

/// Reads a sentence of prose that is a dispatch and nothing else.
pub(in crate::header) fn in_prose(start: Cursor<'_>) -> Option<Dispatch> {
    let sentence = start.take(sentence_length(start.rest()));
    let mut cursor = sentence;
    let is_announced = cursor.eat_any(&["dispatched", "dispatch", "launched", "launch"]);
    if !is_announced && !cursor.sees(&["a single", "single"]) {
        return None;
    }
    cursor.eat_any(&["with", "as"]);
    if let Some(grid) = passed_grid(sentence).filter(|_| is_announced) {
        return read(grid).ok();
    }
    if mentions(sentence.rest(), TALK) {
        return None;
    }
    // Of the clauses after it, each gives a size or says how the work goes: "striding over n".
    let (mut own, mut depth) = (cursor, 0);
    let ends = |&(at, c): &(usize, char)| {
        depth += nesting(c);
        let mut next = cursor;
        next.advance(at + c.len_utf8());
        let word = next.rest().split(' ').next().unwrap_or_default();
        depth == 0 && matches!(c, ',' | ';' | ':' | '—') && word.ends_with("ing")
    };
    if let Some((end, _)) = cursor.rest().char_indices().find(ends) {
        own = cursor.take(end);
    }
    let dispatch = read(own)
        .ok()
        .filter(|_| !mentions(cursor.rest(), &["is", "are", "per"]) || is_announced)?;
    let is_plain = matches!(dispatch.grid, Grid::Axes(_))
        || matches!(dispatch.grid.counts(), [Expr::Int(_) | Expr::Binary(..), ..]);
    let has_noun = !matches!(dispatch.grid, Grid::Bare(_));
    (is_plain && has_noun && dispatch.doubts.is_empty()).then_some(dispatch)
}

/// Finds the grid of "…: the host passes (a, b, 1) and …", which is whole whatever surrounds it.
fn passed_grid(sentence: Cursor<'_>) -> Option<Cursor<'_>> {
    let mut grid = sentence;
    grid.advance(sentence.rest().find("passes")? + "passes".len());
    let mut end = grid;
    tuple(&mut end).filter(|axes| axes.len() == 3)?;
    let clause = end.since(sentence).rsplit(':').next()?;
    let is_stated = !mentions(clause, TALK) && (end.ends_clause() || end.sees(&["and"]));
    is_stated.then(|| grid.take(end.since(grid).len()))
}
