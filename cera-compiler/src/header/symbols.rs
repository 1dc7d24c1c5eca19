//! The lines that list things: `Where:`, `Requires:`, `Assumes:`, `Host:` and `Variant:`.
//!
//! ```text
//! list = item { [remark] ("," | ";" | "and" | new line) [bullet] item } [remark]
//! ```

use cera_contract::{Expr, Op};

use super::Variant;
use super::cursor::{Cursor, nesting};
use super::keyword::Keyword;
use super::remark::{Doubt, Remarks, Subject};
use crate::Diagnostic;
use crate::source::Span;

/// Something that the header says, and where.
#[derive(Clone, Debug)]
pub(crate) struct Stated<T> {
    pub value: T,
    pub span: Span,
}

/// The items of a list, and what its remarks leave in doubt.
pub(super) type Listed<T> = Result<(Vec<Stated<T>>, Vec<Doubt>), Diagnostic>;

type Item<T> = fn(&mut Cursor<'_>) -> Result<T, Diagnostic>;

/// Whether a line starts with an item.
pub(super) fn starts_item<T>(cursor: Cursor<'_>, item: Item<T>) -> bool {
    let mut line = cursor.line();
    line.bullet();
    item(&mut line).is_ok()
}

/// The text up to the next line that starts an item of its own, so that a bullet is no minus.
fn own_lines<'a, T>(cursor: Cursor<'a>, item: Item<T>) -> Cursor<'a> {
    let text = cursor.rest();
    let is_end = |&end: &usize| {
        let mut next = cursor;
        next.advance(end);
        let head = text[..end].trim_end();
        head.chars().map(nesting).sum::<i32>() <= 0
            && !head.ends_with(|c| "+-*/%·×&|<>=".contains(c))
            && starts_item(next, item)
    };
    text.match_indices('\n').map(|(end, _)| end).find(is_end).map_or(cursor, |end| cursor.take(end))
}

pub(super) fn list<'a, T>(
    mut cursor: Cursor<'a>,
    remarks: &mut Remarks<'a>,
    item: Item<T>,
) -> Result<Vec<Stated<T>>, Diagnostic> {
    let mut items = Vec::new();
    loop {
        // At the start of a line, a dash before a name is a bullet even with no space after it.
        let is_dashed = cursor.at_line_start()
            && cursor
                .rest()
                .strip_prefix('-')
                .is_some_and(|it| it.starts_with(char::is_alphabetic));
        _ = cursor.bullet() || (is_dashed && cursor.eat("-"));
        let (start, mut own) = (cursor, own_lines(cursor, item));
        items.push(Stated { value: item(&mut own)?, span: own.span_since(start) });
        while own.sees(&["("]) && !own.at_line_start() {
            let mut inside = own.group().ok_or_else(|| own.error("this `(` is never closed"))?;
            while !inside.is_done() {
                remarks.pass(&mut inside);
            }
        }
        let gives_reason =
            own.sees(&[", so", ", because", ", since", ", as", ", which", ", i . e"]);
        let is_separated = !gives_reason && own.eat_any(&[", and", ",", ";", "and"]);
        let is_remark = own.ends_clause() || own.sees(&["//", "#", "|", "so", "because", "since"]);
        if !is_separated && !is_remark {
            return Err(own.expected("`,` or the end of the line"));
        }
        if !is_separated || own.sees(&["(", ".", "—", "–", "--"]) && !starts_item(own, item) {
            while !own.is_done() {
                remarks.pass(&mut own);
            }
        }
        cursor.advance(own.since(start).len());
        if cursor.is_done() {
            return Ok(items);
        }
    }
}

pub(super) fn joined<T>(items: &[Stated<T>], text: impl Fn(&T) -> String) -> String {
    items.iter().map(|item| text(&item.value)).collect::<Vec<_>>().join(", ")
}

pub(super) fn definition(cursor: &mut Cursor<'_>) -> Result<(String, Expr), Diagnostic> {
    let name = cursor.name().ok_or_else(|| cursor.expected("a name"))?;
    if !cursor.eat("=") {
        return Err(cursor.expected("`=`"));
    }
    let start = *cursor;
    Ok((name.to_owned(), whole_numbers(cursor.formula()?, cursor.span_since(start))?))
}

fn whole_numbers(expr: Expr, span: Span) -> Result<Expr, Diagnostic> {
    if !expr.leaves().any(|leaf| matches!(leaf, Expr::Float(_))) {
        return Ok(expr);
    }
    let error = Diagnostic::error("expressions hold whole numbers only").label(span, "");
    Err(error.help("floats are compared after `Requires:`"))
}

pub(super) fn definitions(cursor: Cursor<'_>) -> Listed<(String, Expr)> {
    const FORM: &str = "definitions read `Where: h_out = h / k, total = rows*cols`";
    let mut remarks = Remarks::new(Subject::Formula);
    let items = list(cursor, &mut remarks, definition).map_err(|error| error.help(FORM))?;
    let line = format!("Where: {}", joined(&items, |(name, value)| format!("{name} = {value}")));
    let names = items.iter().map(|item| &item.value);
    let own: Vec<_> =
        names.flat_map(|(name, value)| value.symbols().chain([name.as_str()])).collect();
    let doubts = remarks.judge(&own, &line)?;
    Ok((items, doubts))
}

pub(super) fn condition(cursor: &mut Cursor<'_>) -> Result<Expr, Diagnostic> {
    let start = *cursor;
    whole_numbers(requirement(cursor)?, cursor.span_since(start))
}

/// A condition that may compare floats.
pub(super) fn requirement(cursor: &mut Cursor<'_>) -> Result<Expr, Diagnostic> {
    let condition = cursor.formula()?;
    if !condition.is_condition() {
        return Err(cursor.expected("a comparison such as `>`, `<=` or `==`"));
    }
    Ok(condition)
}

pub(super) fn conditions(cursor: Cursor<'_>, keyword: Keyword, item: Item<Expr>) -> Listed<Expr> {
    let form = match keyword {
        Keyword::Assumes => {
            "assumptions read `Assumes: ids < vocab`, where a buffer's name stands for each element"
        }
        _ => "conditions read `Requires: k > 0, h % k == 0, r == 2 || r == 4`",
    };
    let mut remarks = Remarks::new(Subject::Formula);
    let items = list(cursor, &mut remarks, item).map_err(|error| error.help(form))?;
    let line = format!("{}: {}", keyword.text(), joined(&items, Expr::to_string));
    // As a word, "and" could bind more tightly than `||`, or less.
    let is_bare_or = |item: &&Stated<Expr>| {
        let mut depth = 0;
        matches!(item.value, Expr::Binary(Op::Or, ..))
            && item.span.text().chars().any(|c| {
                depth += nesting(c);
                depth == 0 && c == '|'
            })
    };
    for pair in items.windows(2) {
        let between =
            &pair[0].span.file().text()[pair[0].span.range().end..pair[1].span.range().start];
        if let Some(item) = pair.iter().find(is_bare_or).filter(|_| between.trim() == "and") {
            return Err(Diagnostic::error("`and` beside `||` can be read in two ways")
                .label(item.span.clone(), "")
                .help(format!("write `{line}`, or use `&&`")));
        }
    }
    let doubts = remarks.judge(&[], &line)?;
    Ok((items, doubts))
}

pub(super) fn name(cursor: &mut Cursor<'_>) -> Result<String, Diagnostic> {
    let name = cursor.name().ok_or_else(|| cursor.expected("a name"))?;
    if !cursor.ends_clause() && !cursor.at_line_start() && !cursor.sees(&["and", "//"]) {
        return Err(cursor.expected("`,` or the end of the line"));
    }
    Ok(name.to_owned())
}

pub(super) fn names(cursor: Cursor<'_>) -> Listed<String> {
    const FORM: &str = "host fields read `Host: rows, batch`; for prose, leave out the colon";
    let mut remarks = Remarks::new(Subject::Names);
    let items = list(cursor, &mut remarks, name).map_err(|error| error.help(FORM))?;
    remarks.judge(&[], &format!("Host: {}", joined(&items, String::clone)))?;
    Ok((items, Vec::new()))
}

fn define(cursor: &mut Cursor<'_>) -> Result<(String, String), Diagnostic> {
    let mut ahead = *cursor;
    if ahead.name().is_none() || !ahead.eat("=") {
        return Ok((name(cursor)?, "1".to_owned()));
    }
    let name = cursor.peek_word();
    let value = ahead.rest().split(|c: char| c == ',' || c.is_whitespace()).next();
    let value = value.filter(|it| !it.is_empty()).ok_or_else(|| ahead.expected("a value"))?;
    ahead.advance(value.len());
    *cursor = ahead;
    Ok((name.to_owned(), value.to_owned()))
}

pub(super) fn variant(mut cursor: Cursor<'_>) -> Result<Stated<Variant>, Diagnostic> {
    const FORM: &str = "a variant reads `Variant: half = USE_F16, TILE=32`";
    let start = cursor;
    let name = cursor.name().ok_or_else(|| cursor.expected("the variant's name").help(FORM))?;
    let span = cursor.span_since(start);
    if !cursor.eat("=") {
        return Err(cursor.expected("`=`").help(FORM));
    }
    let mut remarks = Remarks::new(Subject::Names);
    let defines = list(cursor, &mut remarks, define).map_err(|error| error.help(FORM))?;
    let text = joined(&defines, |(name, value)| format!("{name}={value}"));
    remarks.judge(&[], &format!("Variant: {name} = {text}"))?;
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
