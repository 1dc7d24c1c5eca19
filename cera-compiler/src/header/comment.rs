//! Finds the comments that make a header, whatever their style.

use std::ops::Range;
use std::sync::Arc;

use super::cursor::Cursor;
use super::limits;
use crate::source::{SourceFile, Span};

/// Words that start a line which may stand above the header.
const PREAMBLE: [&str; 6] =
    ["enable", "requires", "diagnostic", "import", "module", "implementing"];

/// A run of comment lines.
///
/// Its text is the file's, with everything that is no comment text blanked out. So a directive that
/// wraps is one slice, and an offset in it is an offset in the file.
pub(super) struct Comment {
    file: Arc<SourceFile>,
    start: usize,
    text: String,
    /// The text of each line after its marker. A gap between two comments is an empty line.
    lines: Vec<Range<usize>>,
}

impl Comment {
    /// The comments above the file's first declaration, as far as `limit`.
    pub fn top(file: &Arc<SourceFile>, limit: usize) -> Self {
        let text = file.text();
        let mut pieces = Vec::new();
        let mut at = 0;
        loop {
            at = text.len() - text[at..].trim_start().len();
            let rest = &text[at..];
            if let Some(length) = comment_length(file, rest).filter(|_| at < limit) {
                pieces.push(at..at + length);
                at += length;
                // The rest cannot save a header that is too long.
                if at - pieces[0].start > limits::HEADER_BYTES {
                    return Self::new(file, &pieces);
                }
                continue;
            }
            let word = rest.split(|c: char| !c.is_alphanumeric() && c != '_').next();
            if !rest.starts_with('#') && !word.is_some_and(|word| PREAMBLE.contains(&word)) {
                return Self::new(file, &pieces);
            }
            let mut continued = true;
            for line in rest.split_inclusive('\n') {
                if !continued {
                    break;
                }
                at += line.len();
                continued = line.trim_end().ends_with('\\');
            }
        }
    }

    /// The comment above the declaration that holds `name`, with any among its attributes.
    /// The search starts at `from`, which is 0 or in the code of an earlier declaration.
    pub fn above(name: &Span, from: usize) -> Self {
        let (file, end) = (name.file(), name.range().start);
        let text = file.text();
        let mut pieces: Vec<Range<usize>> = Vec::new();
        let (mut at, mut line_has_code, mut in_declaration) = (from, from > 0, false);
        while let Some(c) = text[at..].chars().next().filter(|_| at < end) {
            if let Some(length) = comment_length(file, &text[at..]) {
                if !line_has_code {
                    if !in_declaration && pieces.last().is_some_and(|last| gap(text, last.end, at))
                    {
                        pieces.clear();
                    }
                    pieces.push(at..at + length);
                }
                at += length;
                continue;
            }
            match c {
                '\n' => line_has_code = false,
                ';' | '}' | '#' => {
                    pieces.clear();
                    (line_has_code, in_declaration) = (true, false);
                }
                _ if c.is_whitespace() => {}
                _ => (line_has_code, in_declaration) = (true, !pieces.is_empty()),
            }
            at += c.len_utf8();
        }
        Self::new(file, &pieces)
    }

    /// The comment that follows `place` on its line.
    pub fn trailing(place: &Span) -> Self {
        let (file, from) = (place.file(), place.range().start);
        let line = file.text()[from..].lines().next().unwrap_or_default();
        let piece = line.find(';').and_then(|end| {
            let rest = line[end + 1..].trim_start();
            let start = from + line.len() - rest.len();
            Some(start..start + comment_length(file, rest)?)
        });
        Self::new(file, piece.as_slice())
    }

    fn new(file: &Arc<SourceFile>, pieces: &[Range<usize>]) -> Self {
        let source = file.text();
        let start = pieces.first().map_or(0, |first| line_start(source, first.start));
        let mut comment =
            Comment { file: Arc::clone(file), start, text: String::new(), lines: Vec::new() };
        let mut previous: Option<usize> = None;
        for piece in pieces {
            if previous.is_some_and(|end| gap(source, end, piece.start)) {
                comment.push(piece.start..piece.start);
            }
            previous = Some(piece.end);
            let whole = &source[piece.clone()];
            let is_block = whole.starts_with("/*");
            let mut body = &whole[2..];
            if is_block {
                body = body.strip_suffix("*/").map_or(body, |body| body.trim_end_matches('*'));
            }
            let mut at = piece.start + 2;
            for (number, line) in body.split('\n').enumerate() {
                let text = match (number, is_block) {
                    (0, false) => line.trim_start_matches(['/', '!']),
                    (0, true) => line.trim_start_matches(['*', '!']),
                    _ => line.trim_start().strip_prefix('*').unwrap_or(line),
                };
                at += line.len();
                comment.push(at - text.len()..at);
                if comment.text.len() > limits::HEADER_BYTES {
                    return comment;
                }
                at += 1;
            }
        }
        comment
    }

    fn push(&mut self, line: Range<usize>) {
        let source = self.file.text();
        let skipped = &source.as_bytes()[self.start + self.text.len()..line.start];
        self.text.extend(skipped.iter().map(|&byte| if byte == b'\n' { '\n' } else { ' ' }));
        // Backticks are only typography: `[n]` is [n].
        self.text.push_str(&source[line.clone()].replace('`', " "));
        self.lines.push(line);
    }

    /// All of it.
    pub fn span(&self) -> Span {
        self.file.span(self.start..self.start + self.text.len())
    }

    /// The number of lines.
    pub fn len(&self) -> usize {
        self.lines.len()
    }

    /// A line as it was written, without its comment marker.
    pub fn line(&self, number: usize) -> &str {
        self.file.text()[self.lines[number].clone()].trim_end()
    }

    /// Whether a line holds no words, as an empty one or a rule of dashes.
    pub fn is_blank(&self, number: usize) -> bool {
        !self.line(number).contains(|c: char| c.is_alphanumeric() || "()[]{}_".contains(c))
    }

    /// The width of the white space that starts a line.
    pub fn indent(&self, number: usize) -> usize {
        let blanks = self.line(number).chars().take_while(|c| c.is_whitespace());
        blanks.fold(0, |width, c| if c == '\t' { width / 4 * 4 + 4 } else { width + 1 })
    }

    /// A cursor over the lines from `first` to `last`, both included.
    pub fn cursor(&self, first: usize, last: usize) -> Cursor<'_> {
        let text = &self.text[..self.lines[last].end - self.start];
        Cursor::new(&self.file, self.start, text.trim_end(), self.lines[first].start - self.start)
    }
}

/// The length of the comment that starts `text`, if one does.
fn comment_length(file: &SourceFile, text: &str) -> Option<usize> {
    if text.starts_with("//") {
        return Some(text.find('\n').unwrap_or(text.len()));
    }
    let bytes = text.strip_prefix("/*")?.as_bytes();
    let nests = file.path().extension().is_some_and(|extension| extension == "wgsl");
    let (mut depth, mut at) = (1, 0);
    while depth > 0 && at < bytes.len() {
        match &bytes[at..] {
            [b'*', b'/', ..] => (depth, at) = (depth - 1, at + 2),
            [b'/', b'*', ..] if nests => (depth, at) = (depth + 1, at + 2),
            _ => at += 1,
        }
    }
    Some(at + 2)
}

/// Whether a whole line lies between two offsets.
fn gap(text: &str, from: usize, to: usize) -> bool {
    text[from..to].matches('\n').nth(1).is_some()
}

fn line_start(text: &str, at: usize) -> usize {
    text[..at].rfind('\n').map_or(0, |end| end + 1)
}
