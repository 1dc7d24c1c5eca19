//! The lines that list things: `Where:`, `Requires:`, `Host:` and `Variant:`.

use cera_contract::Expr;

use super::Variant;
use super::cursor::Cursor;
use crate::Diagnostic;
use crate::source::Span;

/// Something that the header says, and where.
#[derive(Clone, Debug)]
pub(crate) struct Stated<T> {
    pub value: T,
    pub span: Span,
}

/// Reads items with commas between them. A remark may follow, after a dash, a full stop or `(`.
fn list<'a, T>(
    mut cursor: Cursor<'a>,
    form: &str,
    item: impl Fn(&mut Cursor<'a>) -> Result<T, Diagnostic>,
) -> Result<Vec<Stated<T>>, Diagnostic> {
    let mut items = Vec::new();
    loop {
        let start = cursor;
        // Each item may have a line of its own, with a bullet.
        let line = cursor.rest().find('\n').filter(|&end| {
            cursor.rest()[end..].trim_start().starts_with("- ") && start.sees(&["-"])
        });
        let mut within = line.map_or(cursor, |end| cursor.take(end));
        if within.rest().starts_with("- ") {
            within.skip();
        }
        let from = within;
        let value = item(&mut within).map_err(|error| error.help(form))?;
        items.push(Stated { value, span: within.span_since(from) });
        cursor.advance(within.since(start).len());
        if cursor.sees(&["("]) {
            cursor.group();
        }
        let separated = cursor.eat_any(&[", and", ",", ";", "and"]) || cursor.at_line_start();
        if cursor.is_done() || cursor.sees(&[".", "—", "–", "--"]) {
            return Ok(items);
        }
        if !separated {
            return Err(cursor.expected("`,` or the end of the line").help(form));
        }
    }
}

pub(super) fn definitions(cursor: Cursor<'_>) -> Result<Vec<Stated<(String, Expr)>>, Diagnostic> {
    list(cursor, "definitions read `Where: h_out = h / k, total = rows*cols`", |cursor| {
        let name = cursor.name().ok_or_else(|| cursor.expected("a name"))?;
        if !cursor.eat("=") {
            return Err(cursor.expected("`=`"));
        }
        Ok((name.to_owned(), cursor.expr()?))
    })
}

pub(super) fn conditions(cursor: Cursor<'_>) -> Result<Vec<Stated<Expr>>, Diagnostic> {
    list(
        cursor,
        "conditions read `Requires: k > 0, h % k == 0`; for prose, leave out the colon",
        |cursor| {
            let condition = cursor.expr()?;
            if !condition.is_condition() {
                return Err(cursor.expected("a comparison such as `>`, `<=` or `==`"));
            }
            Ok(condition)
        },
    )
}

pub(super) fn names(cursor: Cursor<'_>) -> Result<Vec<Stated<String>>, Diagnostic> {
    list(cursor, "host fields read `Host: rows, batch`; for prose, leave out the colon", |cursor| {
        cursor.name().map(str::to_owned).ok_or_else(|| cursor.expected("a name"))
    })
}

pub(super) fn variant(mut cursor: Cursor<'_>) -> Result<Stated<Variant>, Diagnostic> {
    const FORM: &str = "a variant reads `Variant: half = USE_F16, TILE=32`";
    let start = cursor;
    let name = cursor.name().ok_or_else(|| cursor.expected("the variant's name").help(FORM))?;
    let span = cursor.span_since(start);
    if !cursor.eat("=") {
        return Err(cursor.expected("`=`").help(FORM));
    }
    let defines = list(cursor, FORM, |cursor| {
        let name = cursor.name().ok_or_else(|| cursor.expected("a name to define"))?;
        if !cursor.eat("=") {
            return Ok((name.to_owned(), "1".to_owned()));
        }
        let value =
            cursor.rest().split(|c: char| c == ',' || c.is_whitespace()).next().unwrap_or_default();
        if value.is_empty() {
            return Err(cursor.expected("a value"));
        }
        cursor.advance(value.len());
        Ok((name.to_owned(), value.to_owned()))
    })?;
    for (position, define) in defines.iter().enumerate() {
        if let Some(first) =
            defines[..position].iter().find(|first| first.value.0 == define.value.0)
        {
            return Err(super::twice(
                &format!("`{}`", define.value.0),
                define.span.clone(),
                first.span.clone(),
            ));
        }
    }
    let defines = defines.into_iter().map(|define| define.value).collect();
    Ok(Stated { value: Variant { name: name.to_owned(), defines }, span })
}
