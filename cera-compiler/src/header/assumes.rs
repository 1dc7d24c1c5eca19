//! `Assumes: ids < vocab`, which says what a buffer holds.
//!
//! Prose uses the word too, and only `check` knows which names are buffers. So whatever is wrong
//! with such a line counts only if the line turns out to speak of a buffer.

use cera_contract::Expr;

use super::cursor::{Cursor, is_word, mentions};
use super::directive::{Context, Line};
use super::keyword::{Keyword, Spelling};
use super::remark::Doubt;
use super::{Header, Stated, symbols};
use crate::{Diagnostic, Severity, Warning};

const COMPARISONS: &[&str] = &["<", ">", "==", "!=", "≤", "≥", "≠"];

/// One condition after `Assumes:`.
#[derive(Debug)]
pub(crate) struct Assumed {
    pub condition: Stated<Expr>,
    /// Whether it starts a line of the header proper. Any other is prose unless it makes sense.
    pub is_sure: bool,
}

/// A doubt that stands only if one of `names` is a buffer.
#[derive(Debug)]
pub(crate) struct BufferDoubt {
    pub names: Vec<String>,
    pub doubt: Doubt,
}

/// Adds a line that starts with `Assumes`, or a word like it. It gives nothing if that may be prose.
pub(super) fn read(
    line: &Line<'_>,
    is_sure: bool,
    context: Context<'_>,
    header: &mut Header,
) -> Option<()> {
    let mut doubt = |names: &[&str], doubt| {
        let names = names.iter().filter(|name| !context.is_argument(name));
        let names = names.map(|&name| name.to_owned()).collect();
        header.buffer_doubts.push(BufferDoubt { names, doubt });
    };
    let certain = |finding| Doubt { symbols: Vec::new(), finding };
    let is_exact = line.found.spelling == Spelling::Exact;
    let (mut conditions, doubts) =
        match symbols::conditions(line.body, Keyword::Assumes, symbols::condition) {
            Ok(read) => read,
            Err(error) => {
                let text = line.body.rest();
                if is_exact && COMPARISONS.iter().any(|sign| text.contains(sign)) {
                    let words: Vec<&str> = text.split(|c| !is_word(c)).collect();
                    let is_error = is_sure && starts_with_formula(line.body);
                    doubt(&words, certain(if is_error { error } else { unassumed(error) }));
                }
                return None;
            }
        };
    conditions.retain(|it| !it.value.symbols().any(|name| context.is_argument(name)));
    let names: Vec<&str> = conditions.iter().flat_map(|it| it.value.symbols()).collect();
    if !is_exact {
        // With no colon, or as a heading, it is how a comment states a fact to its reader.
        let is_heading = mentions(line.body.since(line.start), &["assumptions", "assumption"]);
        let is_slip = line.body.after(":") && !is_heading && context.is_header();
        let finding = line.near_miss();
        doubt(&names, certain(if is_slip { finding } else { unassumed(finding) }));
        return None;
    }
    doubts.into_iter().for_each(|remark| doubt(&names, remark));
    header.assumes.extend(conditions.into_iter().map(|condition| Assumed { condition, is_sure }));
    is_sure.then_some(())
}

/// Whether the text starts as `ids < …` or `ids[i] < …` does, and not as a sentence.
fn starts_with_formula(mut cursor: Cursor<'_>) -> bool {
    cursor.bullet();
    if { cursor }.expr().is_ok_and(|first| first.is_condition()) {
        return true;
    }
    cursor.skip();
    cursor.sees(COMPARISONS) || cursor.sees(&["[", "="])
}

/// `error` as the warning for a comment that stays prose.
fn unassumed(error: Diagnostic) -> Diagnostic {
    let message = format!("no proof assumes what this says of a buffer: {}", error.message);
    Diagnostic { severity: Severity::Warning, message, ..error }.named(Warning::UncheckedCondition)
}
