//! A binding line: `binding 0: image f32, read [ch][h][w]`.

use cera_contract::Access;

use super::access;
use super::cursor::{Cursor, is_any};
use super::description::{self, Description};
use super::tuple::{self, Tuple};
use super::types::{self, StatedType};
use crate::Diagnostic;
use crate::source::Span;

pub(super) const FORM: &str = "a binding reads `binding 0: image f32, read [rows][cols]`";

/// Words that show a sentence where a name should be.
const NOT_NAMES: [&str; 14] = [
    "the", "an", "is", "are", "was", "has", "holds", "as", "of", "and", "for", "from", "with",
    "var",
];

/// What the header says of one binding.
#[derive(Clone, Debug)]
pub(crate) struct BindingLine {
    pub group: u32,
    pub index: u32,
    pub name: String,
    /// From `binding` to the name.
    pub span: Span,
    pub ty: Option<StatedType>,
    pub description: Description,
    /// The line read as params. Only the code can tell whether `(a, b)` is that or a shape.
    pub tuple: Option<Result<Tuple, Diagnostic>>,
}

/// The start of a binding line, up to the name.
pub(super) struct Slot {
    pub group: Option<u32>,
    pub index: u32,
    /// Whether it says `buffer 0`, which is Metal's numbering if another list says `binding 0`.
    pub is_metal: bool,
    /// Whether it says `t0`, HLSL's register for what is only read.
    read_only: bool,
}

/// Reads the slot that starts a binding line. There is none in a sentence such as "binding 3 is unused".
///
/// `in_list` says that a `Bindings:` heading stands above, and `mid_sentence` that prose wraps here.
pub(super) fn slot(cursor: &mut Cursor<'_>, in_list: bool, mid_sentence: bool) -> Option<Slot> {
    cursor.attempt(|cursor| {
        let mut slot = Slot { group: group(cursor), index: 0, is_metal: false, read_only: false };
        cursor.eat_any(&[",", "/"]);
        let attribute = cursor.eat("@");
        let keyword = cursor.eat_any(&["binding / buffer", "buffer / binding", "binding", "slot"])
            || {
                slot.is_metal = cursor.eat("buffer");
                slot.is_metal
            };
        if keyword {
            slot.index = index(cursor)?;
            slot.group = slot.group.or_else(|| {
                cursor.attempt(|cursor| {
                    let open = cursor.eat("(");
                    cursor.eat(",");
                    group(cursor).filter(|_| !open || cursor.eat(")"))
                })
            });
        } else if let Some(register) =
            cursor.peek_word().strip_prefix(['t', 'u', 'b', 's', 'T', 'U', 'B', 'S'])
        {
            slot.index = register.parse().ok()?;
            slot.read_only = cursor.rest().starts_with(['t', 'T']);
            cursor.skip();
        } else {
            slot.index = index(cursor).filter(|_| in_list)?;
        }
        let colon = cursor.eat(":");
        if !colon {
            cursor.eat_any(&["->", "=", "--", "-", "—", "–", "→", "."]);
        }
        let mut ahead = *cursor;
        let name = ahead.name().filter(|name| !is_any(name, &NOT_NAMES));
        let named = name.is_some() && ahead.eat(":");
        let firm = keyword && !mid_sentence && (colon || (attribute && named));
        let typed = || {
            let mut ahead = ahead;
            types::read(&mut ahead).is_some_and(|ty| {
                ty.is_builtin()
                    || (ty.span.text().starts_with(char::is_uppercase) && ahead.ends_clause())
            })
        };
        let params = name.is_some_and(|name| is_any(name, &["params"]))
            && (ahead.sees(&["("])
                || tuple::row_label(&mut { ahead }).is_some()
                || (colon && ahead.is_done()));
        (firm || params || (name.is_some() && typed())).then_some(slot)
    })
}

/// Reads `group 1`, `@group(1)` or `set = 1`.
pub(super) fn group(cursor: &mut Cursor<'_>) -> Option<u32> {
    cursor.attempt(|cursor| {
        cursor
            .eat_any(&[
                "@ group",
                "bind group",
                "bind - group",
                "bindgroup",
                "descriptor set",
                "group",
                "set",
            ])
            .then_some(())?;
        index(cursor)
    })
}

fn index(cursor: &mut Cursor<'_>) -> Option<u32> {
    match cursor.group() {
        Some(mut inside) => inside.number().filter(|_| inside.is_done()),
        None => {
            cursor.eat_any(&["=", "#"]);
            cursor.number()
        }
    }
}

/// Reads what follows the slot. `start` is where the line began.
pub(super) fn read<'a>(
    start: Cursor<'a>,
    mut cursor: Cursor<'a>,
    slot: &Slot,
    group: u32,
) -> Result<BindingLine, Diagnostic> {
    let before = cursor;
    let name = cursor.name().ok_or_else(|| before.expected("the binding's name"))?;
    let is_type = types::read(&mut { before })
        .is_some_and(|ty| matches!(ty.elements[0], types::Element::Known(_)));
    let span = cursor.span_since(start);
    let separated = cursor.eat_any(&[":", ",", "--", "-", "—", "–"]);
    let ty = stated_type(&mut cursor);
    let is_sentence = is_any(name, &NOT_NAMES) && !separated && !cursor.ends_clause();
    if (is_type || is_sentence) && !ty.as_ref().is_some_and(StatedType::is_builtin) {
        return Err(before.expected("the binding's name"));
    }
    let mut description = description::read(cursor);
    if slot.read_only {
        description.access.get_or_insert((Access::Read, span.clone()));
    }
    let tuple = tuple::read(cursor, ty.is_some());
    let (group, index) = (slot.group.unwrap_or(group), slot.index);
    Ok(BindingLine { group, index, name: name.to_owned(), span, ty, description, tuple })
}

/// Reads the type, unless the next word is only the start of a description.
pub(super) fn stated_type(cursor: &mut Cursor<'_>) -> Option<StatedType> {
    cursor
        .attempt(|cursor| {
            while cursor.eat_any(&["storage", "uniform", "struct", "array of", "atomic"]) {
                if cursor.sees(&["<"]) {
                    return None;
                }
            }
            cursor.eat("buffer");
            plain_type(cursor)
        })
        .or_else(|| cursor.attempt(|cursor| plain_type(cursor).filter(StatedType::is_builtin)))
}

fn plain_type(cursor: &mut Cursor<'_>) -> Option<StatedType> {
    if access::read(&mut { *cursor }).is_some() {
        return None;
    }
    let ty = types::read(cursor)?;
    let word = ty.span.text();
    // A word with a digit is a mistyped `f32` sooner than it is prose.
    let type_like =
        word.starts_with(char::is_uppercase) || word.contains(|c: char| c.is_ascii_digit());
    let mut ahead = *cursor;
    let comma = ahead.eat(",");
    let before_access = access::read(&mut ahead).is_some();
    let row = cursor.touches() && cursor.sees(&["[ 0 ]"]);
    let stands_alone =
        before_access || cursor.ends_clause() || cursor.sees(&["["]) || cursor.at_line_start();
    (ty.is_builtin() || (type_like && stands_alone && !row) || (comma && before_access))
        .then_some(ty)
}
