//! The free text after a binding's type: its access, and whatever could be its shape.

use cera_contract::{Access, Type};

use super::cursor::{Cursor, Kept, is_any, is_word, mentions};
use super::remark::Doubt;
use super::shape::{Candidate, brackets, count};
use super::stray::Strays;
use super::types::{self, Element, StatedType, packed_bits};
use super::{access, quantity};
use crate::Diagnostic;
use crate::source::Span;

pub(super) const FORM: &str = "a shape reads `[rows][cols]`, or `len >= n` for a minimum";
/// Words after which a bracket holds a range, an index or the size of a part.
const NOT_AFTER: [&str; 11] =
    ["in", "range", "within", "each", "per", "of", "at", "to", "into", "over", "or"];
/// Words that say how a binding is declared, which the code says too.
pub(super) const SPACES: &[&str] = &["storage", "uniform", "SSBO", "UBO", "buffer", "var"];

/// What a binding line says after the type.
#[derive(Clone, Debug, Default)]
pub(crate) struct Description {
    pub access: Option<(Access, Span)>,
    /// A type that stands after the shape or the access.
    pub(super) ty: Option<StatedType>,
    pub shapes: Vec<Candidate>,
    /// Why the text in the shape's place cannot be read.
    pub error: Option<Diagnostic>,
    /// A size in the shape's place that is none of `shapes`.
    pub unread: Option<Doubt>,
    /// Whether it speaks of packed or quantised data.
    pub is_packed: bool,
    /// The fewest bits that one packed value takes, if it names a format.
    pub packed_bits: Option<u32>,
    /// Whether a stand-in may be bound, so that the buffer has no one length.
    pub is_optional: bool,
    text: Option<Kept>,
}

impl Description {
    /// What could change `shape`, of a buffer that holds `element`, in the text around it.
    /// `head` is the line as it should be written, up to the shape.
    pub fn strays(&self, shape: &Candidate, element: &Type, head: &str) -> Vec<Doubt> {
        let line = format!("{head} {}", shape.shape);
        let mut strays = Strays::new(&line, Some(shape));
        if let Some(text) = &self.text {
            strays.before(text.cursor(0..shape.span.range().start));
            strays.after(text.cursor(shape.end..usize::MAX), shape, element);
        }
        strays.found
    }

    /// The conditions and definitions in the text from the offset `from` on.
    pub fn statements(&self, from: usize) -> Vec<Doubt> {
        let mut strays = Strays::new("", None);
        self.text.iter().for_each(|text| strays.scan(text.cursor(from..usize::MAX), false));
        strays.found
    }
}

/// Reads everything after a binding's type, or after its name unless it `has_type`.
pub(super) fn read(mut cursor: Cursor<'_>, has_type: bool) -> Description {
    let text = cursor.rest();
    let mut found = Description { text: Some(cursor.keep()), ..Description::default() };
    (found.is_packed, found.packed_bits) = packing(text);
    // Only punctuation and access words have come so far, so a shape here is in its usual place.
    let mut leading = true;
    let mut clause_start = true;
    let mut previous = "";
    while !cursor.is_done() {
        let start = cursor;
        clause_start |= cursor.at_column();
        if clause_start && let Some(access) = access::read(&mut cursor) {
            found.access.get_or_insert((access, cursor.span_since(start)));
            continue;
        }
        // The brackets of `storage<read>`.
        let in_space = cursor.after("storage") || cursor.after("var") || found.access.is_some();
        if leading && in_space && cursor.touches() && cursor.eat_any(&["<", ">"]) {
            continue;
        }
        let is_direction = |it: &mut Cursor<'_>| {
            let is_word = it.eat_any(&["input", "output", "out"])
                || (it.eat("in") && !it.sees(&["[ 0", "[ -"]));
            (leading
                && is_word
                && !it.touches()
                && (it.sees(&["["]) || late_type(&mut { *it }).is_some()))
            .then_some(())
        };
        if clause_start
            && (cursor.eat_any(SPACES)
                || cursor.eat_any(&["shape", "exactly", "[ ]"])
                || cursor.attempt(is_direction).is_some())
        {
            continue;
        }
        if clause_start && !has_type && found.ty.is_none() {
            found.ty = cursor.attempt(late_type);
            if found.ty.is_some() {
                continue;
            }
        }
        let is_index = cursor.touches() && !leading && !previous.is_empty();
        let is_part = is_index || is_any(previous, &NOT_AFTER);
        let mut ahead = cursor;
        if clause_start
            && leading
            && ahead.eat_any(quantity::BOUNDS)
            && ahead.sees(&["["])
            && !ahead.touches()
            && (has_type || !cursor.sees(&["half", "double"]))
        {
            found.error.get_or_insert(cursor.error("a shape is exact, or a minimum").help(FORM));
        }
        let at_least =
            cursor.attempt(|it| (it.eat("at least") && it.sees(&["["])).then_some(())).is_some();
        let read = if cursor.sees(&["["]) {
            let read = brackets(&mut cursor, leading);
            if is_part { Ok(None) } else { read }
        } else if (clause_start || cursor.sees(&["("])) && !is_part {
            count(&mut cursor, leading)
        } else {
            Ok(None)
        };
        match read {
            Ok(Some(mut candidate)) => {
                candidate.shape.at_least |= at_least;
                candidate.read_offset(&mut cursor);
                found.shapes.push(candidate);
            }
            Ok(None) if leading && found.unread.is_none() => {
                found.unread = quantity::unread_shape(start)
            }
            Ok(None) => {}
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
    #[rustfmt::skip]
    let choices = ["or", "when", "if", "unless", "else", "otherwise", "may", "can", "pass", "bind", "allowed", "buffer", "optional"];
    found.is_optional = mentions(text, &["dummy", "placeholder"])
        && mentions(text, &choices)
        && !mentions(text, &["not", "never"]);
    if found.is_optional {
        (found.shapes, found.unread) = (Vec::new(), None);
    }
    found
}

/// Reads a type that stands where a word of prose could.
fn late_type(cursor: &mut Cursor<'_>) -> Option<StatedType> {
    let ty = types::read(cursor)
        .filter(|ty| matches!(ty.elements[0], Element::Known(_)) || ty.span.text().contains('<'))?;
    let is_word = ty.span.text().chars().all(char::is_alphabetic);
    (!is_word || cursor.ends_clause() || cursor.sees(&["["])).then_some(ty)
}

/// Whether text speaks of several values in one word, and the fewest bits that it gives each.
fn packing(text: &str) -> (bool, Option<u32>) {
    let words: Vec<_> = text.split(|c| !is_word(c)).filter(|word| !word.is_empty()).collect();
    let widths = words.windows(2).filter_map(|pair| match pair {
        [count, unit] if is_any(unit, &["bit", "bits"]) => {
            count.parse().ok().filter(|bits| (1..32).contains(bits))
        }
        [one, unit] if is_any(one, &["half"]) => {
            is_any(unit, &["precision", "floats"]).then_some(16)
        }
        [bit, per] if is_any(bit, &["bit", "bits"]) => is_any(per, &["per", "each"]).then_some(1),
        _ => None,
    });
    let formats =
        words.iter().filter(|word| !is_any(word, &["bytes"])).filter_map(|word| packed_bits(word));
    let bits = widths.chain(formats).min();
    // Each of these fills a word, so their number is that of the words.
    let fills_word = words.iter().any(|word| {
        (bits == Some(16) && is_any(word, &["pairs"]))
            || word.to_ascii_lowercase().starts_with("rgba")
    });
    let is_packed = bits.is_some()
        || mentions(text, &["packed", "quantized", "quantised", "bitmask", "bitset"]);
    (is_packed && !fills_word, bits)
}
