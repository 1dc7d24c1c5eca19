//! A binding line: `binding 0: image f32, read [ch][h][w]`.

use cera_contract::Access;

use super::access;
use super::cursor::{Cursor, is_any};
use super::description::{self, Description, SPACES};
use super::shape::{Candidate, Certainty};
use super::slot::{Evidence, Mark, Slot};
use super::tuple::{self, Tuple};
use super::types::{self, StatedType};
use crate::Diagnostic;
use crate::source::Span;

pub(super) const FORM: &str = "a binding reads `binding 0: image f32, read [rows][cols]`";

/// Words that show a sentence where a name should be.
pub(super) const NOT_NAMES: [&str; 14] = [
    "the", "an", "is", "are", "was", "has", "holds", "as", "of", "and", "for", "from", "with",
    "var",
];

/// What the header says of one binding.
#[derive(Clone, Debug)]
pub(crate) struct BindingLine {
    pub group: u32,
    pub index: u32,
    /// It is empty where a table's row gives none.
    pub name: String,
    /// Whether it is not in the form `binding 0: name`, so that a word in the type's place may be prose.
    pub is_informal: bool,
    /// From `binding` to the name.
    pub span: Span,
    pub ty: Option<StatedType>,
    pub description: Description,
    /// The line read as params. Only the code can tell whether `(a, b)` is that or a shape.
    pub tuple: Option<Result<Tuple, Diagnostic>>,
}

impl BindingLine {
    /// Whether it gives a type, an access, a shape or the params' words.
    pub(super) fn says_more_than_a_name(&self) -> bool {
        self.ty.as_ref().is_some_and(StatedType::is_builtin)
            || self.description.access.is_some()
            || self.description.shapes.iter().any(|it| it.span.text().starts_with('['))
            || self.has_extents()
    }

    /// Whether it is a header's line beyond doubt, and no mere label of a declaration.
    pub(super) fn is_whole(&self) -> bool {
        let is_typed = self.ty.as_ref().is_some_and(StatedType::is_builtin);
        !self.name.is_empty()
            && (self.has_extents() || (is_typed && self.description.access.is_some()))
    }

    fn has_extents(&self) -> bool {
        let is_shape =
            |it: &Candidate| it.certainty != Certainty::Possible || it.shape.axes.len() > 1;
        let has_words = matches!(&self.tuple, Some(Ok(tuple)) if tuple.words.len() > 1);
        self.description.error.is_some()
            || self.description.shapes.iter().any(|it| it.leads && is_shape(it))
            || (has_words && is_params(&self.name))
    }
}

fn is_params(name: &str) -> bool {
    name.to_ascii_lowercase().contains("param") || is_any(name, &["uniforms", "args"])
}

/// Reads what follows the slot. `start` is where the line began.
pub(super) fn read<'a>(
    start: Cursor<'a>,
    mut cursor: Cursor<'a>,
    slot: &Slot,
    group: u32,
) -> Result<BindingLine, Diagnostic> {
    let (mut access, mut ty) = (None, None);
    let (is_informal, is_row) =
        (slot.evidence != Evidence::Keyword, slot.evidence == Evidence::Table);
    if is_informal {
        access = before_name(&mut cursor).flatten();
        ty = cursor.attempt(type_before_name);
    }
    let before = cursor;
    let mut name = cursor.name().unwrap_or_default();
    let is_type = types::read(&mut { before }).is_some_and(|ty| {
        matches!(ty.elements[0], types::Element::Known(_)) || ty.span.text().contains('<')
    });
    let mut span = cursor.span_since(start);
    let separated = cursor.eat_any(&[":", ",", "--", "-", "—", "–", "|", "│"]);
    let after_name = cursor;
    ty = ty.or_else(|| stated_type(&mut cursor));
    let is_sentence = is_any(name, &NOT_NAMES) && !separated && !cursor.ends_clause();
    if name.is_empty()
        || (is_type || is_sentence) && !ty.as_ref().is_some_and(StatedType::is_builtin)
    {
        if !is_row {
            return Err(before.expected("the binding's name"));
        }
        (name, cursor, span) = ("", before, before.span_since(start));
        ty = stated_type(&mut cursor);
    }
    access = access.or_else(|| cursor.attempt(|it| letter(it).filter(|_| is_informal)));
    let mut description = description::read(cursor, ty.is_some());
    // In `| x | N |` the capital is a length, though it stands where a struct could.
    let may_be_length =
        is_informal && !name.is_empty() && ty.as_ref().is_some_and(|ty| !ty.is_builtin());
    if may_be_length && description.shapes.is_empty() && !is_params(name) {
        description.shapes = description::read(after_name, false).shapes;
    }
    let implied =
        (slot.mark == Mark::Register { is_read_only: true }).then(|| (Access::Read, span.clone()));
    description.access = access.or(description.access).or(implied);
    let has_length = ty.as_ref().is_some_and(|ty| ty.count.is_some());
    let tuple = tuple::read(cursor, ty.is_some() || is_row, is_params(name) || has_length);
    let ty = ty.or(description.ty.take().filter(|_| !is_params(name)));
    let (group, index) = (slot.group.unwrap_or(group), slot.index);
    Ok(BindingLine {
        group,
        index,
        name: name.to_owned(),
        is_informal,
        span,
        ty,
        description,
        tuple,
    })
}

/// Reads the columns that some tables have before the name, if any: `storage read  x`.
pub(super) fn before_name(cursor: &mut Cursor<'_>) -> Option<Option<(Access, Span)>> {
    let mut found = None;
    while let Some(access) = cursor.attempt(|cursor| {
        cursor.eat_any(&["(", "<"]);
        let start = *cursor;
        let access = access::read(cursor).map(|access| (access, cursor.span_since(start)));
        (access.is_some() || cursor.eat_any(SPACES)).then_some(())?;
        while cursor.eat_any(&[")", ">", ",", ":", "|", "│", "-", "—"]) {}
        // In `storage f32, read` the word is the name.
        let is_type = types::read(&mut { *cursor }).is_some_and(|ty| ty.is_builtin());
        let is_name = (is_type && type_before_name(&mut { *cursor }).is_none())
            || cursor.is_done()
            || cursor.sees(&["["]);
        (!is_name).then_some(access)
    }) {
        found = Some(found.flatten().or(access));
    }
    found
}

/// Whether a row gives a direction before the name: `in  x  [n]`.
pub(super) fn has_direction(mut cursor: Cursor<'_>) -> bool {
    cursor.eat_any(&["in |", "in"])
        && access::read(&mut { cursor }).is_none()
        && types::read(&mut cursor).is_some_and(|ty| !ty.is_builtin())
}

/// Reads the one letter that gives the access in a table, before the shape.
fn letter(cursor: &mut Cursor<'_>) -> Option<(Access, Span)> {
    cursor.eat_any(&[",", "|"]);
    let span = cursor.token();
    let (_, access) =
        [("r", Access::Read), ("w", Access::Write)].into_iter().find(|it| cursor.eat(it.0))?;
    (!cursor.touches() && cursor.sees(&["[", "| ["])).then_some((access, span))
}

/// Reads the type of `f32 x`.
fn type_before_name(cursor: &mut Cursor<'_>) -> Option<StatedType> {
    let ty = types::read(cursor).filter(StatedType::is_builtin)?;
    cursor.eat_any(&["[ ]"]);
    cursor.eat_any(&["|", "│"]);
    let is_access = access::read(&mut { *cursor }).is_some();
    let is_type = types::read(&mut { *cursor }).is_none_or(|next| next.is_builtin());
    (!is_access
        && !is_type
        && matches!(ty.elements[0], types::Element::Known(_) | types::Element::Named(_)))
    .then_some(ty)
}

/// Reads the type, unless the next word is only the start of a description.
pub(super) fn stated_type(cursor: &mut Cursor<'_>) -> Option<StatedType> {
    cursor
        .attempt(|cursor| {
            while cursor
                .eat_any(&["storage", "uniform", "SSBO", "UBO", "struct", "array of", "atomic"])
            {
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
    if access::read(&mut { *cursor }).is_some() || letter(&mut { *cursor }).is_some() {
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
