//! The free text after a binding's type: its access, and whatever could be its shape.

use cera_contract::Access;

use super::access;
use super::cursor::{Cursor, is_any, is_word, mentions};
use super::shape::{Candidate, brackets, count};
use super::types::is_packed_format;
use crate::Diagnostic;
use crate::source::Span;

const FORM: &str = "a shape reads `[rows][cols]`, or `len >= n` for a minimum";
/// Words after which a bracket holds a range, an index or the size of a part.
const NOT_AFTER: [&str; 11] =
    ["in", "range", "within", "each", "per", "of", "at", "to", "into", "over", "or"];

/// What a binding line says after the type.
#[derive(Clone, Debug, Default)]
pub(crate) struct Description {
    pub access: Option<(Access, Span)>,
    pub shapes: Vec<Candidate>,
    /// Why the text in the shape's place cannot be read.
    pub error: Option<Diagnostic>,
    /// Whether it speaks of packed or quantised data.
    pub is_packed: bool,
    /// Whether a stand-in may be bound, so that the buffer has no one length.
    pub is_optional: bool,
}

/// Reads everything after a binding's type.
pub(super) fn read(mut cursor: Cursor<'_>) -> Description {
    let text = cursor.rest();
    let mut found = Description {
        is_packed: mentions(
            text,
            &["packed", "quantized", "quantised", "nibbles", "bit", "f16", "half"],
        ) || text.split(|c| !is_word(c)).any(is_packed_format),
        ..Description::default()
    };
    // Only punctuation and access words have come so far, so a shape here is in its usual place.
    let mut leading = true;
    let mut clause_start = true;
    let mut previous = "";
    while !cursor.is_done() {
        let start = cursor;
        if clause_start && let Some(access) = access::read(&mut cursor) {
            found.access.get_or_insert((access, cursor.span_since(start)));
            continue;
        }
        if clause_start && cursor.eat_any(&["storage", "uniform", "shape"]) {
            continue;
        }
        let is_index = cursor.touches() && !leading && !previous.is_empty();
        let read = if cursor.sees(&["["]) {
            let is_part = is_index || is_any(previous, &NOT_AFTER);
            let read = brackets(&mut cursor, leading);
            if is_part { Ok(None) } else { read }
        } else if clause_start || cursor.sees(&["("]) {
            let is_part = is_index || is_any(previous, &NOT_AFTER);
            if is_part { Ok(None) } else { count(&mut cursor, leading) }
        } else {
            Ok(None)
        };
        match read {
            Ok(candidate) => found.shapes.extend(candidate),
            Err(error) => found.error = found.error.or(Some(error.help(FORM))),
        }
        if cursor.position() > start.position() {
            (leading, clause_start, previous) = (false, true, "");
            continue;
        }
        previous = cursor.peek_word();
        let is_dash = cursor.sees(&["-"]) && !cursor.touches();
        // After a colon stands what the word before it names: `stride: n`.
        clause_start = (cursor.ends_clause() || is_dash) && (leading || !cursor.sees(&[":", "."]));
        leading &= clause_start;
        cursor.skip();
    }
    found.is_optional = mentions(text, &["dummy", "placeholder"]);
    if found.is_optional {
        found.shapes.clear();
    }
    found
}
