//! Reads an expression, in the documented spelling and in those that people use.

use std::str::FromStr;

use super::{Expr, Float, Op};
use crate::Scalar;

/// The deepest nesting of parentheses and calls. It bounds the parser's recursion.
const MAX_NESTING: usize = 64;
/// The most operators in one expression. It bounds the recursion of everything that walks a tree.
const MAX_OPERATORS: usize = 512;

const AMPERSAND: &str = "write `&&` between conditions, or `(a & b)` for the bits of two numbers";

/// Longer signs stand before their prefixes.
const SIGNS: [(&str, Op); 25] = [
    ("||", Op::Or),
    ("&&", Op::And),
    ("&", Op::BitAnd),
    ("<<", Op::Shl),
    (">>", Op::Shr),
    ("==", Op::Eq),
    ("!=", Op::Ne),
    ("≠", Op::Ne),
    ("<=", Op::Le),
    ("≤", Op::Le),
    (">=", Op::Ge),
    ("≥", Op::Ge),
    ("<", Op::Lt),
    (">", Op::Gt),
    ("+", Op::Add),
    ("-", Op::Sub),
    ("−", Op::Sub),
    ("*", Op::Mul),
    ("·", Op::Mul),
    ("⋅", Op::Mul),
    ("∙", Op::Mul),
    ("×", Op::Mul),
    ("/", Op::Div),
    ("÷", Op::Div),
    ("%", Op::Rem),
];

/// Why some text is not an expression.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct ParseError {
    /// The byte of the text at which reading stopped.
    pub offset: usize,
    /// What was wrong there.
    pub message: String,
}

impl FromStr for Expr {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let mut parser = Parser { is_formula: true, ..Parser::new(text) };
        let expr = parser.whole()?;
        if parser.rest().is_empty() { Ok(expr) } else { Err(parser.expected("an operator")) }
    }
}

impl Expr {
    /// Reads the expression that `text` starts with, and returns it with its length in bytes.
    ///
    /// It ends before the first thing that is no operator, so `n / 2 floats` gives `n / 2`.
    /// As prose may follow, a decimal is no operand, and `&` before a word ends it outside a call.
    ///
    /// ```
    /// let text = "n / 2 floats each";
    /// let (expr, length) = cera_contract::Expr::parse_prefix(text)?;
    /// assert_eq!((expr.to_string().as_str(), &text[length..]), ("n / 2", " floats each"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn parse_prefix(text: &str) -> Result<(Expr, usize), ParseError> {
        let mut parser = Parser::new(text);
        Ok((parser.whole()?, parser.at))
    }

    /// As [`parse_prefix`](Self::parse_prefix), where the text is known to start with a formula.
    pub fn parse_formula(text: &str) -> Result<(Expr, usize), ParseError> {
        let mut parser = Parser { is_formula: true, ..Parser::new(text) };
        Ok((parser.whole()?, parser.at))
    }
}

struct Parser<'a> {
    text: &'a str,
    /// The end of the last token read.
    at: usize,
    nesting: usize,
    operators: usize,
    is_formula: bool,
    /// How many calls are open.
    calls: usize,
    /// Where the last decimal starts.
    decimal: usize,
}

impl<'a> Parser<'a> {
    fn new(text: &'a str) -> Self {
        Parser { text, at: 0, nesting: 0, operators: 0, is_formula: false, calls: 0, decimal: 0 }
    }

    /// An expression in which each decimal is compared with a symbol.
    fn whole(&mut self) -> Result<Expr, ParseError> {
        let expr = self.expression(0)?;
        let decimals = expr.leaves().filter(|leaf| matches!(leaf, Expr::Float(_))).count();
        let compared = expr.parts().filter(|part| match part {
            Expr::Binary(op, left, right) if op.is_comparison() => matches!(
                (&**left, &**right),
                (Expr::Float(_), Expr::Symbol(_)) | (Expr::Symbol(_), Expr::Float(_))
            ),
            _ => false,
        });
        if compared.count() < decimals {
            let message = "expressions hold whole numbers only, but to compare a float param with";
            return Err(ParseError { offset: self.decimal, message: message.to_owned() });
        }
        Ok(expr)
    }

    fn rest(&self) -> &'a str {
        self.text[self.at..].trim_start()
    }

    fn advance(&mut self, bytes: usize) {
        self.at = self.text.len() - self.rest().len() + bytes;
    }

    fn eat(&mut self, token: &str) -> bool {
        let found = self.rest().starts_with(token);
        if found {
            self.advance(token.len());
        }
        found
    }

    fn expect(&mut self, token: &str) -> Result<(), ParseError> {
        if self.eat(token) { Ok(()) } else { Err(self.expected(&format!("`{token}`"))) }
    }

    fn error(&self, message: String) -> ParseError {
        ParseError { offset: self.text.len() - self.rest().len(), message }
    }

    fn expected(&self, what: &str) -> ParseError {
        let rest = self.rest();
        self.error(match (word(rest), rest.chars().next()) {
            (_, None) => format!("expected {what}, found the end"),
            ("", Some(found)) => format!("expected {what}, found `{found}`"),
            (found, _) => format!("expected {what}, found `{found}`"),
        })
    }

    fn count(&mut self, operators: usize) -> Result<(), ParseError> {
        self.operators += operators;
        if self.operators > MAX_OPERATORS {
            return Err(
                self.error(format!("more than {MAX_OPERATORS} operators in one expression"))
            );
        }
        Ok(())
    }

    fn binary(&mut self, op: Op, left: Expr, right: Expr) -> Result<Expr, ParseError> {
        self.count(1)?;
        Ok(Expr::binary(op, left, right))
    }

    /// The operator that comes next, and its length.
    fn operator(&self) -> Option<(Op, usize)> {
        let rest = self.rest();
        if rest.starts_with("//") || rest.starts_with("->") {
            return None;
        }
        if let Some(&(sign, op)) = SIGNS.iter().find(|(sign, _)| rest.starts_with(sign)) {
            // In `rows & columns` it may well be a word.
            let is_prose = op == Op::BitAnd
                && !(self.is_formula || self.calls > 0)
                && !rest[1..].trim_start().starts_with(|c: char| c == '(' || c.is_ascii_digit());
            return (!is_prose).then_some((op, sign.len()));
        }
        // Where an operator belongs, the letter x can only mean "times": `rows x cols`, `3x3`.
        let after = rest.strip_prefix(['x', 'X'])?;
        let alone =
            word(rest).len() == 1 && after.trim_start().starts_with(|c| c == '(' || is_word(c));
        let after_number =
            after.starts_with(is_word) && self.text[self.at..].starts_with(['x', 'X']);
        (alone || after_number).then_some((Op::Mul, 1))
    }

    /// The right operand of `op`, which has just been read.
    fn right_of(&mut self, op: Op) -> Result<Expr, ParseError> {
        let offset = self.text.len() - self.rest().len();
        // In `n > 0 & k > 0`, the `&` must not take the 0 and the `k`.
        let tighter = if op.is_comparison() { Op::BitAnd } else { op };
        let right = self.expression(tighter.precedence() + 1)?;
        if op.is_comparison() && matches!(self.operator(), Some((Op::BitAnd, _))) {
            return Err(self.error(AMPERSAND.to_owned()));
        }
        if op.shifts() && right.constant().is_some_and(|bits| !Op::SHIFTS.contains(&bits)) {
            return Err(ParseError { offset, message: "a shift is by 0 to 63".to_owned() });
        }
        Ok(right)
    }

    fn expression(&mut self, least: u8) -> Result<Expr, ParseError> {
        let mut left = self.operand()?;
        // In `0 < a <= b` each comparison starts from the right side of the one before.
        let mut chained: Option<Expr> = None;
        while let Some((op, length)) = self.operator().filter(|(op, _)| op.precedence() >= least) {
            self.advance(length);
            let right = self.right_of(op)?;
            let previous =
                std::mem::replace(&mut chained, op.is_comparison().then(|| right.clone()));
            left = match previous.filter(|_| op.is_comparison()) {
                Some(middle) => {
                    self.count(middle.leaves().count() - 1)?;
                    let link = self.binary(op, middle, right)?;
                    self.binary(Op::And, left, link)?
                }
                None => self.binary(op, left, right)?,
            };
        }
        Ok(left)
    }

    fn operand(&mut self) -> Result<Expr, ParseError> {
        self.nesting += 1;
        if self.nesting > MAX_NESTING {
            return Err(self.error(format!("an expression is nested more than {MAX_NESTING} deep")));
        }
        let mut expr = self.primary()?;
        // Dispatch lines are often pasted from Rust: `n.div_ceil(64)`.
        while let Some((op, length)) = method(&self.text[self.at..]) {
            self.advance(length);
            let argument = self.expression(0)?;
            self.expect(")")?;
            expr = self.binary(op, expr, argument)?;
        }
        let next = &self.text[self.at..];
        if next.starts_with('(') {
            return Err(self.error("is a `*` missing before `(`? Write `2*(n + 1)`".to_owned()));
        }
        if next.trim_start().starts_with(['^', '²', '³']) {
            return Err(self.error("there are no powers; write `n*n`".to_owned()));
        }
        self.nesting -= 1;
        Ok(expr)
    }

    fn primary(&mut self) -> Result<Expr, ParseError> {
        if self.eat("(") {
            let inner = self.expression(0)?;
            self.expect(")")?;
            return Ok(inner);
        }
        if self.eat("⌈") {
            return self.ceil("⌉");
        }
        if self.eat("-") {
            return match self.operand()? {
                Expr::Int(value) => Ok(Expr::Int(-value)),
                Expr::Float(value) => Ok(Expr::Float(Float::new(-value.get()).unwrap_or(value))),
                other => self.binary(Op::Sub, Expr::Int(0), other),
            };
        }
        let rest = self.rest();
        if rest.starts_with(|c: char| c.is_ascii_digit()) {
            return self.decimal().unwrap_or_else(|| self.number());
        }
        let name = word(rest);
        if name.is_empty() {
            return Err(self.expected("a name, a number or `(`"));
        }
        let function = name.to_ascii_lowercase();
        let after = &rest[name.len()..];
        if is_function(&function) && after.trim_start().starts_with('(') {
            self.advance(name.len());
            self.expect("(")?;
            self.calls += 1;
            let call = self.call(&function);
            self.calls -= 1;
            return call;
        }
        if after.starts_with('(') {
            return Err(self.error(format!(
                "unknown function `{name}`; there are `ceil`, `min`, `max`, `is_pow2` and `len`"
            )));
        }
        Ok(Expr::Symbol(self.path()))
    }

    /// A name and the members that follow it: `size.x`.
    fn path(&mut self) -> String {
        let rest = self.rest();
        let mut length = word(rest).len();
        while method(&rest[length..]).is_none()
            && let Some(member) = rest[length..].strip_prefix('.').map(word)
            && member.starts_with(|c: char| !c.is_ascii_digit())
        {
            length += 1 + member.len();
        }
        self.advance(length);
        rest[..length].to_owned()
    }

    /// The rest of a call, after its opening parenthesis.
    fn call(&mut self, function: &str) -> Result<Expr, ParseError> {
        let expr = match function {
            "trunc" => match self.expression(0)? {
                Expr::Binary(Op::Div, left, right) => Expr::Binary(Op::TruncDiv, left, right),
                _ => return Err(self.error("`trunc` takes a division".to_owned())),
            },
            "is_pow2" => {
                self.count(1)?;
                Expr::IsPow2(Box::new(self.expression(0)?))
            }
            "rem" => self.pair(Op::TruncRem)?,
            "ceil" => return self.ceil(")"),
            "len" if word(self.rest()).is_empty() => return Err(self.expected("a buffer's name")),
            "len" => Expr::Len(self.path()),
            "floor" => self.expression(0)?,
            "min" | "max" => {
                let op = if function == "min" { Op::Min } else { Op::Max };
                let mut expr = self.pair(op)?;
                while self.eat(",") {
                    let next = self.expression(0)?;
                    expr = self.binary(op, expr, next)?;
                }
                expr
            }
            _ => match integer_type(function) {
                Some(ty) => Expr::Wrap(ty, Box::new(self.expression(0)?)),
                None => self.pair(Op::CeilDiv)?,
            },
        };
        self.expect(")")?;
        Ok(expr)
    }

    fn pair(&mut self, op: Op) -> Result<Expr, ParseError> {
        let left = self.expression(0)?;
        self.expect(",")?;
        let right = self.expression(0)?;
        self.binary(op, left, right)
    }

    fn ceil(&mut self, close: &str) -> Result<Expr, ParseError> {
        let no_division = self.error("`ceil` takes a division, as in `ceil(a*b / 256)`".to_owned());
        let inner = self.expression(0)?;
        self.expect(close)?;
        match inner {
            Expr::Binary(Op::Div, left, right) => Ok(Expr::Binary(Op::CeilDiv, left, right)),
            _ => Err(no_division),
        }
    }

    /// The number that comes next in a formula, if it has a fraction or an exponent: `0.5f`, `1e-6`.
    fn decimal(&mut self) -> Option<Result<Expr, ParseError>> {
        let digits = |text: &'a str| {
            let after = text.trim_start_matches(|c: char| c.is_ascii_digit());
            (after.len() < text.len()).then_some(after)
        };
        let rest = self.rest();
        let whole = digits(rest).filter(|_| self.is_formula)?;
        let fraction = whole.strip_prefix('.').and_then(digits).unwrap_or(whole);
        let exponent = fraction.strip_prefix(['e', 'E']);
        let exponent = exponent.and_then(|it| digits(it.strip_prefix(['-', '+']).unwrap_or(it)));
        let after = Some(exponent.unwrap_or(fraction)).filter(|it| it.len() < whole.len())?;
        let (text, suffix) = (&rest[..rest.len() - after.len()], word(after));
        let is_float = matches!(suffix, "" | "f" | "h" | "f32");
        let Some(value) = text.parse().ok().and_then(Float::new).filter(|_| is_float) else {
            return Some(Err(self.error(format!("cannot read `{text}{suffix}` as a float"))));
        };
        self.decimal = self.text.len() - rest.len();
        self.advance(text.len() + suffix.len());
        Some(Ok(Expr::Float(value)))
    }

    fn number(&mut self) -> Result<Expr, ParseError> {
        let rest = self.rest();
        let (radix, prefix) = if rest.starts_with("0x") { (16, 2) } else { (10, 0) };
        let after = rest[prefix..].trim_start_matches(|c: char| c.is_digit(radix) || c == '_');
        let digits = &rest[prefix..rest.len() - after.len()];
        if after.strip_prefix('.').is_some_and(|s| s.starts_with(|c: char| c.is_ascii_digit())) {
            return Err(self.error("expressions hold whole numbers only".to_owned()));
        }
        // In `(16,256,1)` the commas can only part three numbers.
        let digits_in = |text: &str| text.bytes().take_while(u8::is_ascii_digit).count();
        let group =
            after.strip_prefix(',').filter(|next| digits_in(next) == 3 && digits.len() <= 3);
        if let Some(next) = group {
            let is_listed = self.text[..self.at].ends_with(',')
                && rest.len() == self.text.len() - self.at
                || next[3..]
                    .strip_prefix(',')
                    .is_some_and(|third| third.starts_with(is_word) && digits_in(third) != 3);
            if next.starts_with('0') || !is_listed {
                let (head, tail) = (digits, &next[..3]);
                return Err(self.error(format!(
                    "`{head},{tail}` may be one number or two; write `{head}{tail}` or `{head}, {tail}`"
                )));
            }
        }
        let suffix = match word(after) {
            suffix @ ("" | "u" | "i" | "U" | "u32" | "i32") => suffix.len(),
            times if times.starts_with(['x', 'X']) => 0,
            _ => {
                return Err(
                    self.error(format!("`{}` is not a number; is a `*` missing?", word(rest)))
                );
            }
        };
        let value = i128::from_str_radix(&digits.replace('_', ""), radix)
            .map_err(|error| self.error(format!("cannot read `{}`: {error}", word(rest))))?;
        self.advance(prefix + digits.len() + suffix);
        Ok(Expr::Int(value))
    }
}

fn is_function(name: &str) -> bool {
    matches!(name, "ceil" | "floor" | "min" | "max" | "len" | "div_ceil" | "ceil_div" | "cdiv")
        || matches!(name, "trunc" | "rem" | "is_pow2")
        || integer_type(name).is_some()
}

fn integer_type(name: &str) -> Option<Scalar> {
    use Scalar::{I8, I16, I32, I64, U8, U16, U32, U64};
    [U8, I8, U16, I16, U32, I32, U64, I64].into_iter().find(|ty| ty.name() == name)
}

/// The operator of a method call that starts `text`, and its length with the parenthesis.
fn method(text: &str) -> Option<(Op, usize)> {
    [(".min(", Op::Min), (".max(", Op::Max), (".div_ceil(", Op::CeilDiv)]
        .into_iter()
        .find(|(call, _)| text.starts_with(call))
        .map(|(call, op)| (op, call.len()))
}

fn is_word(c: char) -> bool {
    c == '_' || c.is_alphabetic() || c.is_ascii_digit()
}

/// The letters, digits and underscores that start `text`.
fn word(text: &str) -> &str {
    &text[..text.len() - text.trim_start_matches(is_word).len()]
}
