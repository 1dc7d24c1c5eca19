//! The start of a binding's line, up to its name: `group 1 binding 0:`, `t0:`, or a table's `0`.

use super::binding::{NOT_NAMES, before_name};
use super::cursor::{Cursor, is_any};
use super::keyword::is_near;
use super::table::List;
use super::{access, tuple, types};

/// The place that a binding's line speaks of.
#[derive(Clone, Copy)]
pub(super) struct Slot {
    pub group: Option<u32>,
    pub index: u32,
    pub mark: Mark,
    pub evidence: Evidence,
}

/// What stands before the index.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mark {
    Binding,
    /// `buffer 0`, which is Metal's numbering if another list says `binding 0`.
    Buffer,
    /// One of HLSL's registers. `t0` is only read.
    Register {
        is_read_only: bool,
    },
    None,
}

/// What shows that the line is a binding's.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Evidence {
    /// It says `binding 0:`, and so is one whatever follows.
    Keyword,
    /// A name and a type follow, or the params.
    Type,
    /// Only the table around it can.
    Table,
}

/// Reads the slot that starts a binding line. There is none in a sentence such as "binding 3 is unused".
///
/// `mid_sentence` says that prose wraps here.
pub(super) fn read(cursor: &mut Cursor<'_>, list: List, mid_sentence: bool) -> Option<Slot> {
    cursor.attempt(|cursor| {
        // The group may have a column, or be joined to the index: `0.1`.
        let in_column = |it: &mut Cursor<'_>| {
            let group = it.number().filter(|_| list.is_open)?;
            let after_sign = it.rest().strip_prefix(['.', ':', '/']).filter(|_| it.touches());
            let is_joined =
                after_sign.is_some_and(|it| it.starts_with(|c: char| c.is_ascii_digit()));
            (list.has_groups || is_joined).then_some(group)
        };
        let mut group = group(cursor).or_else(|| cursor.attempt(in_column));
        if group.is_some() {
            cursor.eat_any(&[",", "/", "|", "│", ".", ":"]);
        }
        let is_attribute = cursor.eat("@");
        let (mark, index) = marked_index(cursor)?;
        let has_keyword = matches!(mark, Mark::Binding | Mark::Buffer);
        (mark != Mark::None || list.has_heading || list.is_open).then_some(())?;
        group = group.or_else(|| cursor.attempt(|it| group_after(it).filter(|_| has_keyword)));
        let has_colon = cursor.eat(":");
        let is_parted =
            has_colon || cursor.eat_any(&["->", "=", "--", "-", "—", "–", "→", ".", "|", "│"]);

        let mut ahead = *cursor;
        let word = ahead.name();
        let name = word.filter(|name| !is_any(name, &NOT_NAMES));
        // "U32 to F32" starts with a type, and no register.
        let joins = |word| is_any(word, &["to", "into", "from", "and", "or", "as", "vs", "with"]);
        let is_register = matches!(mark, Mark::Register { .. });
        (!is_register || is_parted || !word.is_some_and(joins)).then_some(())?;
        let is_named = name.is_some() && ahead.eat(":");
        let is_params = name.is_some_and(|name| is_any(name, &["params"]))
            && (ahead.sees(&["("])
                || tuple::row_label(&mut { ahead }).is_some()
                || (has_colon && ahead.is_done()));
        // "1. Load Data." is a step, though it could be a name and a struct.
        let is_typed = name.is_some() && is_type(ahead, !cursor.after("."));
        let is_sentence = word.is_some()
            && name.is_none()
            && !is_parted
            && !(mark == Mark::None && word == Some("var"));
        let evidence = if has_keyword && !mid_sentence && (has_colon || (is_attribute && is_named))
        {
            Evidence::Keyword
        } else if (is_typed || is_params) && (mark != Mark::None || !list.is_loose) {
            Evidence::Type
        } else {
            let is_row = list.is_open || (has_keyword && !mid_sentence && has_columns(*cursor));
            let is_text = cursor.rest().starts_with(|c: char| !c.is_ascii_digit());
            (is_row && is_text && !is_sentence).then_some(Evidence::Table)?
        };
        Some(Slot { group, index, mark, evidence })
    })
}

fn marked_index(cursor: &mut Cursor<'_>) -> Option<(Mark, u32)> {
    let word = cursor.peek_word();
    let is_misspelt =
        word.starts_with(['b', 'B']) && is_near(word, "binding") && !is_any(word, &["bindings"]);
    if cursor.eat_any(&["binding / buffer", "buffer / binding", "slot"])
        || (is_misspelt && cursor.eat(word))
    {
        return Some((Mark::Binding, index(cursor)?));
    }
    if cursor.eat("buffer") {
        return Some((Mark::Buffer, index(cursor)?));
    }
    if let Some(register) = word.strip_prefix(['t', 'u', 'b', 's', 'T', 'U', 'B', 'S']) {
        cursor.skip();
        return Some((
            Mark::Register { is_read_only: word.starts_with(['t', 'T']) },
            register.parse().ok()?,
        ));
    }
    let index = index(cursor)?;
    cursor.eat(")");
    Some((Mark::None, index))
}

fn is_type(mut cursor: Cursor<'_>, may_be_struct: bool) -> bool {
    types::read(&mut cursor).is_some_and(|ty| {
        let is_struct = ty.span.text().starts_with(char::is_uppercase) && cursor.ends_clause();
        ty.is_builtin() || (may_be_struct && is_struct)
    })
}

/// Whether a line is a row even with no heading above it: `binding 0  storage read  x [n]`.
fn has_columns(mut cursor: Cursor<'_>) -> bool {
    let is_qualified = before_name(&mut cursor).is_some();
    cursor.name().is_some()
        && (is_qualified || cursor.sees(&["["]) || access::read(&mut cursor).is_some())
}

/// Reads `group 1`, `@group(1)` or `set = 1`.
pub(super) fn group(cursor: &mut Cursor<'_>) -> Option<u32> {
    let words =
        ["@ group", "bind group", "bind - group", "bindgroup", "descriptor set", "group", "set"];
    cursor.attempt(|cursor| cursor.eat_any(&words).then(|| index(cursor))?)
}

/// Reads the group of `binding 0, set 1` or `binding 0 (group 1)`.
fn group_after(cursor: &mut Cursor<'_>) -> Option<u32> {
    let is_open = cursor.eat("(");
    cursor.eat(",");
    group(cursor).filter(|_| !is_open || cursor.eat(")"))
}

fn index(cursor: &mut Cursor<'_>) -> Option<u32> {
    match cursor.group() {
        Some(mut inside) => inside.number().filter(|_| inside.is_done()),
        None => {
            cursor.eat_any(&["=", "#", "@"]);
            cursor.number()
        }
    }
}
