//! The [remark](super::remark) rule for the free text around a shape.
//!
//! That text describes the data, so numbers and symbols are at home in it: "in [0, 1]", "scaled by
//! k", "the K cache". A quantity is a *stray* where it counts: after an operator or a word such as
//! "each of", or before one such as "floats" or "per". A factor of the shape is only said again.

use cera_contract::{Expr, Op, Type};

use super::cursor::{Cursor, is_any};
use super::quantity::{self, NUMBERS, SIGNS, is_plural, is_share};
use super::remark::{Doubt, is_compound, unread};
use super::shape::{Candidate, Counted, OTHER_UNITS};
use super::types::{self, Element};
use super::{access, symbols};
use crate::source::Span;
use crate::{Diagnostic, Fix};

const PUNCTUATION: &[&str] = &["-", "=", "→", "←", "<-", "//", "#", "\"", "'", "["];
const SIZES: &[&str] = &["length", "len", "size", "total"];
const PADDED: &[&str] = &["padded", "rounded", "aligned", "up"];
/// Words that cannot follow a shape directly without changing it.
#[rustfmt::skip]
const TIES: &[&str] = &[
    "each", "per", "apiece", "or", "if", "when", "unless", "except", "for each", "for every",
    "followed", "then", "bytes", "bits", "rounded", "aligned", "padded to", "at least", "at most",
];
/// Words that change a length when they are a clause of their own.
#[rustfmt::skip]
const AMOUNTS: &[&str] = &[
    "or more", "or fewer", "or less", "or larger", "or longer", "or shorter", "or smaller",
    "at least", "at most", "minimum", "maximum", "min", "max", "doubled", "double", "halved", "half",
    "squared", "rounded up", "rounded down", "in bytes", "bytes",
];
/// Words that do so whatever follows them in their clause.
const ADDITIONS: &[&str] =
    &["times", "plus", "minus", "twice", "and then", "then", "followed by", "preceded by"];
/// Words after which a quantity counts.
#[rustfmt::skip]
const LEADS: &[&str] = &[
    "times", "plus", "minus", "extra", "each", "every", "per", "else", "otherwise", "or", "least",
    "most", "length", "len", "size", "total", "stride", "offset", "holds", "needs", "repeated",
];
/// Words after which it counts, if they follow the shape directly.
const LINKS: &[&str] = &["of", "by", "with", "for", "in", "over", "across", "and", "to", "up"];
/// Words after which it counts, with "of" between.
#[rustfmt::skip]
const WHOLES: &[&str] = &[
    "each", "multiple", "multiples", "copies", "sets", "arrays", "batches", "length", "records",
    "structs", "header", "lists", "runs",
];
/// Words before which it counts.
#[rustfmt::skip]
const TAILS: &[&str] = &[
    "wide", "long", "deep", "copies", "floats", "components", "channels", "of them", "in all",
    "in total",
];

/// The strays of one binding's line.
pub(super) struct Strays<'a> {
    /// The line as it was understood.
    line: &'a str,
    /// The shape's count, and then its factors from the last to the first.
    factors: Vec<Expr>,
    pub found: Vec<Doubt>,
}

/// The words of a clause up to some token, without its articles. A formula is an empty word.
#[derive(Default)]
struct Clause<'a> {
    words: Vec<&'a str>,
    /// Whether it is the first after the shape.
    is_first: bool,
}

impl Clause<'_> {
    /// The word that stands so many places before the token.
    fn back(&self, places: usize) -> &str {
        self.words.len().checked_sub(places).map_or("", |at| self.words[at])
    }

    fn has(&self, words: &[&str]) -> bool {
        self.words.iter().any(|word| is_any(word, words))
    }

    /// The word, if there is only one.
    fn only(&self) -> Option<&str> {
        (self.words.len() == 1).then(|| self.words[0])
    }
}

impl<'a> Strays<'a> {
    /// With no `shape`, only conditions and definitions are strays.
    pub fn new(line: &'a str, shape: Option<&Candidate>) -> Self {
        let (mut factors, mut pending) =
            (Vec::new(), Vec::from_iter(shape.map(|it| it.shape.elements())));
        while let Some(factor) = pending.pop() {
            if let Expr::Binary(Op::Mul, left, right) = &factor {
                pending.extend([(**left).clone(), (**right).clone()]);
            }
            factors.push(factor);
        }
        Strays { line, factors, found: Vec::new() }
    }

    fn report(&mut self, span: Span, value: Option<&Expr>) {
        let symbols = value.into_iter().flat_map(Expr::symbols).map(str::to_owned).collect();
        self.found.push(Doubt { symbols, finding: unread(span, self.line) });
    }

    /// Judges the text up to a shape.
    pub fn before(&mut self, cursor: Cursor<'_>) {
        let text = cursor.rest().trim_end_matches(['(', ' ']);
        let mut words = text.split_whitespace().rev();
        let (last, factor) = (words.next().unwrap_or_default(), words.next().unwrap_or_default());
        let mut at = cursor;
        at.advance(text.len() - last.len());
        let is_sign = SIGNS.iter().chain(&["<", "<=", "≤", "~", "≈"]).any(|it| last.ends_with(it));
        if is_sign || is_any(last, &["times", "plus", "minus"]) {
            self.report(at.token(), None);
        } else if matches!(last, "x" | "-" | "–") {
            // These are operators only after a quantity.
            let factor = if is_any(factor, &NUMBERS) { "2" } else { factor.trim_end_matches(')') };
            factor.parse().iter().for_each(|value| self.report(at.token(), Some(value)));
        }
        self.scan(cursor, false);
    }

    /// Judges the text after `shape`, whose buffer holds `element`.
    pub fn after(&mut self, mut cursor: Cursor<'_>, shape: &Candidate, element: &Type) {
        while cursor.eat(")") || cursor.attempt(access::read).is_some() {}
        let is_scalar = matches!(element, Type::Scalar(_)) && shape.unit == Counted::Elements;
        let is_word = !is_compound(cursor)
            && (cursor.sees(TIES) || (is_scalar && self.is_other_unit(cursor)));
        let is_sign =
            cursor.peek_word().is_empty() && !cursor.ends_clause() && !cursor.sees(PUNCTUATION);
        let mut next = cursor;
        let is_times = next.eat("x") && !next.ends_clause() && !is_plural(next.peek_word());
        if is_word || is_sign || is_times {
            self.report(cursor.token(), None);
        }
        cursor.eat_any(&["=>", "="]);
        self.scan(cursor, true);
    }

    /// Whether the words after a shape make it count more than scalars: "rows", "(re, im) pairs".
    fn is_other_unit(&self, cursor: Cursor<'_>) -> bool {
        // `[n][2] pairs` and `[m][k] rows` say what the axes are.
        let is_explained = self.factors.get(1).is_some_and(|last| {
            last.constant().is_some() || cursor.sees(&["rows", "columns", "cols", "frames"])
        });
        let is_vector = types::read(&mut { cursor }).is_some_and(|ty| {
            matches!(ty.elements[0], Element::Known(Type::Vector { .. } | Type::Matrix { .. }))
        });
        let mut next = cursor;
        let is_qualified = next.group().is_some()
            || next.name().is_some_and(|it| types::packed_bits(it).is_none());
        let is_tuple =
            is_qualified && next.sees(&["pairs", "triples", "triplets", "quads", "tuples"]);
        !is_explained && (is_vector || is_tuple || cursor.sees(OTHER_UNITS))
    }

    /// Finds the strays in a text. `follows_shape` says that it starts right after the shape.
    pub fn scan(&mut self, mut cursor: Cursor<'_>, follows_shape: bool) {
        let mut clause = Clause { is_first: follows_shape, ..Clause::default() };
        while !cursor.is_done() {
            let start = cursor;
            let is_index = cursor.touches() && !clause.words.is_empty() && cursor.sees(&["[", "("]);
            if (is_index && cursor.group().is_some()) || cursor.eat_any(&["//", "->", "the", "all"])
            {
                continue;
            }
            if !self.factors.is_empty() && is_addition(cursor, &clause) {
                self.report(cursor.token(), None);
            }
            let is_plain =
                cursor.sees(LEADS) || cursor.sees(LINKS) || cursor.sees(&["if", "when", "x"]);
            if self.statement(&mut cursor, &clause) {
                clause.words.push("");
            } else if let Some(value) =
                cursor.attempt(|it| quantity::read(it).filter(|_| !is_plain))
            {
                if self.counts(&value, start, cursor, &clause) {
                    self.report(cursor.span_since(start), Some(&value));
                }
                clause.words.push(if let Expr::Symbol(_) = value {
                    cursor.since(start)
                } else {
                    ""
                });
            } else {
                let is_break = cursor.ends_clause() || (cursor.sees(&["-"]) && !cursor.touches());
                cursor.skip();
                match cursor.since(start) {
                    ":" | "=" if is_any(clause.back(1), SIZES) => {}
                    // After a colon stands what the word before it names.
                    token if !is_break || (token == ":" && !clause.words.is_empty()) => {
                        clause.words.push(token)
                    }
                    _ => {
                        clause.is_first &= clause.words.is_empty();
                        clause.words.clear();
                    }
                }
            }
        }
    }

    /// Passes a condition or a definition. Made of symbols, it belongs on a line of its own.
    fn statement(&mut self, cursor: &mut Cursor<'_>, clause: &Clause<'_>) -> bool {
        let start = *cursor;
        let names = |value: &Expr| value.symbols().map(str::to_owned).collect::<Vec<_>>();
        let condition = |it: &mut Cursor<'_>| {
            symbols::condition(it).ok().map(|value| (format!("Requires: {value}"), names(&value)))
        };
        let definition = |it: &mut Cursor<'_>| {
            let (name, value) = symbols::definition(it).ok().filter(|_| !start.sees(SIZES))?;
            Some((format!("Where: {name} = {value}"), [names(&value), vec![name]].concat()))
        };
        let Some((line, symbols)) =
            cursor.attempt(condition).or_else(|| cursor.attempt(definition))
        else {
            return false;
        };
        // "only read when k > 0" sets no condition, but "(if k > 0)" makes the shape depend on one.
        let is_supposed = clause.has(&["if", "when", "unless", "for", "while"]);
        let finding = if is_supposed && clause.only().is_some() && !self.factors.is_empty() {
            unread(cursor.span_since(start), self.line)
        } else if is_supposed || symbols.is_empty() {
            return true;
        } else {
            Diagnostic::error("a binding's line cannot hold a condition or a definition")
                .label(cursor.span_since(start), "")
                .help(format!("write `{line}` on a line of its own"))
                .fix(Fix::move_to_line(&cursor.span_since(start), &line))
        };
        self.found.push(Doubt { symbols, finding });
        true
    }

    /// Whether `value`, which stands from `start` to `next`, counts elements.
    fn counts(
        &self,
        value: &Expr,
        start: Cursor<'_>,
        next: Cursor<'_>,
        clause: &Clause<'_>,
    ) -> bool {
        let Some(count) = self.factors.first().filter(|_| value.constant() != Some(0)) else {
            return false;
        };
        if is_term(value, start, next, clause) {
            return true;
        }
        let mut beyond = next;
        let noun = beyond.name().unwrap_or_default();
        let is_shared =
            is_share(next) || (is_share(beyond) && (is_plural(noun) || value.constant().is_some()));
        let is_of_each = clause.back(1) == "of" && clause.back(2) == "each";
        let is_repeated =
            self.factors.contains(value) && !(value == count && (is_shared || is_of_each));
        let is_range =
            start.sees(&["["]) && is_any(clause.back(1), &["in", "range", "within", "to", "into"]);
        if is_repeated || is_range || value.constant() == Some(1) {
            return false;
        }
        let is_led = match clause.back(1) {
            "of" if is_any(clause.back(2), WHOLES) || is_any(clause.back(2), OTHER_UNITS) => true,
            "to" if clause.has(PADDED) => true,
            "in" => clause.is_first && clause.only().is_some() && is_plural(noun),
            word => {
                is_any(word, LEADS)
                    || (clause.is_first && clause.only().is_some() && is_any(word, LINKS))
            }
        };
        let is_tailed = next.sees(TAILS)
            && !is_compound(next)
            && !is_any(clause.back(1), &["of", "first", "last", "into", "from", "over"]);
        let is_formula = matches!(value, Expr::Binary(Op::Add | Op::Mul, ..));
        let is_correction =
            is_formula && value.symbols().any(|name| count.symbols().any(|own| own == name));
        let is_clause = clause.words.is_empty()
            && (is_formula
                || is_plural(noun)
                || start.sees(&["["])
                || (next.ends_clause() && !next.sees(&[":"])));
        is_shared || is_led || is_tailed || is_correction || is_clause
    }
}

/// Whether `value`, which stands from `start` to `next`, is joined to the shape by arithmetic.
fn is_term(value: &Expr, start: Cursor<'_>, next: Cursor<'_>, clause: &Clause<'_>) -> bool {
    // "- 1" takes one away, but "-1 marks the end".
    let is_whole = next.ends_clause() || next.sees(&["elements", "floats"]);
    let follows_dash = (start.after("-") || start.after("–"))
        && clause.words.len() <= usize::from(clause.back(1) == "-");
    (follows_dash
        && is_whole
        && (value.constant().is_some() || !clause.words.is_empty())
        && !start.touches())
        || clause.only().is_some_and(|word| SIGNS.contains(&word) || word == "x")
        || is_any(clause.back(1), &["times", "plus", "minus", "extra"])
        || (clause.is_first && clause.back(1) == "and")
        || next.sees(&["more", "extra", "additional", "times"])
}

/// Whether the next token changes a length by itself, after the words of `clause`.
fn is_addition(cursor: Cursor<'_>, clause: &Clause<'_>) -> bool {
    if !clause.words.is_empty() {
        return cursor.sees(&["multiple of", "power of"]) && clause.has(PADDED);
    }
    let mut next = cursor;
    let is_amount = next.eat_any(AMOUNTS)
        && (next.ends_clause() || next.sees(&["that", "as", "if", "when", "for"]));
    let is_emphasis = cursor.rest().starts_with('*')
        && cursor.rest()[1..].starts_with(char::is_alphabetic)
        && cursor.rest()[1..].contains('*');
    // `x2`, `2x` and `2×`.
    let word = cursor.peek_word();
    let is_multiple = (word.contains('x') || cursor.rest()[word.len()..].starts_with('×'))
        && word.trim_matches('x').parse::<u32>().is_ok_and(|factor| factor > 1);
    is_amount || is_multiple || (cursor.sees(SIGNS) && !is_emphasis) || cursor.sees(ADDITIONS)
}
