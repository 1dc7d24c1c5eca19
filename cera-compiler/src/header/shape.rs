//! The spellings of a shape.
//!
//! Text alone cannot tell `(rows)` from `(optional)`. So this module lists candidates, each with
//! how sure its spelling makes it, and the check picks one once it knows the symbols.

use cera_contract::{Expr, Op, Shape};

use super::cursor::{Cursor, is_any, mentions};
use super::symbols::Stated;
use super::{access, types};
use crate::Diagnostic;
use crate::source::Span;

/// The most axes of one shape.
pub(super) const MAX_AXES: usize = 16;

/// Nouns that count something other than a buffer's elements.
#[rustfmt::skip]
pub(super) const OTHER_UNITS: &[&str] = &[
    "bytes", "bits", "blocks", "rows", "columns", "cols", "tiles", "pairs", "frames", "complex",
    "vectors", "vec2s", "vec3s", "vec4s", "groups", "halves", "stride", "apart", "wide", "triples",
    "triplets", "quads", "tuples", "matrices", "chunks",
];

/// Something that may be a shape.
#[derive(Clone, Debug)]
pub(crate) struct Candidate {
    pub shape: Shape,
    pub certainty: Certainty,
    pub unit: Counted,
    /// Whether it stands in a shape's usual place, before any other words.
    pub leads: bool,
    pub span: Span,
    /// The offset in the file of the end of its unit, or else of its own.
    pub(super) end: usize,
    /// What follows `from`, if that is an offset only where it holds a symbol. `[n] from softmax`
    /// ends in a remark.
    pub offset: Option<Stated<Expr>>,
}

impl Candidate {
    /// A count of elements that is stated beyond doubt.
    pub fn firm(count: Expr, span: Span) -> Self {
        let (shape, end) = (Shape::exact(vec![count]), span.range().end);
        Candidate {
            shape,
            certainty: Certainty::Firm,
            unit: Counted::Elements,
            leads: true,
            span,
            end,
            offset: None,
        }
    }

    /// Takes what follows `from` as the offset.
    pub fn take_offset(&mut self) {
        if let Some(Stated { value, span }) = self.offset.take() {
            (self.shape, self.end) = (self.shape.starting_at(value), span.range().end);
            self.span = span.file().span(self.span.range().start..self.end);
        }
    }

    /// Notes a `from` that comes next. After strides it needs no symbol to show what it is.
    pub(super) fn read_offset(&mut self, cursor: &mut Cursor<'_>) {
        let mut ahead = *cursor;
        let Some((start, Ok(value))) = ahead.eat("from").then(|| (ahead, ahead.expr())) else {
            return;
        };
        let is_whole = ahead.ends_clause()
            || ahead.at_column()
            || ahead.at_line_start()
            || access::read(&mut { ahead }).is_some();
        let is_strided = self.shape.strided.is_some();
        if value.is_condition() || ahead.sees(&[".."]) || !(is_whole || is_strided) {
            return;
        }
        let is_sure = is_whole && (is_strided || value.constant().is_some());
        self.offset = Some(Stated { value, span: ahead.span_since(start) });
        if is_sure {
            self.take_offset();
            *cursor = ahead;
        }
    }
}

/// How sure a spelling makes a [`Candidate`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Certainty {
    /// It is the documented spelling.
    Firm,
    /// It is a shape unless it is made of buffers or floats, as `(x * scale)` is.
    Likely,
    /// It is a shape only if all its symbols are known.
    Possible,
}

/// What a shape counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Counted {
    /// The type that the line names.
    Elements,
    /// `n floats`
    Floats,
    /// `n words`
    Words,
}

/// Reads `[a][b]`, `[a, b]` or `[a: stride][b]`. It always moves on.
pub(super) fn brackets(
    cursor: &mut Cursor<'_>,
    leading: bool,
) -> Result<Option<Candidate>, Diagnostic> {
    let start = *cursor;
    let (mut axes, mut listed, mut inner_unit) = (Vec::new(), false, None);
    let mut strides = Vec::new();
    loop {
        let open = *cursor;
        cursor.skip();
        let read = list(cursor).and_then(|list| {
            let stride = if has_stride(open, axes.is_empty()) { stride(cursor)? } else { None };
            inner_unit = inner_unit.or(unit(cursor));
            let end = cursor.eat("]").then_some((list, stride));
            end.ok_or_else(|| cursor.expected("an operator or `]`"))
        });
        match read {
            Ok((list, stride)) => {
                listed |= list.len() > 1;
                axes.extend(list);
                strides.resize(axes.len() - 1, None);
                strides.push(stride);
            }
            Err(error) => {
                *cursor = open;
                let inside = cursor.group().map_or("", |inside| inside.rest());
                if cursor.position() == open.position() {
                    cursor.skip();
                }
                let is_layout = axes.is_empty()
                    && !has_stride(open, true)
                    && (inside.contains(['|', '…', ':'])
                        || inside.contains("..")
                        || inside.trim_start().starts_with(['0', '-'])
                        || inside.contains(',')
                            && inside.chars().all(|c| c.is_alphabetic() || " ,_".contains(c)));
                while cursor.touches() && cursor.group().is_some() {}
                return if leading && !is_layout { Err(error) } else { Ok(None) };
            }
        }
        if cursor.sees(&["× [", "x [", "* ["]) {
            cursor.skip();
        } else if !cursor.sees(&["["]) || (!cursor.touches() && !next_is_axis(*cursor)) {
            break;
        }
    }
    if axes.len() > MAX_AXES {
        return Err(start.error(format!("a shape has more than {MAX_AXES} axes")));
    }
    let span = cursor.span_since(start);
    let is_range = listed && axes[0].constant().is_some_and(|low| low <= 0);
    let unit = unit(cursor).or(inner_unit);
    // Among other words, and as a list of parts, `[…] per row` is no shape. Otherwise the words
    // after a shape are judged once it is chosen.
    let is_share = cursor.sees(&["each", "per", "apiece", "for each"]) && is_part(cursor);
    if is_range || (is_share && (listed || !leading)) || (!leading && cursor.sees(&["="])) {
        return Ok(None);
    }
    let is_strided = strides.iter().any(Option::is_some);
    let certainty = match (leading, listed) {
        (true, _) if is_strided => Certainty::Firm,
        (false, _) if is_strided => Certainty::Possible,
        (true, false) => Certainty::Firm,
        (true, true) if axes.iter().any(reads_as_size) => Certainty::Likely,
        (false, false) if axes.len() > 1 || reads_as_size(&axes[0]) => Certainty::Likely,
        _ => Certainty::Possible,
    };
    let unit = unit.unwrap_or(Counted::Elements);
    let shape = match is_strided {
        true => Shape::view(axes.into_iter().zip(strides), Expr::Int(0)),
        false => Shape::exact(axes),
    };
    let end = cursor.span_since(start).range().end;
    Ok(Some(Candidate { shape, certainty, unit, leads: leading, span, end, offset: None }))
}

/// Whether the bracket that comes next is an axis with a stride. A first one may instead be a
/// slice, `[0:n]` or `[start:end]`, or list a record's parts, `[count: u32]` or `[x: 8, y: 8]`.
fn has_stride(mut cursor: Cursor<'_>, is_first: bool) -> bool {
    let Some(mut inside) = cursor.group() else { return false };
    let Some(extent) = inside.expr().ok().filter(|_| inside.eat(":")) else { return false };
    let is_slice = extent.constant().is_some_and(|low| low <= 0)
        || (inside.touches() && !cursor.sees(&["[", "from"]));
    let mut after = inside;
    let is_record = types::read(&mut { inside }).is_some_and(|ty| ty.is_builtin())
        || (after.expr().is_ok() && !after.is_done() && !cursor.sees(&["[", "from"]));
    !is_first || !(is_slice || is_record)
}

/// Reads `: stride`.
fn stride(cursor: &mut Cursor<'_>) -> Result<Option<Expr>, Diagnostic> {
    cursor.eat(":").then(|| number(cursor)).transpose()
}

fn next_is_axis(mut cursor: Cursor<'_>) -> bool {
    cursor.group().is_some_and(|mut inside| {
        inside.expr().is_ok() && stride(&mut inside).is_ok() && inside.is_done()
    })
}

fn number(cursor: &mut Cursor<'_>) -> Result<Expr, Diagnostic> {
    let (start, expr) = (*cursor, cursor.expr()?);
    match expr.is_condition() {
        true => Err(start.error("expected a count, found a condition")),
        false => Ok(expr),
    }
}

fn list(cursor: &mut Cursor<'_>) -> Result<Vec<Expr>, Diagnostic> {
    let mut list = Vec::new();
    loop {
        list.push(number(cursor)?);
        if !cursor.eat(",") {
            return Ok(list);
        }
    }
}

/// Reads a count that starts a clause: `(a · b)`, `a × b floats`, `length n`, `len >= n`.
pub(super) fn count(
    cursor: &mut Cursor<'_>,
    leading: bool,
) -> Result<Option<Candidate>, Diagnostic> {
    let start = *cursor;
    let mut ahead = start;
    let named = !ahead.sees(&["len ("]) && ahead.eat_any(&["length", "len", "size"]);
    let sign = ahead.eat_any(&[">=", "≥"]);
    let at_least = sign || ahead.eat_any(&["at least"]);
    if named && !at_least {
        ahead.eat_any(&["==", "=", ":"]);
    }
    if named && sign {
        let expr = number(&mut ahead)?;
        *cursor = ahead;
        let mut found = Candidate::firm(expr, cursor.span_since(start));
        (found.shape.at_least, found.unit) = (true, unit(cursor).unwrap_or(Counted::Elements));
        found.end = cursor.span_since(start).range().end;
        return Ok(Some(found));
    }
    if ahead.sees(&["("]) && !named {
        let mut after = ahead;
        let Some(mut inside) = after.group() else {
            return if leading { Err(ahead.error("this `(` is never closed")) } else { Ok(None) };
        };
        let has_access = mentions(
            inside.rest(),
            &["read", "write", "read_write", "readonly", "rw", "ro", "wo", "inout", "out"],
        );
        match list(&mut inside).ok().filter(|_| inside.is_done() && !has_access) {
            Some(axes) if axes.len() > 1 => {
                *cursor = after;
                let is_shape =
                    axes.len() <= MAX_AXES && axes[0].constant().is_none() && !is_part(cursor);
                let (shape, span) =
                    (Shape { at_least, ..Shape::exact(axes) }, cursor.span_since(start));
                let candidate = Candidate {
                    shape,
                    certainty: Certainty::Possible,
                    unit: Counted::Elements,
                    leads: leading,
                    end: span.range().end,
                    span,
                    offset: None,
                };
                return Ok(is_shape.then_some(candidate));
            }
            Some(_) => {}
            // The clauses inside are read one by one.
            None => return Ok(None),
        }
    }
    let enclosed = ahead.sees(&["("]);
    let Some(expr) = before_remark(&mut ahead).or_else(|| ahead.expr().ok()) else {
        return Ok(None);
    };
    let span = ahead.span_since(start);
    let unit = unit(&mut ahead);
    let is_whole =
        unit.is_some() || enclosed || ahead.ends_clause() || access::read(&mut { ahead }).is_some();
    let is_product = matches!(expr, Expr::Binary(Op::Mul, ..));
    if expr.is_condition()
        || is_part(&ahead)
        || (unit.is_none() && is_any(ahead.peek_word(), OTHER_UNITS))
        || (sign && unit.is_none())
        || (ahead.sees(&["=", ":"]) && !(is_product && ahead.sees(&[":"])))
        || !(is_whole || is_product)
        || (expr.constant().is_some() && !(named || unit.is_some() || (enclosed && leading)))
        || expr.constant().is_some_and(|count| count <= 0)
    {
        // Its inner parentheses must not be tried as shapes of their own.
        if matches!(expr, Expr::Binary(..)) && span.text().contains('(') {
            *cursor = ahead;
        }
        return Ok(None);
    }
    *cursor = ahead;
    let is_announced = named || unit.is_some() || is_product || (enclosed && leading);
    let certainty = if is_whole && is_announced && reads_as_size(&expr) {
        Certainty::Likely
    } else {
        Certainty::Possible
    };
    let mut axes = Vec::new();
    factors(expr, &mut axes);
    Ok(Some(Candidate {
        shape: Shape { at_least, ..Shape::exact(axes) },
        certainty,
        unit: unit.unwrap_or(Counted::Elements),
        leads: leading,
        span,
        end: cursor.span_since(start).range().end,
        offset: None,
    }))
}

/// Reads the `(n)` of `(n) - the result`, whose dash is no minus.
fn before_remark(cursor: &mut Cursor<'_>) -> Option<Expr> {
    cursor.attempt(|cursor| {
        let expr = cursor.group()?.expr().ok()?;
        let mut ahead = *cursor;
        let has_word = ahead.eat("-") && ahead.name().is_some();
        (has_word && unit(&mut ahead).is_none() && ahead.name().is_some()).then_some(expr)
    })
}

fn factors(expr: Expr, axes: &mut Vec<Expr>) {
    match expr {
        Expr::Binary(Op::Mul, left, right) => {
            factors(*left, axes);
            axes.push(*right);
        }
        other => axes.push(other),
    }
}

fn unit(cursor: &mut Cursor<'_>) -> Option<Counted> {
    if cursor.eat_any(&["elements", "element", "elems", "elem", "values", "entries", "items"]) {
        Some(Counted::Elements)
    } else if cursor.eat_any(&["floats", "float", "f32s", "f32 values", "f32"]) {
        Some(Counted::Floats)
    } else {
        cursor
            .eat_any(&["words", "word", "u32s", "u32 words", "u32", "uints"])
            .then_some(Counted::Words)
    }
}

/// Whether what follows makes a count that of a part, or one of several.
fn is_part(cursor: &Cursor<'_>) -> bool {
    !cursor.sees(&["per -"]) && cursor.sees(&["each", "per", "apiece", "/", "for each"])
}

/// Whether an expression looks like arithmetic on sizes, and not like words such as `in-place`.
fn reads_as_size(expr: &Expr) -> bool {
    match expr {
        Expr::Int(_) => true,
        Expr::Len(_) | Expr::Float(_) | Expr::IsPow2(_) => false,
        // In prose, `k << n` says that `k` is much the smaller.
        Expr::Binary(op, left, _) if op.shifts() => matches!(**left, Expr::Int(_)),
        Expr::Symbol(name) => {
            !name.contains('.') && (name.contains('_') || (name.len() == 1 && name != "a"))
        }
        Expr::Binary(Op::Mul | Op::CeilDiv, ..) => true,
        Expr::Wrap(_, inner) => reads_as_size(inner),
        Expr::Binary(_, left, right) => reads_as_size(left) && reads_as_size(right),
    }
}
