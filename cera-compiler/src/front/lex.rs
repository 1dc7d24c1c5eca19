//! Splits any of the three languages into words, numbers, strings and signs.

use std::ops::Range;

use super::Language;

/// What ends a `//` comment in WGSL.
const WGSL_BREAKS: &[char] = &['\n', '\x0b', '\x0c', '\u{85}', '\u{2028}', '\u{2029}'];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Word,
    Number,
    String,
    Sign,
    /// A block comment that is never closed. It runs to the end of the text.
    OpenComment,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Token {
    pub kind: Kind,
    pub start: usize,
    pub end: usize,
    /// Whether it is the first of its line. A `\` at a line's end joins the next to it.
    pub starts_line: bool,
}

impl Token {
    pub fn range(self) -> Range<usize> {
        self.start..self.end
    }

    pub fn text(self, source: &str) -> &str {
        &source[self.start..self.end]
    }
}

/// The tokens of `text`, without its comments.
pub(super) fn lex(text: &str, language: Language) -> impl Iterator<Item = Token> {
    let bytes = text.as_bytes();
    let (mut at, mut starts_line) = (0, true);
    std::iter::from_fn(move || {
        while at < bytes.len() {
            let start = at;
            at += 1;
            let kind = match &bytes[start..] {
                [b'\n', ..] => {
                    starts_line = true;
                    continue;
                }
                [b' ' | b'\t' | 0x0b | 0x0c, ..] => continue,
                // Unicode's next line, and its line and paragraph separators.
                [0xc2, 0x85, ..] if language == Language::Wgsl => {
                    at += 1;
                    continue;
                }
                [0xe2, 0x80, 0xa8 | 0xa9, ..] if language == Language::Wgsl => {
                    at += 2;
                    continue;
                }
                [b'\\', b'\n', ..] => {
                    at += 1;
                    continue;
                }
                [b'/', b'/', ..] => {
                    // In Slang and GLSL, as in C, a `\` carries a comment over to the next line.
                    let goes_on =
                        |end: usize| language != Language::Wgsl && bytes[end - 1] == b'\\';
                    let breaks = if language == Language::Wgsl { WGSL_BREAKS } else { &['\n'] };
                    let mut ends = text[start..].match_indices(breaks).map(|(end, _)| start + end);
                    at = ends.find(|&end| !goes_on(end)).unwrap_or(text.len());
                    continue;
                }
                [b'/', b'*', ..] => {
                    let end = comment_end(bytes, start + 2, language == Language::Wgsl);
                    at = end.unwrap_or(text.len());
                    if end.is_some() {
                        continue;
                    }
                    Kind::OpenComment
                }
                [b'"', rest @ ..] => {
                    at += string_length(rest);
                    Kind::String
                }
                [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => {
                    while at < bytes.len() && (is_word(bytes[at]) || bytes[at] == b'.') {
                        at += 1;
                    }
                    Kind::Number
                }
                [b'<', b'<', b'=', ..] | [b'>', b'>', b'=', ..] => {
                    at += 2;
                    Kind::Sign
                }
                [b'+' | b'-' | b'*' | b'/' | b'%' | b'&' | b'|' | b'^', b'=', ..]
                | [b'<' | b'>' | b'=' | b'!', b'=', ..]
                | [b'-', b'>', ..] => {
                    at += 1;
                    Kind::Sign
                }
                [a @ (b'+' | b'-' | b'&' | b'|' | b'<' | b'>' | b':' | b'#'), b, ..] if a == b => {
                    at += 1;
                    Kind::Sign
                }
                _ if is_word(bytes[start]) => {
                    while at < bytes.len() && is_word(bytes[at]) {
                        at += 1;
                    }
                    Kind::Word
                }
                _ => Kind::Sign,
            };
            let starts_line = std::mem::take(&mut starts_line);
            return Some(Token { kind, start, end: at, starts_line });
        }
        None
    })
}

/// The bytes of a string after its opening quote. One that is not closed ends with its line.
pub(crate) fn string_length(rest: &[u8]) -> usize {
    let mut at = 0;
    loop {
        match rest[at..] {
            [] | [b'\n', ..] => return at,
            [b'"', ..] => return at + 1,
            [b'\\', b'"' | b'\\' | b'\n', ..] => at += 2,
            _ => at += 1,
        }
    }
}

/// Every byte of a character beyond ASCII counts, so no token splits one.
fn is_word(byte: u8) -> bool {
    matches!(byte, b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | 0x80..)
}

fn comment_end(bytes: &[u8], mut at: usize, nests: bool) -> Option<usize> {
    let mut depth = 1;
    while depth > 0 {
        match bytes.get(at..at + 2)? {
            [b'*', b'/'] => (depth, at) = (depth - 1, at + 2),
            [b'/', b'*'] if nests => (depth, at) = (depth + 1, at + 2),
            _ => at += 1,
        }
    }
    Some(at)
}
