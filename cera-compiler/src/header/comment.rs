//! Comments as lines of text, whatever their style.

use std::ops::Range;
use std::sync::Arc;

use super::cursor::Cursor;
use super::outline::{comment_length, gap};
use super::{allow, keyword, limits};
use crate::source::{SourceFile, Span};

/// A run of comment lines.
///
/// Its text is the file's, with everything that is no comment text blanked out. So a directive that
/// wraps is one slice, and an offset in it is an offset in the file.
pub(super) struct Comment {
    file: Arc<SourceFile>,
    start: usize,
    text: String,
    /// A gap between two comments is an empty line. A keyword within a line starts one of its own.
    lines: Vec<Line>,
}

struct Line {
    /// Its text, after the comment marker.
    range: Range<usize>,
    indent: usize,
    follows_text: bool,
}

impl Comment {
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

    /// The text of `pieces`, which are whole comments in the order of the file.
    pub fn new(file: &Arc<SourceFile>, pieces: &[Range<usize>]) -> Self {
        let source = file.text();
        let start = pieces.first().map_or(0, |first| first.start);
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
                // The rest cannot save a header that is too long.
                if comment.text.len() > limits::HEADER_BYTES {
                    return comment;
                }
                at += 1;
            }
        }
        comment
    }

    fn push(&mut self, mut line: Range<usize>) {
        let source = self.file.text();
        if let Some(at) = allow::find(&source[line.clone()]) {
            line.end = line.start + at;
            if source[line.clone()].trim().is_empty() {
                return;
            }
        }
        let text = &source[line.clone()];
        let skipped = &source.as_bytes()[self.start + self.text.len()..line.start];
        self.text.extend(skipped.iter().map(|&byte| if byte == b'\n' { '\n' } else { ' ' }));
        self.text.push_str(&without_typography(text));
        let blanks = text.chars().take_while(|c| c.is_whitespace());
        let indent =
            blanks.fold(0, |width, c| if c == '\t' { width / 4 * 4 + 4 } else { width + 1 });
        let mut from = line.start;
        for to in keyword::within(text).map(|at| line.start + at).chain([line.end]) {
            self.lines.push(Line { range: from..to, indent, follows_text: from > line.start });
            from = to;
        }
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
        self.file.text()[self.lines[number].range.clone()].trim_end()
    }

    /// The place of a line.
    pub fn line_span(&self, number: usize) -> Span {
        self.file.span(self.lines[number].range.clone())
    }

    /// Whether a line holds no words, as an empty one or a rule of dashes.
    pub fn is_blank(&self, number: usize) -> bool {
        !self.line(number).contains(|c: char| c.is_alphanumeric() || "()[]{}_".contains(c))
    }

    /// The width of the white space that starts a line.
    pub fn indent(&self, number: usize) -> usize {
        self.lines[number].indent
    }

    /// Whether a line starts at a keyword, in the middle of a line of the file.
    pub fn follows_text(&self, number: usize) -> bool {
        self.lines[number].follows_text
    }

    /// A cursor over the lines from `first` to `last`, both included.
    pub fn cursor(&self, first: usize, last: usize) -> Cursor<'_> {
        let text = &self.text[..self.lines[last].range.end - self.start];
        let at = self.lines[first].range.start - self.start;
        Cursor::new(&self.file, self.start, text.trim_end(), at)
    }
}

/// `text` with spaces for its rules, backticks and bold type: `[n]` is [n]. A byte that could not
/// be decoded is a space too, and `undecoded` sees to it that none was an operator.
fn without_typography(text: &str) -> String {
    if text.trim().chars().count() > 2 && text.chars().all(|c| " -=─═~".contains(c)) {
        return " ".repeat(text.len());
    }
    // Stars that stand alone, or between spaces, are a power.
    let is_bold = text.matches("**").count().is_multiple_of(2) && !text.contains(" ** ");
    let text = text.replace('`', " ").replace(char::REPLACEMENT_CHARACTER, "   ");
    if is_bold { text.replace("**", "  ") } else { text }
}
