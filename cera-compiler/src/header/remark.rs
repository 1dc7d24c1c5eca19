//! The rule for words that the grammar has no phrase for.
//!
//! A directive is made of phrases and remarks, and each of its tokens is in one or the other. A
//! remark must leave the meaning alone, so it holds no number, no operator, no word that does
//! arithmetic or sets a condition, and no symbol. Only the code can tell a symbol from a word, so
//! each word leaves a [`Doubt`] for the check to settle.

use super::cursor::{Cursor, is_any};
use crate::Diagnostic;
use crate::source::Span;

/// Words that work on a value as an operator does.
#[rustfmt::skip]
const OPERATORS: &[&str] = &[
    "times", "plus", "minus", "twice", "thrice", "double", "doubled", "triple", "tripled", "half",
    "halved", "quarter", "squared", "cubed", "multiplied", "divided", "mod", "modulo", "rounded",
    "round", "rounding", "ceil", "ceiling", "floor", "padded", "aligned", "more", "less", "fewer",
    "extra", "additional", "another", "least", "most", "max", "min", "maximum", "minimum", "capped",
    "clamped", "about", "approximately", "roughly", "if", "unless", "when", "whenever", "except",
    "or", "repeated", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten",
    "sixteen", "dozen", "hundred", "thousand", "million",
];
/// Words that do so on a count.
#[rustfmt::skip]
const ON_COUNTS: &[&str] = &[
    "per", "each", "every", "apiece", "all", "by", "else", "otherwise", "not", "never", "up",
    "down", "once", "several", "multiple",
];

/// A finding that stands only if all of some names are symbols of the kernel.
#[derive(Clone, Debug)]
pub(crate) struct Doubt {
    pub symbols: Vec<String>,
    pub finding: Diagnostic,
}

/// What a remark follows. That decides which words could change it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Subject {
    Count,
    Formula,
    Names,
}

/// The tokens of one directive that no phrase took.
pub(super) struct Remarks<'a> {
    subject: Subject,
    /// The first that could change the meaning, whatever the code holds.
    loud: Option<Span>,
    words: Vec<(&'a str, Span)>,
}

impl<'a> Remarks<'a> {
    pub fn new(subject: Subject) -> Self {
        Remarks { subject, loud: None, words: Vec::new() }
    }

    /// Takes the next token as part of a remark.
    pub fn pass(&mut self, cursor: &mut Cursor<'a>) {
        let start = *cursor;
        if cursor.eat_any(&[
            "all threads",
            "extra threads",
            "->",
            "=>",
            "→",
            "--",
            "//",
            "e . g .",
            "i . e .",
        ]) {
            return;
        }
        let is_loud = match cursor.peek_word() {
            _ if self.starts_addition(start) => true,
            "" => !cursor.rest().starts_with(|c| ",;:.()[]-—–'\"“”‘’!?#".contains(c)),
            word if word.starts_with(|c: char| c.is_ascii_digit()) => {
                if cursor.eat_any(&["16 - bit", "32 - bit", "64 - bit", "1D", "2D", "3D"]) {
                    return;
                }
                self.subject != Subject::Names
            }
            word if self.is_operator(word) && !is_compound(start) => true,
            _ => return self.compound(cursor),
        };
        cursor.skip();
        if is_loud {
            self.refuse(cursor.span_since(start));
        }
    }

    /// Notes a token that must not stand where it does.
    pub fn refuse(&mut self, span: Span) {
        self.loud.get_or_insert(span);
    }

    fn is_operator(&self, word: &str) -> bool {
        let is_times =
            word.strip_prefix(['x', 'X']).is_some_and(|rest| rest.parse::<u32>().is_ok());
        match self.subject {
            Subject::Count => is_times || is_operator(word),
            Subject::Formula => is_times || is_any(word, OPERATORS),
            Subject::Names => false,
        }
    }

    /// Whether more of the same comes next: `and one for the tail`, `(and even)`, `x batch`.
    fn starts_addition(&self, mut cursor: Cursor<'_>) -> bool {
        let opens = self.words.is_empty() && cursor.sees(&["and", "also"]);
        opens
            || cursor.sees(&["and one", "in y", "in z", "along y", "along z", "on y", "on z"])
            || (self.words.is_empty() && cursor.eat("x") && !cursor.ends_clause())
    }

    /// Takes a word, or several that are joined: `host-side`, `K/V`.
    fn compound(&mut self, cursor: &mut Cursor<'a>) {
        loop {
            let (start, word) = (*cursor, cursor.peek_word());
            let goes_on = is_compound(start);
            cursor.skip();
            if word != "a" || cursor.peek_word().is_empty() {
                self.words.push((word, cursor.span_since(start)));
            }
            if !goes_on {
                return;
            }
            cursor.skip();
        }
    }

    /// An error, or the doubts. `own` are symbols that a remark may speak of, and `line` is the
    /// directive as it was understood.
    pub fn judge(self, own: &[&str], line: &str) -> Result<Vec<Doubt>, Diagnostic> {
        if let Some(span) = self.loud {
            return Err(unread(span, line));
        }
        let mut seen = own.to_vec();
        let mut doubts = Vec::new();
        for (word, span) in self.words {
            if !seen.contains(&word) {
                seen.push(word);
                doubts.push(Doubt { symbols: vec![word.to_owned()], finding: unread(span, line) });
            }
        }
        Ok(doubts)
    }

    pub fn is_loud(&self) -> bool {
        self.loud.is_some()
    }
}

/// Whether `word` would change a count that it follows.
pub(super) fn is_operator(word: &str) -> bool {
    is_any(word, OPERATORS) || is_any(word, ON_COUNTS)
}

/// Whether a hyphen or a slash joins the next word to another.
pub(super) fn is_compound(mut cursor: Cursor<'_>) -> bool {
    cursor.name().is_some()
        && cursor.touches()
        && cursor.eat_any(&["-", "/"])
        && cursor.touches()
        && !cursor.peek_word().is_empty()
}

/// The error for text that could change what `line` means.
pub(super) fn unread(span: Span, line: &str) -> Diagnostic {
    let text = span.text().split_whitespace().collect::<Vec<_>>().join(" ");
    Diagnostic::error(format!("`{text}` could change what this line means, and cannot be read"))
        .label(span, "")
        .help(format!("write `{line}`, with all that matters in the formula"))
        .help("a remark with numbers or symbols goes in a paragraph of its own")
}
