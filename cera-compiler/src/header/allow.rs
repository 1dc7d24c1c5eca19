//! `// cera: allow(name, …) reason`, which silences warnings and excuses properties.

use std::ops::Range;
use std::sync::Arc;

use cera_contract::Property;

use super::cursor::{Cursor, is_word};
use super::outline::{self, Declaration};
use crate::allowance::Allowance;
use crate::front::Unit;
use crate::source::{SourceFile, Span};
use crate::{Diagnostic, Warning};

/// The warnings that a shader silences, and the properties that it excuses.
#[derive(Debug, Default)]
pub(crate) struct Allowed {
    /// Each with the text that it covers, unless that is the whole shader.
    items: Vec<(Warning, Option<Span>)>,
    pub properties: Vec<Allowance>,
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
    /// Reads every `allow` of a shader and its includes.
    pub fn read(unit: &Unit) -> Self {
        let mut files = super::files(unit);
        for file in unit.line_map.files() {
            if files.iter().all(|known| !Arc::ptr_eq(known, file) && known.path() != file.path()) {
                files.push(Arc::clone(file));
            }
        }
        let mut allowed = Self::default();
        for file in files.iter().filter(|file| file.text().contains("cera:")) {
            let text = file.text();
            let declarations = outline::declarations(file, &unit.inactive);
            let code = &Code::new(file, &declarations, &unit.inactive);
            for (number, item) in declarations.iter().enumerate() {
                // On a line of its own, it is about the declaration below, or at the top about all.
                let start = item.above.first().map_or(item.head.start, |first| first.start);
                let is_top = number == 0 && file.path() == unit.file.path();
                let below = (!is_top).then_some(start..item.end);
                for piece in item.above.iter().chain(&item.among) {
                    allowed.comment(code, piece, |_| below.clone());
                }
                for piece in &item.within {
                    let next_line = |end: usize| line_around(text, (end + 1).min(text.len()));
                    allowed.comment(code, piece, |line| Some(next_line(line.end)));
                }
            }
        }
        allowed
    }

    /// Reads one comment. `alone` says where an `allow` that has a line to itself silences warnings.
    fn comment(
        &mut self,
        code: &Code<'_>,
        piece: &Range<usize>,
        alone: impl Fn(&Range<usize>) -> Option<Range<usize>>,
    ) {
        let (file, text, mut start) = (code.file, code.file.text(), piece.start);
        for part in text[piece.clone()].split_inclusive('\n') {
            if let Some(at) = find(part) {
                let line = line_around(text, start);
                let excused = code.at_or_after(line.start);
                let is_alone = !text[line.start..start + at].contains(|c| is_word(c) || c == '}');
                let covered = if is_alone { alone(&line) } else { Some(line) };
                let cursor = Cursor::new(file, start, part.trim_end(), at);
                let read = self.names(cursor, covered.map(|range| file.span(range)), &excused);
                self.errors.extend(read.err());
            }
            start += part.len();
        }
    }

    /// Reads the names and the reason. Warnings are silenced in `covered`, and properties in `line`.
    fn names(
        &mut self,
        mut cursor: Cursor<'_>,
        covered: Option<Span>,
        line: &Span,
    ) -> Result<(), Diagnostic> {
        const FORM: &str = "write `// cera: allow(unchecked_length) REASON`";
        while cursor.eat("/") {}
        let start = cursor;
        if !cursor.eat_any(&["cera : allow ("]) {
            let message = "expected the name of a warning or a property in parentheses";
            return Err(cursor.error(message).help(FORM));
        }
        let mut properties = Vec::new();
        loop {
            let at = cursor;
            let name = cursor.name().ok_or_else(|| at.expected("a name").help(FORM))?;
            match (Warning::named(name), Property::named(name)) {
                (Some(warning), _) => self.items.push((warning, covered.clone())),
                (_, Some(property)) => properties.push(Allowance {
                    property,
                    name: at.token(),
                    line: line.clone(),
                    lifts_error: false,
                }),
                _ => return Err(unknown(name, at)),
            }
            if cursor.eat(")") {
                break;
            }
            if !cursor.eat(",") {
                return Err(cursor.expected("`,` or `)`").help(FORM));
            }
        }
        if !properties.is_empty() && !cursor.rest().contains(char::is_alphanumeric) {
            let written = cursor.span_since(start);
            let help =
                format!("say on this line why the code is right: `// {} REASON`", written.text());
            return Err(Diagnostic::error("this `allow` gives no reason")
                .label(written, "")
                .help(help));
        }
        self.properties.append(&mut properties);
        Ok(())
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

fn unknown(name: &str, at: Cursor<'_>) -> Diagnostic {
    let quoted = |name: &str| format!("`{name}`");
    let warnings: Vec<_> = Warning::ALL.iter().map(|(_, name)| quoted(name)).collect();
    at.error(format!("there is no warning or property `{name}`"))
        .help(format!(
            "the properties are {}",
            Property::ALL.map(|it| quoted(it.name())).join(", ")
        ))
        .help(format!("the warnings are {}", warnings.join(", ")))
}

/// A file's code: its text, with spaces for its comments and for the branches that are passed over.
struct Code<'a> {
    file: &'a Arc<SourceFile>,
    bytes: Vec<u8>,
}

impl<'a> Code<'a> {
    fn new(file: &'a Arc<SourceFile>, declarations: &[Declaration], inactive: &[Span]) -> Self {
        let mut bytes = file.text().as_bytes().to_vec();
        let comments = declarations.iter().flat_map(|it| [&it.above, &it.among, &it.within]);
        let inactive = inactive.iter().filter(|span| span.file().path() == file.path());
        for range in comments.flatten().cloned().chain(inactive.map(Span::range)) {
            let piece = bytes.iter_mut().take(range.end).skip(range.start);
            piece.filter(|byte| **byte != b'\n').for_each(|byte| *byte = b' ');
        }
        Code { file, bytes }
    }

    /// The code of the first line that has any, from the line that starts at `start` on.
    fn at_or_after(&self, mut start: usize) -> Span {
        for line in self.bytes[start..].split_inclusive(|&byte| byte == b'\n') {
            let code = line.trim_ascii();
            if code.first().is_some_and(|&first| first != b'#') {
                let end = start + line.trim_ascii_end().len();
                return self.file.span(end - code.len()..end);
            }
            start += line.len();
        }
        self.file.span(start..start)
    }
}

fn line_around(text: &str, at: usize) -> Range<usize> {
    let start = text[..at].rfind('\n').map_or(0, |end| end + 1);
    start..text[at..].find('\n').map_or(text.len(), |length| at + length)
}
