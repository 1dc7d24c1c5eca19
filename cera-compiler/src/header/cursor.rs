//! A place in a comment's text, and the small words of the grammar.

use std::ops::Range;
use std::sync::Arc;

use cera_contract::{Expr, Op, ParseError};

use crate::Diagnostic;
use crate::source::{SourceFile, Span};

/// Reads tokens from comment text. It is `Copy`, so trying a spelling is reading from a copy.
#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    file: &'a Arc<SourceFile>,
    /// The offset of `text` in the file.
    base: usize,
    text: &'a str,
    /// The end of the last token read.
    at: usize,
}

type Parse = fn(&str) -> Result<(Expr, usize), ParseError>;

/// Comment text that outlives its comment.
#[derive(Clone, Debug)]
pub(super) struct Kept {
    file: Arc<SourceFile>,
    base: usize,
    text: String,
}

impl Kept {
    /// A cursor over the part that lies within some `bytes` of the file.
    pub fn cursor(&self, bytes: Range<usize>) -> Cursor<'_> {
        let offset = |at: usize| at.saturating_sub(self.base).min(self.text.len());
        Cursor::new(&self.file, self.base, &self.text[..offset(bytes.end)], offset(bytes.start))
    }
}

impl<'a> Cursor<'a> {
    pub fn new(file: &'a Arc<SourceFile>, base: usize, text: &'a str, at: usize) -> Self {
        Cursor { file, base, text, at: at.min(text.len()) }
    }

    /// The text from the next token on.
    pub fn rest(&self) -> &'a str {
        self.text[self.at..].trim_start()
    }

    /// The offset of the next token.
    pub fn position(&self) -> usize {
        self.text.len() - self.rest().len()
    }

    pub fn is_done(&self) -> bool {
        self.rest().is_empty()
    }

    /// Whether the next token touches the last one.
    pub fn touches(&self) -> bool {
        self.position() == self.at
    }

    /// Whether the next token starts a line.
    pub fn at_line_start(&self) -> bool {
        self.text[self.at..self.position()].contains('\n')
    }

    /// Whether the last token was `sign`.
    pub fn after(&self, sign: &str) -> bool {
        self.text[..self.at].trim_end().ends_with(sign)
    }

    /// Whether the next token starts a column: more than one space stands before it.
    pub fn at_column(&self) -> bool {
        // Blanked backticks are no gap, so the file's own text decides.
        let gap = &self.file.text()[self.base + self.at..self.base + self.position()];
        !gap.contains('\n') && (gap.contains("  ") || gap.contains('\t'))
    }

    /// A cursor over the rest of the next token's line.
    pub fn line(&self) -> Self {
        self.take(self.rest().find('\n').unwrap_or(self.rest().len()))
    }

    /// Reads the mark of an item in a list: `-`, `*`, `1.`.
    pub fn bullet(&mut self) -> bool {
        let found = self.attempt(|cursor| {
            let is_marked = cursor.eat_any(&["-", "*", "•", "+", "–"])
                || (cursor.number().is_some() && cursor.touches() && cursor.eat_any(&[".", ")"]));
            (is_marked && !cursor.touches()).then_some(())
        });
        found.is_some()
    }

    /// All that is left, to be read once the comment is gone.
    pub fn keep(&self) -> Kept {
        let (file, text) = (Arc::clone(self.file), self.rest().to_owned());
        Kept { file, base: self.base + self.position(), text }
    }

    /// The text that was read since `start`.
    pub fn since(&self, start: Cursor<'a>) -> &'a str {
        &self.text[start.position().min(self.at)..self.at]
    }

    /// The place of the text that was read since `start`.
    pub fn span_since(&self, start: Cursor<'a>) -> Span {
        let end = self.base + self.at;
        self.file.span(end - self.since(start).len()..end)
    }

    /// The place of all that is left.
    pub fn span(&self) -> Span {
        self.file.span(self.base + self.position()..self.base + self.text.len())
    }

    /// A cursor that ends `length` bytes after the next token's start.
    pub fn take(&self, length: usize) -> Self {
        Cursor { text: &self.text[..self.position() + length], ..*self }
    }

    pub fn advance(&mut self, bytes: usize) {
        self.at = self.position() + bytes;
    }

    /// Passes a word, or else one character.
    pub fn skip(&mut self) {
        let character = self.rest().chars().next().map_or(0, char::len_utf8);
        self.advance(self.peek_word().len().max(character));
    }

    /// Reads `token` in any letter case. One that ends in a letter must end a word.
    pub fn eat(&mut self, token: &str) -> bool {
        let found = self.rest().split_at_checked(token.len()).is_some_and(|(head, tail)| {
            head.eq_ignore_ascii_case(token)
                && !(token.ends_with(is_word) && tail.starts_with(is_word))
        });
        if found {
            self.advance(token.len());
        }
        found
    }

    /// Reads the first of `tokens` that comes next. Spaces in one stand for any white space.
    pub fn eat_any(&mut self, tokens: &[&str]) -> bool {
        let Some(first) = self.rest().as_bytes().first() else { return false };
        // The lists are long and the macro runs unoptimised, so the first byte rules most out.
        tokens.iter().any(|token| {
            token.as_bytes().first().is_some_and(|own| own.eq_ignore_ascii_case(first))
                && self
                    .attempt(|cursor| token.split(' ').all(|part| cursor.eat(part)).then_some(()))
                    .is_some()
        })
    }

    /// Whether one of `tokens` comes next.
    pub fn sees(&self, tokens: &[&str]) -> bool {
        { *self }.eat_any(tokens)
    }

    /// Runs `read`, and stays in place if it finds nothing.
    pub fn attempt<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let mut copy = *self;
        let found = read(&mut copy)?;
        *self = copy;
        Some(found)
    }

    /// The letters, digits and underscores that come next.
    pub fn peek_word(&self) -> &'a str {
        let rest = self.rest();
        &rest[..rest.len() - rest.trim_start_matches(is_word).len()]
    }

    /// Reads an identifier.
    pub fn name(&mut self) -> Option<&'a str> {
        let word = self.peek_word();
        word.starts_with(|c: char| !c.is_ascii_digit()).then(|| {
            self.advance(word.len());
            word
        })
    }

    pub fn number(&mut self) -> Option<u32> {
        let word = self.peek_word();
        let number = word.trim_end_matches('u').parse().ok()?;
        self.advance(word.len());
        Some(number)
    }

    /// Reads the longest expression that comes next.
    pub fn expr(&mut self) -> Result<Expr, Diagnostic> {
        self.parse(Expr::parse_prefix)
    }

    /// As [`expr`](Self::expr), where a formula is called for.
    pub fn formula(&mut self) -> Result<Expr, Diagnostic> {
        self.parse(Expr::parse_formula)
    }

    fn parse(&mut self, parse: Parse) -> Result<Expr, Diagnostic> {
        let (mut parsed, rest) = (parse(self.rest()), self.rest());
        // In `n - the length` the dash is no minus.
        if let Ok((Expr::Binary(..), length)) = parsed
            && let Some(dash) = rest[..length].rfind(" - ")
            && is_any(rest[dash + 3..length].trim(), &["the", "this", "its"])
        {
            parsed = parse(&rest[..dash]);
        }
        match parsed {
            Ok((expr, _)) if joins_numbers(&expr) => Err(self
                .error("`&&` and `||` join comparisons, and one side here is a number")
                .help("write each comparison out, as in `k == 2 || k == 4`")),
            Ok((expr, _)) if masks_conditions(&expr) => Err(self
                .error("`&` is for the bits of two numbers, and one side here is a condition")
                .help("write `&&` between conditions")),
            Ok((expr, length)) => {
                self.advance(length);
                Ok(expr)
            }
            Err(error) => {
                let mut there = *self;
                there.advance(error.offset);
                Err(there.error(error.message))
            }
        }
    }

    /// Reads a bracketed group, and returns a cursor over its inside.
    pub fn group(&mut self) -> Option<Self> {
        if !self.rest().starts_with(['(', '[', '{']) {
            return None;
        }
        let mut depth = 0;
        let (end, _) = self.rest().char_indices().find(|&(_, c)| {
            depth += nesting(c);
            depth == 0
        })?;
        let mut inside = self.take(end);
        inside.advance(1);
        self.advance(end + 1);
        Some(inside)
    }

    /// Whether a clause ends here: at punctuation, a dash or the end.
    pub fn ends_clause(&self) -> bool {
        self.is_done()
            || self.rest().starts_with([',', ';', ':', '.', '(', ')', '—', '–'])
            || self.sees(&["--", "│"])
            || (self.sees(&["|"]) && !self.sees(&["||"]))
            || self.sees(&["- the", "- this", "- its"])
    }

    /// The place of the next token.
    pub fn token(&self) -> Span {
        let mut end = *self;
        end.skip();
        end.span_since(*self)
    }

    /// An error at the next token.
    pub fn error(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(message).label(self.token(), "")
    }

    /// An error that says what should have come next.
    pub fn expected(&self, what: &str) -> Diagnostic {
        let mut end = *self;
        end.skip();
        self.error(match end.since(*self) {
            "" => format!("expected {what}, found the end"),
            found => format!("expected {what}, found `{found}`"),
        })
    }
}

/// Whether `&&` or `||` has an operand that is no condition, as in `k == 2 || 4`.
fn joins_numbers(expr: &Expr) -> bool {
    let Expr::Binary(op, left, right) = expr else { return false };
    [left, right]
        .into_iter()
        .any(|side| (matches!(op, Op::And | Op::Or) && !side.is_condition()) || joins_numbers(side))
}

fn masks_conditions(expr: &Expr) -> bool {
    expr.parts().any(
        |part| matches!(part, Expr::Binary(Op::BitAnd, a, b) if a.is_condition() || b.is_condition()),
    )
}

pub(super) fn is_word(c: char) -> bool {
    c == '_' || c.is_alphabetic() || c.is_ascii_digit()
}

/// How a character changes the depth of brackets.
pub(super) fn nesting(c: char) -> i32 {
    i32::from("([{".contains(c)) - i32::from(")]}".contains(c))
}

/// Whether `word` is one of `words`, in any letter case.
pub(super) fn is_any(word: &str, words: &[&str]) -> bool {
    words.iter().any(|known| known.eq_ignore_ascii_case(word))
}

/// Whether `text` holds one of `words`, in any letter case.
pub(super) fn mentions(text: &str, words: &[&str]) -> bool {
    text.split(|c| !is_word(c)).any(|word| is_any(word, words))
}
