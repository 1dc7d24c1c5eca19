//! Numbers, symbols and formulas as they stand among words.

use cera_contract::Expr;

use super::cursor::{Cursor, is_any};
use super::description::FORM;
use super::remark::{Doubt, is_compound};
use super::shape::brackets;
use crate::Diagnostic;

pub(super) const SIGNS: &[&str] = &["×", "*", "·", "+", "/", "÷", "^", "%", ">>", "<<", "−"];
pub(super) const NUMBERS: [&str; 8] =
    ["one", "two", "three", "four", "five", "six", "seven", "eight"];
/// Words that change a shape which they stand before.
#[rustfmt::skip]
pub(super) const BOUNDS: &[&str] = &[
    "at most", "up to", "about", "max", "twice", "double", "half of", "half", "less than", "more than",
];

pub(super) fn is_plural(word: &str) -> bool {
    word.len() > 3 && word.ends_with('s')
}

/// Whether what comes next makes a quantity that of one part: "per row", "each".
pub(super) fn is_share(cursor: Cursor<'_>) -> bool {
    cursor.sees(&["per", "each", "apiece"]) && !is_compound(cursor)
}

/// Reads a word, a number, a formula or a shape. What can count nothing reads as 0: `0..k`, `0.5`.
pub(super) fn read(cursor: &mut Cursor<'_>) -> Option<Expr> {
    if cursor.sees(&["["]) {
        let shape = brackets(cursor, false).ok().flatten();
        return Some(shape.map_or(Expr::Int(0), |it| it.shape.count()));
    }
    if let Some(at) = NUMBERS.iter().position(|word| !is_compound(*cursor) && cursor.eat(word)) {
        return Some(Expr::from(at as u32 + 1));
    }
    // A bracket opens a clause, and a dash ends one, sooner than either is part of a formula.
    let mut after = *cursor;
    if cursor.sees(&["-"]) || (after.group().is_some() && !after.sees(SIGNS)) {
        return None;
    }
    let word = cursor.peek_word();
    match cursor.expr() {
        Ok(_) if cursor.eat_any(&["...", "..=", "..", "…"]) => _ = cursor.expr(),
        Ok(value) => return Some(value),
        Err(_) if word.is_empty() => return None,
        Err(_) if word.starts_with(|c: char| c.is_ascii_digit()) => {
            let number = cursor.rest().split(|c: char| !c.is_alphanumeric() && c != '.').next()?;
            cursor.advance(number.trim_end_matches('.').len());
        }
        Err(_) => return cursor.name().map(Expr::symbol),
    }
    Some(Expr::Int(0))
}

/// The doubt that a size in the shape's place raises, if no shape is read from it: `n rows of k`.
///
/// The size of a part raises none, and leaves the length unchecked: `n floats each`, `n*4 bytes`.
pub(super) fn unread_shape(start: Cursor<'_>) -> Option<Doubt> {
    let mut cursor = start;
    let is_named =
        cursor.eat_any(&["length", "len", "size", "≥", ">", "<", "{"]) || cursor.eat_any(BOUNDS);
    while is_named && cursor.eat_any(&["<", ">", "=", "≤", ":", "of", "is"]) {}
    let word = cursor.peek_word();
    let is_number = word.starts_with(|c: char| c.is_ascii_digit());
    let mut own = cursor.take(
        cursor.rest().find('>').filter(|_| start.sees(&["<"])).unwrap_or(cursor.rest().len()),
    );
    let symbols: Vec<_> = match own.expr() {
        Ok(value) if value.constant() == Some(0) || (value.is_condition() && !is_named) => {
            return None;
        }
        Ok(value) => {
            value.symbols().filter(|it| !is_any(it, &NUMBERS)).map(str::to_owned).collect()
        }
        // `2n floats` and `n^2` are formulas with a fault, and `2D` is a word.
        Err(_) => {
            own.skip();
            let is_formula = own.sees(SIGNS)
                || (is_number && (is_named || own.sees(&["elements", "floats", "values"])));
            (is_formula && !word.is_empty()).then_some(())?;
            Vec::from_iter((!is_number).then(|| word.to_owned()))
        }
    };
    let mut ahead = own;
    let words: Vec<_> = std::iter::from_fn(|| ahead.name()).take(3).collect();
    let is_count = match words.first() {
        Some(next) => {
            is_plural(next) || (!is_number && is_any(next, &["if", "or", "times", "by", "plus"]))
        }
        None => !own.ends_clause() && !own.sees(&["=", "-", "["]),
    };
    let is_part = words.iter().any(|word| is_any(word, &["each", "per", "apiece", "bytes"]));
    let finding = Diagnostic::error("this gives a size, but cannot be read as a shape");
    let finding = finding.label(start.line().span(), "").help(FORM);
    ((is_named || is_count) && !is_part).then_some(Doubt { symbols, finding })
}
