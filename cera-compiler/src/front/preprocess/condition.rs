//! The integer expression of an `#if`, as in C.

use super::macros::Piece;
use crate::front::lex::Kind;
use crate::front::limits;

/// The operators, loosest first.
const BINARY: [&[&str]; 10] = [
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<", "<=", ">", ">="],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];

/// `None` after an overflow or a division by zero, which `&&`, `||` and `?` may yet skip.
type Value = Option<i64>;

/// Whether the condition holds. Its macros are expanded already, so any name left counts as 0.
pub(super) fn holds(pieces: &[Piece]) -> Result<bool, String> {
    let mut parser = Parser { pieces, depth: 0 };
    let value = parser.choice()?;
    if let Some(extra) = parser.pieces.first() {
        return Err(format!("expected an operator, found `{}`", extra.text));
    }
    Ok(value.ok_or("it overflows or divides by zero")? != 0)
}

struct Parser<'a> {
    pieces: &'a [Piece],
    depth: usize,
}

impl Parser<'_> {
    fn eat(&mut self, text: &str) -> bool {
        let found = self.pieces.first().is_some_and(|piece| &*piece.text == text);
        self.pieces = &self.pieces[usize::from(found)..];
        found
    }

    fn expect(&mut self, text: &str) -> Result<(), String> {
        if self.eat(text) { Ok(()) } else { Err(format!("expected `{text}`")) }
    }

    fn nested(&mut self, parse: fn(&mut Self) -> Result<Value, String>) -> Result<Value, String> {
        if self.depth == limits::NESTING {
            return Err(format!("it nests too deeply: the limit is {}", limits::NESTING));
        }
        self.depth += 1;
        let value = parse(self);
        self.depth -= 1;
        value
    }

    fn choice(&mut self) -> Result<Value, String> {
        let condition = self.binary(0)?;
        if !self.eat("?") {
            return Ok(condition);
        }
        let yes = self.nested(Self::choice)?;
        self.expect(":")?;
        let no = self.nested(Self::choice)?;
        Ok(condition.and_then(|condition| if condition != 0 { yes } else { no }))
    }

    fn binary(&mut self, level: usize) -> Result<Value, String> {
        let Some(operators) = BINARY.get(level) else { return self.operand() };
        let mut left = self.binary(level + 1)?;
        while let Some(operator) = operators.iter().find(|operator| self.eat(operator)) {
            left = apply(operator, left, self.binary(level + 1)?);
        }
        Ok(left)
    }

    fn operand(&mut self) -> Result<Value, String> {
        let piece = self.pieces.split_off_first().ok_or("expected a value")?;
        Ok(match (&*piece.text, piece.kind) {
            ("(", _) => {
                let value = self.nested(Self::choice)?;
                self.expect(")")?;
                value
            }
            ("!", _) => self.nested(Self::operand)?.map(|value| i64::from(value == 0)),
            ("~", _) => self.nested(Self::operand)?.map(|value| !value),
            ("-", _) => self.nested(Self::operand)?.and_then(i64::checked_neg),
            ("+", _) => self.nested(Self::operand)?,
            (name, Kind::Word) => Some(i64::from(name == "true")),
            (text, _) => Some(integer(text).ok_or(format!("expected an integer, found `{text}`"))?),
        })
    }
}

fn integer(text: &str) -> Value {
    let digits = text.trim_end_matches(['u', 'U', 'i', 'l', 'L']);
    match digits.as_bytes() {
        [b'0', b'x' | b'X', ..] => i64::from_str_radix(&digits[2..], 16).ok(),
        [b'0', _, ..] => i64::from_str_radix(digits, 8).ok(),
        _ => digits.parse().ok(),
    }
}

fn apply(operator: &str, left: Value, right: Value) -> Value {
    let a = left?;
    match operator {
        "||" => return Some(i64::from(a != 0 || right? != 0)),
        "&&" => return Some(i64::from(a != 0 && right? != 0)),
        _ => {}
    }
    let b = right?;
    match operator {
        "|" => Some(a | b),
        "^" => Some(a ^ b),
        "&" => Some(a & b),
        "==" => Some(i64::from(a == b)),
        "!=" => Some(i64::from(a != b)),
        "<" => Some(i64::from(a < b)),
        "<=" => Some(i64::from(a <= b)),
        ">" => Some(i64::from(a > b)),
        ">=" => Some(i64::from(a >= b)),
        "<<" => a.checked_shl(b.try_into().ok()?),
        ">>" => a.checked_shr(b.try_into().ok()?),
        "+" => a.checked_add(b),
        "-" => a.checked_sub(b),
        "*" => a.checked_mul(b),
        "/" => a.checked_div(b),
        _ => a.checked_rem(b),
    }
}
