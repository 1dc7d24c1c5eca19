//! The params' words: `(n, eps_bits, _, _)`, alone or in rows.

use cera_contract::Expr;

use super::cursor::{Cursor, is_any};
use super::{access, types};
use crate::Diagnostic;
use crate::source::Span;

const FORM: &str = "params read `binding 2: params (n, scale_bits, _, _)`";

/// Calls that give a float's bits.
const BIT_CASTS: [&str; 5] = ["bitcast < u32 >", "bitcast", "asuint", "floatBitsToUint", "bits"];

/// The words of the params, in order.
#[derive(Clone, Debug)]
pub(crate) struct Tuple {
    pub words: Vec<Word>,
    pub span: Span,
}

/// One item of a [`Tuple`].
#[derive(Clone, Debug)]
pub(crate) struct Word {
    /// Its name without `_bits`. Padding and literals have none.
    pub name: Option<String>,
    /// Whether it holds the bits of a float.
    pub is_float: bool,
    /// What the launcher sets it to, as in `total = rows*cols`.
    pub value: Option<Expr>,
    /// The `1` of `[1] = (…)`, on the first word of that row.
    pub row: Option<u32>,
    pub span: Span,
}

/// Reads the tuples that come next, if any do. `typed` says that the line has given a type, so
/// that a remark in parentheses may follow it, and `is_params` that the words need no brackets.
pub(super) fn read(
    mut cursor: Cursor<'_>,
    typed: bool,
    is_params: bool,
) -> Option<Result<Tuple, Diagnostic>> {
    skip_qualifiers(&mut cursor);
    let start = cursor;
    if let Some(words) = cursor.attempt(components) {
        return Some(Ok(Tuple { words, span: cursor.span_since(start) }));
    }
    if let Some(words) = cursor.attempt(|cursor| bare_list(cursor).filter(|_| is_params)) {
        return Some(Ok(Tuple { words, span: cursor.span_since(start) }));
    }
    let mut words: Vec<Word> = Vec::new();
    loop {
        let mut ahead = cursor;
        let separated = ahead.eat_any(&[",", ";", "+"]) || ahead.at_line_start();
        let row = row_label(&mut ahead);
        let first = words.is_empty();
        if row.is_none() && !ahead.sees(&["(", "[", "{"]) {
            break;
        }
        let opening = ahead;
        match items(&mut ahead) {
            Ok(mut more) if first || row.is_some() || separated || more.len() > 1 => {
                more[0].row = row;
                words.append(&mut more);
                cursor = ahead;
            }
            Err(error) if row.is_some() || (first && !typed) || starts_list(opening) => {
                return Some(Err(error.help(FORM)));
            }
            _ => break,
        }
        // A remark may stand between one row and the next.
        let mut ahead = cursor;
        while row.is_some() && !ahead.is_done() {
            if (ahead.at_line_start() || ahead.sees(&[",", ";"])) && next_row(ahead) {
                cursor = ahead;
                break;
            }
            ahead.skip();
        }
    }
    // `n = count` only explains the name, unless `count` is another of the words.
    let names: Vec<_> = words.iter().filter_map(|word| word.name.clone()).collect();
    for word in &mut words {
        let own = word.name.clone();
        word.value.take_if(|value| {
            matches!(value, Expr::Symbol(name) if !names.contains(name) || own.as_ref() == Some(name))
        });
    }
    (!words.is_empty()).then(|| Ok(Tuple { words, span: cursor.span_since(start) }))
}

/// Reads several words with no brackets around them: `rows, cols`, or one on each line. A remark
/// may follow each.
fn bare_list(cursor: &mut Cursor<'_>) -> Option<Vec<Word>> {
    let mut words = Vec::new();
    loop {
        let (start, mut line) = (*cursor, cursor.line());
        let is_numbered = number(&mut line, words.len());
        line.bullet();
        let is_described = |it: Cursor<'_>| it.sees(&[":", "-", "—", "–", "//"]) || it.at_column();
        let mut found =
            line.attempt(|it| word(it, words.len()).ok()).or_else(|| bare_word(&mut line).ok())?;
        found.value.take_if(|value| matches!(value, Expr::Symbol(_)));
        words.push(found);
        let has_comma = line.eat(",");
        (has_comma || is_numbered || line.ends_clause() || is_described(line)).then_some(())?;
        if !has_comma || line.sees(&["-", "—", "–", "//", "("]) {
            let end = line;
            line.advance(line.rest().len());
            let mut next = start;
            next.advance(line.since(start).len());
            let is_numbered = number(&mut next, words.len());
            next.bullet();
            let is_item = is_numbered
                || (next.name().is_some()
                    && (next.ends_clause() || next.at_line_start() || is_described(next)));
            if !is_item {
                cursor.advance(end.since(start).len());
                return (words.len() > 1).then_some(words);
            }
        }
        cursor.advance(line.since(start).len());
    }
}

/// Reads the number of the word at `position`, in words or in bytes, before its name: `1:`, `[1]`.
fn number(cursor: &mut Cursor<'_>, position: usize) -> bool {
    let label = |cursor: &mut Cursor<'_>| {
        let is_open = cursor.eat("[");
        let number = cursor.number().filter(|_| !is_open || cursor.eat("]"))? as usize;
        cursor.eat_any(&[":", ".", ")"]);
        let is_named = { *cursor }.name().is_some();
        (is_named && [position, 4 * position].contains(&number)).then_some(())
    };
    cursor.attempt(label).is_some()
}

/// Reads a vector's words by their components, with no brackets: `.x = rows, params.y = cols`.
/// A remark may follow each.
fn components(cursor: &mut Cursor<'_>) -> Option<Vec<Word>> {
    let label = |cursor: &mut Cursor<'_>, component: &str| {
        cursor.attempt(|cursor| {
            cursor.eat_any(&[",", ";"]);
            cursor.attempt(|cursor| {
                cursor.name().filter(|_| cursor.touches() && cursor.sees(&["."]))
            });
            cursor.eat(".");
            (cursor.eat(component) && cursor.eat_any(&["=", ":"])).then_some(())
        })
    };
    let mut words = Vec::new();
    let mut ahead = *cursor;
    for component in ["x", "y", "z", "w"] {
        while label(&mut ahead, component).is_none() {
            if words.is_empty() || ahead.is_done() {
                return (!words.is_empty()).then_some(words);
            }
            ahead.skip();
        }
        words.push(bare_word(&mut ahead).ok()?);
        // `x = rows * cols` names no param.
        (!ahead.sees(&["*", "/", "+", "·", "×"])).then_some(())?;
        *cursor = ahead;
    }
    Some(words)
}

fn next_row(mut cursor: Cursor<'_>) -> bool {
    cursor.eat_any(&[",", ";"]);
    row_label(&mut cursor).is_some()
}

/// Passes what may stand between the type and the words: `, read`, `(uniform)`, `[2]`, `:`.
fn skip_qualifiers(cursor: &mut Cursor<'_>) {
    let qualifier = |cursor: &mut Cursor<'_>| {
        access::read(cursor).is_some()
            || cursor.eat_any(&["uniform", "storage", ",", ":", "=", "--", "-", "—", "–", "|", "│"])
            || cursor
                .attempt(|it| {
                    types::read(it).filter(|ty| {
                        ty.is_builtin() && !ty.span.text().chars().all(char::is_alphabetic)
                    })
                })
                .is_some()
    };
    let group = |cursor: &mut Cursor<'_>| {
        let is_length =
            cursor.sees(&["["]) && row_label(&mut { *cursor }).is_none_or(|row| row > 0);
        let mut inside = cursor.group().filter(|inside| inside.rest() != "0")?;
        while qualifier(&mut inside) || (is_length && inside.number().is_some()) {}
        inside.is_done().then_some(())
    };
    while qualifier(cursor) || cursor.attempt(group).is_some() {}
}

/// Reads `[1] =` or `p[1] =`.
pub(super) fn row_label(cursor: &mut Cursor<'_>) -> Option<u32> {
    cursor.attempt(|cursor| {
        cursor.name();
        cursor.eat("[").then_some(())?;
        cursor.number().filter(|_| cursor.eat("]") && cursor.eat_any(&["=", ":"]))
    })
}

/// Whether a bracket opens with `name,`, as a list does and a remark does not.
fn starts_list(mut cursor: Cursor<'_>) -> bool {
    cursor.skip();
    cursor.name().is_some() && cursor.eat(",")
}

/// Reads one bracketed list, or the single word of a row such as `[0] = n`. It is never empty.
fn items(cursor: &mut Cursor<'_>) -> Result<Vec<Word>, Diagnostic> {
    let brackets = [("(", ")"), ("[", "]"), ("{", "}")];
    let Some((_, close)) = brackets.into_iter().find(|(open, _)| cursor.eat(open)) else {
        return Ok(vec![bare_word(cursor)?]);
    };
    let mut words = Vec::new();
    loop {
        words.push(word(cursor, words.len())?);
        let comma = cursor.eat_any(&[",", ";"]);
        if cursor.eat(close) {
            return Ok(words);
        }
        if !comma {
            return Err(cursor.expected(&format!("`,` or `{close}`")));
        }
    }
}

fn word(cursor: &mut Cursor<'_>, position: usize) -> Result<Word, Diagnostic> {
    // In `(x = rows, y = cols)` the letters are the vector's components.
    cursor.attempt(|cursor| {
        cursor.eat(".");
        let labelled =
            cursor.eat(["x", "y", "z", "w"][position % 4]) && cursor.eat_any(&["=", ":"]);
        let mut ahead = *cursor;
        let is_type = types::read(&mut { ahead }).is_some_and(|ty| ty.is_builtin());
        ahead.skip();
        (labelled && !is_type && ahead.sees(&[",", ")"])).then_some(())
    });
    let mut word = bare_word(cursor)?;
    let start = *cursor;
    if cursor.eat_any(&[":", "as"]) {
        types::read(cursor).ok_or_else(|| cursor.expected("a type"))?;
        cursor.eat("bits");
    }
    cursor.attempt(|cursor| cursor.sees(&["("]).then(|| cursor.group())?);
    word.is_float |= super::cursor::mentions(cursor.since(start), &["f32", "float"]);
    if cursor.eat("=") {
        word.value = Some(cursor.expr()?);
    }
    Ok(word)
}

fn bare_word<'a>(cursor: &mut Cursor<'a>) -> Result<Word, Diagnostic> {
    let start = *cursor;
    let (mut name, mut value, mut is_float) = (None, None, false);
    let cast = |cursor: &mut Cursor<'a>| {
        cursor.eat_any(&BIT_CASTS).then_some(())?;
        let mut inside = cursor.group()?;
        inside.name().filter(|_| inside.is_done())
    };
    if let Some(float) = cursor.attempt(cast) {
        (name, is_float) = (Some(float), true);
    } else if let Some(number) = cursor.number() {
        value = (number != 0).then(|| number.into());
    } else if !cursor.eat_any(&["< unused >", "< pad >", "< padding >", "< reserved >", "-", "—"])
    {
        let whole =
            cursor.name().ok_or_else(|| start.expected("a param's name, or `_` for padding"))?;
        let stem = whole.split_at_checked(whole.len().saturating_sub(5));
        let stem =
            stem.filter(|(stem, suffix)| !stem.is_empty() && suffix.eq_ignore_ascii_case("_bits"));
        is_float = stem.is_some() || cursor.eat_any(&[". to_bits ( )"]);
        name = Some(stem.map_or(whole, |(stem, _)| stem)).filter(|name| !is_padding(name));
    }
    Ok(Word {
        name: name.map(str::to_owned),
        is_float,
        value,
        row: None,
        span: cursor.span_since(start),
    })
}

/// Whether a name says that its word is padding: `_`, `_pad1`, `unused`.
pub(crate) fn is_padding(name: &str) -> bool {
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '_');
    let bare = stem.trim_start_matches('_');
    is_any(bare, &["", "unused"]) || (bare != stem && may_be_padding(bare))
}

/// Whether a name is padding's if the code does not use it. A convolution's `pad` is a real param.
pub(crate) fn may_be_padding(name: &str) -> bool {
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '_');
    name.starts_with('_') || is_any(stem, &["pad", "padding", "reserved", "unused"])
}
