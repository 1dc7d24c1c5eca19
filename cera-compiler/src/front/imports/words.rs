//! Code as a list of words, each of which knows its place in the user's files.

use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use crate::Diagnostic;
use crate::front::lex::{Kind, lex};
use crate::front::line_map::Origin;
use crate::front::preprocess::Reader;
use crate::front::{Language, LineMap};
use crate::source::Span;

/// The longest gap between two words that [`write`] fills with spaces.
const GAP: usize = 256;

#[derive(Clone)]
pub(in crate::front) struct Word {
    pub text: Rc<str>,
    pub kind: Kind,
    pub span: Span,
    /// Whether it touches the word before it, as the parts of `1e-5` do.
    pub is_glued: bool,
    pub starts_line: bool,
}

/// The words of `text`, at the places that `locate` gives.
fn words(text: &str, locate: impl Fn(Range<usize>) -> Option<Span>) -> Vec<Word> {
    let mut end = None;
    let words = lex(text, Language::Wgsl).filter_map(|token| {
        Some(Word {
            text: token.text(text).into(),
            kind: token.kind,
            is_glued: end.replace(token.end) == Some(token.start),
            starts_line: token.starts_line,
            span: locate(token.range())?,
        })
    });
    words.collect()
}

/// The words of `text`, which stands for what the user wrote at `span`.
pub(super) fn standing_for(text: &str, span: &Span) -> Vec<Word> {
    let words = words(text, |_| Some(span.clone())).into_iter();
    words.map(|word| Word { starts_line: false, ..word }).collect()
}

/// The words of a preprocessed file, with the define's value for each `#{NAME}`, `#NAME` and `{{NAME}}`. One
/// that has no value becomes the single word `#NAME`, which is an error only in code that is used.
pub(super) fn read(
    text: &str,
    line_map: &LineMap,
    reader: &mut Reader,
) -> Result<Vec<Word>, Diagnostic> {
    let all = words(text, |range| line_map.locate(range.into()));
    let (mut rest, mut read) = (&all[..], Vec::<Word>::new());
    while let [first, ..] = rest {
        let text = |at: usize| rest.get(at).map_or("", |word| &word.text);
        let is_word = |at: usize| rest.get(at).is_some_and(|it| it.kind == Kind::Word);
        let (name, length) = match (text(0), text(1), text(3)) {
            ("{", "{", "}") if text(4) == "}" && is_word(2) => (text(2), 5),
            ("#", "{", "}") => (text(2), 4),
            ("#", "import" | "define_import_path", _) => ("", 1),
            ("#", name, _) if is_word(1) => (name, 2),
            _ => ("", 1),
        };
        let (used, after) = rest.split_at(length);
        rest = after;
        if length == 1 {
            read.push(first.clone());
            continue;
        }
        let mut span = joined(&first.span, &used[length - 1].span);
        // A template's hole may be filled with nothing.
        let value = if length == 5 { reader.text(name, &span) } else { reader.value(name, &span) };
        let Some(mut value) = value? else {
            read.push(Word { text: format!("#{name}").into(), span, ..first.clone() });
            continue;
        };
        // The value is text, which joins what it touches: `#{N}u`.
        let joins = |word: &Word| matches!(word.kind, Kind::Word | Kind::Number);
        if let Some(before) = read.pop_if(|before| first.is_glued && joins(before)) {
            (value, span) = (format!("{}{value}", before.text), joined(&before.span, &span));
        }
        if let [next, after @ ..] = rest
            && next.is_glued
            && joins(next)
        {
            (value, span, rest) = (value + &next.text, joined(&span, &next.span), after);
        }
        let start = read.len();
        read.extend(standing_for(&value, &span));
        read[start..].iter_mut().take(1).for_each(|it| it.starts_line = first.starts_line);
    }
    Ok(read)
}

/// The text for naga, and the way back from it.
pub(super) fn write(words: &[Word]) -> (String, LineMap) {
    let (mut text, mut line_map) = (String::new(), LineMap::default());
    let is_copy = |word: &Word| word.span.text() == &*word.text;
    let follows = |a: &Word, b: &Word| {
        let gap = b.span.range().start.checked_sub(a.span.range().end);
        Arc::ptr_eq(a.span.file(), b.span.file()) && gap.is_some_and(|gap| gap <= GAP)
    };
    for run in words.chunk_by(|a, b| follows(a, b) && is_copy(a) && is_copy(b)) {
        text.extend((!run[0].is_glued).then_some('\n'));
        let span = joined(&run[0].span, &run[run.len() - 1].span);
        let mut end = span.range().start;
        let origin = if is_copy(&run[0]) { Origin::Copied } else { Origin::Expanded };
        line_map.push(text.len(), origin(span));
        for word in run {
            text.extend(std::iter::repeat_n(' ', word.span.range().start - end));
            text.push_str(&word.text);
            end = word.span.range().end;
        }
    }
    (text, line_map)
}

/// From `first` to `last`, if they are in one file.
pub(super) fn joined(first: &Span, last: &Span) -> Span {
    match Arc::ptr_eq(first.file(), last.file()) {
        true => first.file().span(first.range().start..last.range().end.max(first.range().end)),
        false => first.clone(),
    }
}

/// Words whose brackets match.
pub(super) struct Code {
    pub words: Vec<Word>,
    /// For an opening bracket, where it closes; for any other word, its own place.
    closes: Vec<usize>,
}

impl Code {
    pub fn new(words: Vec<Word>) -> Result<Self, Diagnostic> {
        let (mut closes, mut open): (Vec<usize>, Vec<usize>) = ((0..words.len()).collect(), vec![]);
        let error = |at: usize, what: &str| {
            let Word { text, span, .. } = &words[at];
            Diagnostic::error(format!("this `{text}` {what}")).label(span.clone(), "")
        };
        for (at, word) in words.iter().enumerate() {
            let opening = match &*word.text {
                "(" | "[" | "{" => {
                    open.push(at);
                    continue;
                }
                ")" => "(",
                "]" => "[",
                "}" => "{",
                _ => continue,
            };
            match open.pop() {
                Some(start) if &*words[start].text == opening => closes[start] = at,
                Some(start) => {
                    let error = error(start, "is never closed");
                    return Err(error.label(word.span.clone(), "this comes first"));
                }
                None => return Err(error(at, "closes nothing")),
            }
        }
        match open.pop() {
            Some(start) => Err(error(start, "is never closed")),
            None => Ok(Code { words, closes }),
        }
    }

    /// The word at `at`, or nothing beyond either end.
    pub fn text(&self, at: usize) -> &str {
        self.words.get(at).map_or("", |word| &word.text)
    }

    pub fn is(&self, at: usize, kind: Kind) -> bool {
        self.words.get(at).is_some_and(|word| word.kind == kind)
    }

    /// The first word after the one at `at`, or after the brackets that it opens.
    pub fn after(&self, at: usize) -> usize {
        self.closes.get(at).unwrap_or(&at) + 1
    }

    /// The first word from `at` on that `is_wanted`, outside any new brackets; or else the end of
    /// the brackets around `at`.
    pub fn find(&self, mut at: usize, is_wanted: impl Fn(usize) -> bool) -> usize {
        while !is_wanted(at) && !matches!(self.text(at), "" | ")" | "]" | "}") {
            at = self.after(at);
        }
        at
    }

    /// The attributes that start at `at`, and the first word after them.
    pub fn attributes(&self, mut at: usize) -> (Vec<Range<usize>>, usize) {
        let mut attributes = Vec::new();
        while self.text(at) == "@" && self.is(at + 1, Kind::Word) {
            // What follows `@else` is a statement, which may start with a bracket.
            let has_arguments = self.text(at + 2) == "(" && self.text(at + 1) != "else";
            let end = if has_arguments { self.after(at + 2) } else { at + 2 };
            attributes.push(std::mem::replace(&mut at, end)..end);
        }
        (attributes, at)
    }

    /// The name that the keyword at `at` declares.
    pub fn declared(&self, at: usize) -> usize {
        match self.text(at + 1) {
            "<" => self.find(at, |it| matches!(self.text(it), ">" | ";")) + 1,
            _ => at + 1,
        }
    }

    /// The place of some words. Past the end it is that of the last.
    pub fn span(&self, range: Range<usize>) -> Span {
        let word = |at: usize| &self.words[at.min(self.words.len() - 1)].span;
        joined(word(range.start), word(range.end.max(range.start + 1) - 1))
    }

    pub fn error(&self, range: Range<usize>, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(message).label(self.span(range), "")
    }

    /// The text of some words that are passed over, with the comments that belong to them: the one
    /// on their last line, and with `above` those right above them.
    pub fn passed_over(&self, range: Range<usize>, above: bool) -> Span {
        let span = self.span(range);
        let (text, Range { mut start, mut end }) = (span.file().text(), span.range());
        let rest = text[end..].lines().next().unwrap_or_default();
        end += if rest.trim_start().starts_with("//") { rest.len() } else { 0 };
        let mut lines = text[..start].rsplit('\n');
        if let Some(indent) = lines.next().filter(|it| above && it.trim().is_empty()) {
            let comments = lines.take_while(|line| line.trim_start().starts_with("//"));
            start -= indent.len() + comments.map(|line| line.len() + 1).sum::<usize>();
        }
        span.file().span(start..end)
    }
}
