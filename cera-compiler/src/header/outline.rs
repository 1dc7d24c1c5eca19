//! Where a file's comments stand: above which declaration, or within it.
//!
//! It only matches brackets, so it serves all three languages.

use std::ops::Range;

use super::cursor::{is_word, mentions};
use crate::source::{SourceFile, Span};

/// Words that start a line which may stand above the header.
const PREAMBLE: [&str; 6] =
    ["enable", "requires", "diagnostic", "import", "module", "implementing"];

/// One declaration at module scope. The last of a file may be empty, and only hold comments.
#[derive(Default)]
pub(super) struct Declaration {
    /// The comments since the declaration before it.
    pub above: Vec<Range<usize>>,
    /// The comments among its attributes and arguments.
    pub among: Vec<Range<usize>>,
    /// The comments in its body, and after code on a line.
    pub within: Vec<Range<usize>>,
    /// Its code, up to its body.
    pub head: Range<usize>,
    /// The end of its code.
    pub end: usize,
}

impl Declaration {
    /// Its signature, if it is a function.
    pub fn signature<'a>(&self, file: &'a SourceFile) -> Option<&'a str> {
        let head = &file.text()[self.head.clone()];
        let has_body = file.text()[self.head.end..].starts_with('{');
        let is_block = mentions(head, &["struct", "cbuffer", "layout"]);
        (has_body && head.contains('(') && !is_block).then_some(head)
    }

    pub fn is_binding(&self, file: &SourceFile) -> bool {
        mentions(&file.text()[self.head.clone()], &["binding", "register"])
    }
}

/// The declarations of `file`, without what stands in its `inactive` branches. There is always one.
pub(super) fn declarations(file: &SourceFile, inactive: &[Span]) -> Vec<Declaration> {
    let (text, bytes) = (file.text(), file.text().as_bytes());
    let inactive = inactive.iter().filter(|span| span.file().path() == file.path());
    let mut inactive = inactive.map(Span::range).peekable();
    let (mut done, mut next) = (Vec::<Declaration>::new(), Declaration::default());
    let (mut at, mut depth) = (0, 0usize);
    // `is_open`: the code of `next` has begun. `is_aside`: the line is a preprocessor's or a preamble.
    let (mut is_open, mut is_aside, mut line_has_code) = (false, false, false);
    while at < bytes.len() {
        if let Some(skipped) = inactive.next_if(|range| range.start <= at) {
            at = at.max(skipped.end);
            line_has_code = true;
            continue;
        }
        let byte = bytes[at];
        if byte == b'/'
            && let Some(length) = comment_length(file, &text[at..])
        {
            let list = match done.last_mut() {
                Some(last) if line_has_code && !is_open => &mut last.within,
                _ if line_has_code || depth > 0 => &mut next.within,
                _ if is_open => &mut next.among,
                _ => &mut next.above,
            };
            list.push(at..at + length);
            at += length;
            continue;
        }
        at += 1;
        match byte {
            b'\\' if bytes.get(at) == Some(&b'\n') => at += 1,
            b'\n' => (is_aside, line_has_code) = (false, false),
            _ if byte.is_ascii_whitespace() || is_aside => {}
            b'#' if !line_has_code => (is_aside, line_has_code) = (true, true),
            _ if !is_open && done.is_empty() && starts_preamble(text.get(at - 1..)) => {
                (is_aside, line_has_code) = (true, true)
            }
            _ => {
                if !std::mem::replace(&mut is_open, true) {
                    next.head = at - 1..at - 1;
                }
                line_has_code = true;
                if depth == 0 && matches!(byte, b'{' | b';') {
                    next.head.end = at - 1;
                }
                match byte {
                    // What a namespace holds stands at module scope.
                    b'{' if depth == 0 && text[next.head.clone()].starts_with("namespace") => {}
                    b'{' => depth += 1,
                    b'}' => depth = depth.saturating_sub(1),
                    b';' => {}
                    b'"' => {
                        at += crate::front::string_length(&bytes[at..]);
                        continue;
                    }
                    _ => continue,
                }
                if depth == 0 {
                    (next.end, is_open) = (at, false);
                    done.push(std::mem::take(&mut next));
                }
            }
        }
    }
    if !is_open {
        next.head = text.len()..text.len();
    }
    done.push(Declaration { end: text.len(), ..next });
    done
}

fn starts_preamble(text: Option<&str>) -> bool {
    let word = text.and_then(|text| text.split(|c| !is_word(c)).next());
    word.is_some_and(|word| PREAMBLE.contains(&word))
}

/// Cuts comments into runs, at each line between two of them.
pub(super) fn runs<'a>(
    file: &'a SourceFile,
    comments: &'a [Range<usize>],
) -> impl DoubleEndedIterator<Item = &'a [Range<usize>]> {
    comments.chunk_by(|a, b| !gap(file.text(), a.end, b.start))
}

/// Whether a whole line lies between two offsets.
pub(super) fn gap(text: &str, from: usize, to: usize) -> bool {
    text[from..to].matches('\n').nth(1).is_some()
}

/// The length of the comment that starts `text`, if one does.
pub(super) fn comment_length(file: &SourceFile, text: &str) -> Option<usize> {
    if text.starts_with("//") {
        return Some(text.find('\n').unwrap_or(text.len()));
    }
    let bytes = text.strip_prefix("/*")?.as_bytes();
    let nests = crate::source::is_wgsl(file.path());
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
