//! Bytes that are not UTF-8, which the grammar reads as spaces.
//!
//! In a word or a remark that loses nothing. But in a file saved as Latin-1, `m × n` and `n²` hold
//! such a byte too, so one that stands where an operator could is refused.

use super::comment::Comment;
use super::cursor::is_word;
use super::{Doubt, Header};
use crate::Diagnostic;

const LOST: char = char::REPLACEMENT_CHARACTER;

/// Adds a doubt for each such byte in the lines from which `header` may have learnt something.
pub(super) fn doubt(comment: &Comment, is_prose: &[bool], header: &mut Header) {
    let dispatch = header.implied_dispatch.as_ref().map(|it| it.span.whole_lines());
    for number in (0..comment.len()).filter(|&number| comment.line(number).contains(LOST)) {
        let line = comment.line_span(number);
        let (text, start) = (line.text(), line.range().start);
        let may_count = !is_prose[number]
            || (!header.prose_shapes.is_empty() && text.contains('['))
            || dispatch.as_ref().is_some_and(|lines| lines.contains(&start));
        for (at, lost) in text.match_indices(LOST).filter(|_| may_count) {
            let Some(symbols) = operands(&text[..at], &text[at + lost.len()..]) else { continue };
            let finding = Diagnostic::error("a character of this formula cannot be read")
                .label(line.file().span(start + at..start + at + lost.len()), "");
            header.doubts.push(Doubt { symbols, finding });
        }
    }
}

/// The words that must be symbols for an operator to stand between `before` and `after`.
fn operands(before: &str, after: &str) -> Option<Vec<String>> {
    let is_name = |word: &str| word.starts_with(|c: char| !c.is_ascii_digit());
    let left = before.trim_end().rsplit(|c| !is_word(c)).next()?;
    let right = after.trim_start().split(|c| !is_word(c)).next()?;
    let ends_operand = !left.is_empty() || before.trim_end().ends_with([')', ']']);
    let starts_operand = !right.is_empty() || after.trim_start().starts_with(['(', '[']);
    let is_power = !before.ends_with(char::is_whitespace)
        && !after.starts_with(is_word)
        && (is_name(left) || before.ends_with(')'));
    let words = if is_power { &[left][..] } else { &[left, right] };
    let names = words.iter().filter(|word| is_name(word)).map(|&word| word.to_owned());
    (ends_operand && (is_power || starts_operand)).then(|| names.collect())
}
