//! The `Variants:` line, whose defines each have several values.
//!
//! ```text
//! axis = name "=" value { "|" value }
//! ```

use super::cursor::Cursor;
use super::remark::{Remarks, Subject};
use super::{symbols, twice};
use crate::Diagnostic;
use crate::source::Span;

const FORM: &str = "axes read `Variants: T = f32 | f16, TILE = 16 | 32`";

/// A define and the values that it may have.
#[derive(Clone, Debug)]
pub struct Axis {
    /// The define.
    pub name: String,
    /// At least one. The first holds unless another is chosen.
    pub values: Vec<String>,
    /// Where the header says so.
    pub span: Span,
}

/// Whether the body of a line is meant as axes, and is no prose.
pub(super) fn is_meant(mut cursor: Cursor<'_>) -> bool {
    cursor.bullet();
    cursor.name().is_some() && cursor.eat("=") && cursor.rest().contains('|')
}

pub(super) fn read(cursor: Cursor<'_>) -> Result<Vec<Axis>, Diagnostic> {
    let mut remarks = Remarks::new(Subject::Names);
    let items = symbols::list(cursor, &mut remarks, axis).map_err(|error| error.help(FORM))?;
    let text = symbols::joined(&items, |(name, values)| format!("{name} = {}", values.join(" | ")));
    remarks.judge(&[], &format!("Variants: {text}"))?;
    let axes =
        items.into_iter().map(|it| Axis { name: it.value.0, values: it.value.1, span: it.span });
    Ok(axes.collect())
}

fn axis(cursor: &mut Cursor<'_>) -> Result<(String, Vec<String>), Diagnostic> {
    let name = cursor.name().ok_or_else(|| cursor.expected("a name"))?;
    if !cursor.eat("=") {
        return Err(cursor.expected("`=`"));
    }
    let mut values: Vec<(&str, Span)> = Vec::new();
    while values.is_empty() || cursor.eat("|") {
        let start = *cursor;
        let word = cursor.rest().split(|c: char| ",;|".contains(c) || c.is_whitespace()).next();
        let mut word = word.unwrap_or_default();
        // A full stop ends the sentence, unless the values are written as `1. | 2.`.
        if values.first().is_some_and(|(first, _)| !first.ends_with('.')) {
            word = word.trim_end_matches('.');
        }
        if word.is_empty() || word.contains('=') {
            return Err(cursor.expected("a value"));
        }
        cursor.advance(word.len());
        let span = cursor.span_since(start);
        if let Some((_, first)) = values.iter().find(|(first, _)| *first == word) {
            return Err(twice(&format!("the value `{word}`"), span, first.clone()));
        }
        values.push((word, span));
    }
    Ok((name.to_owned(), values.into_iter().map(|(word, _)| word.to_owned()).collect()))
}
