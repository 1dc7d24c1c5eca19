//! `// cera: allow(name, …) reason`, which silences warnings.

use std::ops::Range;
use std::sync::Arc;

use super::cursor::{Cursor, is_word};
use super::outline;
use crate::front::Unit;
use crate::source::{SourceFile, Span};
use crate::{Diagnostic, Warning};

/// The warnings that a shader silences.
#[derive(Default)]
pub(crate) struct Allowed {
    /// Each with the text that it covers, unless that is the whole shader.
    items: Vec<(Warning, Option<Span>)>,
    pub errors: Vec<Diagnostic>,
}

/// Where an `allow` starts in a line of a comment, with any comment marker of its own.
pub(super) fn find(line: &str) -> Option<usize> {
    line.match_indices("cera:").find_map(|(at, marker)| {
        let before = line[..at].trim_end();
        let is_quoted = before.ends_with(['`', '"']) || before.ends_with("`//");
        let is_allow = line[at + marker.len()..].trim_start().starts_with("allow");
        (is_allow && !is_quoted && !line[..at].ends_with(is_word))
            .then(|| before.trim_end_matches('/').len())
    })
}

impl Allowed {
    /// Reads every `allow` of a shader.
    pub fn read(unit: &Unit) -> Self {
        let mut allowed = Self::default();
        for file in super::files(unit).iter().filter(|file| file.text().contains("cera:")) {
            let text = file.text();
            for (number, item) in outline::declarations(file, &unit.inactive).iter().enumerate() {
                // On a line of its own, it is about the declaration below, or at the top about all.
                let start = item.above.first().map_or(item.head.start, |first| first.start);
                let is_top = number == 0 && file.path() == unit.file.path();
                let below = (!is_top).then_some(start..item.end);
                for piece in item.above.iter().chain(&item.among) {
                    allowed.comment(file, piece, |_| below.clone());
                }
                for piece in &item.within {
                    let next_line = |end: usize| line_around(text, (end + 1).min(text.len()));
                    allowed.comment(file, piece, |line| Some(next_line(line.end)));
                }
            }
        }
        allowed
    }

    /// Reads one comment. `alone` says what an `allow` covers that has a line to itself.
    fn comment(
        &mut self,
        file: &Arc<SourceFile>,
        piece: &Range<usize>,
        alone: impl Fn(&Range<usize>) -> Option<Range<usize>>,
    ) {
        let (text, mut start) = (file.text(), piece.start);
        for part in text[piece.clone()].split_inclusive('\n') {
            if let Some(at) = find(part) {
                let line = line_around(text, start);
                let is_alone = !text[line.start..start + at].contains(|c| is_word(c) || c == '}');
                let covered = if is_alone { alone(&line) } else { Some(line) };
                let cursor = Cursor::new(file, start, part.trim_end(), at);
                if let Err(error) = self.names(cursor, covered.map(|range| file.span(range))) {
                    self.errors.push(error);
                }
            }
            start += part.len();
        }
    }

    fn names(&mut self, mut cursor: Cursor<'_>, covered: Option<Span>) -> Result<(), Diagnostic> {
        const FORM: &str = "write `// cera: allow(unchecked_length) REASON`";
        while cursor.eat("/") {}
        if !cursor.eat_any(&["cera : allow ("]) {
            return Err(cursor.error("expected the name of a warning in parentheses").help(FORM));
        }
        loop {
            let at = cursor;
            let name = cursor.name().ok_or_else(|| at.expected("a warning's name").help(FORM))?;
            let warning = Warning::named(name).ok_or_else(|| {
                let names: Vec<_> =
                    Warning::ALL.iter().map(|(_, name)| format!("`{name}`")).collect();
                at.error(format!("there is no warning `{name}`"))
                    .help(format!("the warnings are {}", names.join(", ")))
            })?;
            self.items.push((warning, covered.clone()));
            if cursor.eat(")") {
                return Ok(());
            }
            if !cursor.eat(",") {
                return Err(cursor.expected("`,` or `)`").help(FORM));
            }
        }
    }

    /// Whether `finding` is silenced.
    pub fn covers(&self, finding: &Diagnostic) -> bool {
        let touches = |covered: &Span| {
            finding.labels.iter().any(|label| {
                label.span.file().path() == covered.file().path()
                    && label.span.range().start <= covered.range().end
                    && covered.range().start < label.span.range().end
            })
        };
        (self.items.iter()).any(|(name, covered)| {
            finding.name == Some(*name) && covered.as_ref().is_none_or(touches)
        })
    }
}

fn line_around(text: &str, at: usize) -> Range<usize> {
    let start = text[..at].rfind('\n').map_or(0, |end| end + 1);
    start..text[at..].find('\n').map_or(text.len(), |length| at + length)
}
