//! Reads slangc's errors and warnings.

use std::path::Path;
use std::sync::Arc;

use crate::front::compiled::same_file;
use crate::overlay::Overlay;
use crate::source::{SourceFile, Span};
use crate::{Diagnostic, Diagnostics};

/// The errors in `log`, at their places in `shader` and the files that it reads.
pub(super) fn errors(log: &str, shader: &Arc<SourceFile>, overlay: &Overlay) -> Diagnostics {
    let mut errors = findings(log, "error", shader, overlay);
    // slangc refuses each byte that is not UTF-8, even in a comment, and then what follows.
    if let Some(first) = errors.iter().find(|error| error.message.starts_with("invalid UTF-8")) {
        let message = "this file is in Latin-1 or a like encoding, which slangc cannot read".into();
        errors = vec![
            Diagnostic { message, help: Vec::new(), ..first.clone() }.help("save it as UTF-8"),
        ];
    }
    errors.into_iter().map(|error| crate::front::ir::placed(error, shader)).collect()
}

/// The findings in `log` of one level: `error` or `warning`.
pub(super) fn findings(
    log: &str,
    wanted: &str,
    shader: &Arc<SourceFile>,
    overlay: &Overlay,
) -> Vec<Diagnostic> {
    let mut found: Vec<Diagnostic> = Vec::new();
    let mut is_wanted = false;
    let span = |path: &str, line, column| {
        let is_shader = same_file(Path::new(path), shader.path());
        let file = if is_shader { Arc::clone(shader) } else { overlay.read(path.as_ref()).ok()? };
        word_at(&file, line, column)
    };
    for line in log.lines() {
        if let Some((level, message)) = title(line) {
            // Once a real error is known, slangc's notice that it gave up adds nothing.
            is_wanted = level.contains(wanted) && (found.is_empty() || level != "fatal error");
            found.extend(is_wanted.then(|| Diagnostic::error(message)));
        } else if let Some((place, message)) = old_style(line, wanted) {
            found.push(Diagnostic::error(message).label(span(place.0, place.1, None), ""));
        } else if let Some(last) = found.last_mut().filter(|_| is_wanted) {
            if let Some(place) = line.trim_start().strip_prefix("--> ") {
                let place = located(place).and_then(|(path, line, at)| span(path, line, at));
                *last = last.clone().label(place, "");
            } else if let Some(note) = underline(line)
                && let Some(label) = last.labels.last_mut().filter(|it| it.message.is_empty())
            {
                label.message = note.to_owned();
            }
        }
    }
    found
}

/// `error[E30015]: undefined identifier`
fn title(line: &str) -> Option<(&str, &str)> {
    let (head, message) = line.split_once(": ")?;
    let level = head.split('[').next()?;
    matches!(level, "error" | "fatal error" | "internal error" | "warning" | "note")
        .then_some((level, message))
}

/// `a.slang(3): error 30015: undefined identifier`, as releases before 2026 write it.
fn old_style<'a>(line: &'a str, level: &str) -> Option<((&'a str, usize), &'a str)> {
    let (place, rest) = line.split_once(&format!("): {level} "))?;
    let (path, number) = place.rsplit_once('(')?;
    Some(((path, number.parse().ok()?), rest.split_once(": ")?.1))
}

/// `  |    ^^ undefined identifier 'zz'.`
fn underline(line: &str) -> Option<&str> {
    let marks = line.trim_start().strip_prefix('|')?.trim_start().strip_prefix('^')?;
    Some(marks.trim_start_matches('^').trim())
}

/// `a.slang:3:7`
fn located(place: &str) -> Option<(&str, usize, Option<usize>)> {
    let (place, column) = place.rsplit_once(':')?;
    let (path, line) = place.rsplit_once(':')?;
    Some((path, line.parse().ok()?, column.parse().ok()))
}

/// The word at `column`, or the whole line.
fn word_at(file: &Arc<SourceFile>, line: usize, column: Option<usize>) -> Option<Span> {
    let whole = file.line_span(line)?;
    let skipped = column.and_then(|column| column.checked_sub(whole.column()));
    let Some((at, _)) = skipped.and_then(|skipped| whole.text().char_indices().nth(skipped)) else {
        return Some(whole);
    };
    let word = whole.text()[at..].split(|c: char| !c.is_alphanumeric() && c != '_').next()?;
    let start = whole.range().start + at;
    Some(file.span(start..start + word.len().max(1)))
}
