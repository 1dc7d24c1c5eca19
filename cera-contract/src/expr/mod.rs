//! The header's expression language.

mod eval;
mod float;
mod parse;
mod print;

use serde::{Deserialize, Serialize};

use crate::Scalar;

pub use eval::{Env, EvalError};
pub use float::Float;
pub use parse::ParseError;

/// An integer expression over a kernel's symbols. Conditions are expressions worth 0 or 1.
///
/// It prints, parses and serialises as the text that a header holds.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub enum Expr {
    /// A literal.
    Int(i128),
    /// A literal that a float param is compared with.
    Float(Float),
    /// A param, host field, override or definition. Parts of a param are spelled `size.x`.
    Symbol(String),
    /// `len(buffer)`: the element count of a bound buffer.
    Len(String),
    /// An operator and its two operands.
    Binary(Op, Box<Expr>, Box<Expr>),
    /// `u32(a)`: the value of an integer type that `a` wraps around to.
    Wrap(Scalar, Box<Expr>),
    /// `is_pow2(a)`: whether `a` is 1, 2, 4, ….
    IsPow2(Box<Expr>),
}

/// The operators of [`Expr::Binary`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// `a + b`
    Add,
    /// `a - b`
    Sub,
    /// `a * b`
    Mul,
    /// `a / b`, rounded down.
    Div,
    /// `a % b`, the remainder of [`Op::Div`]: it has the sign of `b`.
    Rem,
    /// `ceil(a / b)`
    CeilDiv,
    /// `trunc(a / b)`, rounded towards zero as in a shader.
    TruncDiv,
    /// `rem(a, b)`, the remainder of [`Op::TruncDiv`]: it has the sign of `a`.
    TruncRem,
    /// `min(a, b)`
    Min,
    /// `max(a, b)`
    Max,
    /// `a << b`, where `b` is from 0 to 63. By a constant, it is kept as [`Op::Mul`].
    Shl,
    /// `a >> b`, likewise. By a constant, it is kept as [`Op::Div`].
    Shr,
    /// `a & b`, in two's complement.
    BitAnd,
    /// `a == b`
    Eq,
    /// `a != b`
    Ne,
    /// `a < b`
    Lt,
    /// `a <= b`
    Le,
    /// `a > b`
    Gt,
    /// `a >= b`
    Ge,
    /// `a && b`; `b` is not evaluated when `a` is false.
    And,
    /// `a || b`; `b` is not evaluated when `a` is true.
    Or,
}

impl Op {
    /// Whether this is one of the six comparisons.
    pub fn is_comparison(self) -> bool {
        matches!(self, Op::Eq | Op::Ne | Op::Lt | Op::Le | Op::Gt | Op::Ge)
    }

    /// Whether the right operand is a divisor, which must not be zero.
    pub fn divides(self) -> bool {
        matches!(self, Op::Div | Op::Rem | Op::CeilDiv | Op::TruncDiv | Op::TruncRem)
    }

    /// Whether the right operand counts bits, and must be one of [`Op::SHIFTS`].
    pub fn shifts(self) -> bool {
        matches!(self, Op::Shl | Op::Shr)
    }

    /// The counts that a shift takes.
    pub const SHIFTS: std::ops::RangeInclusive<i128> = 0..=63;

    /// How tightly the operator binds. Those written as calls bind tightest.
    fn precedence(self) -> u8 {
        match self {
            Op::Or => 1,
            Op::And => 2,
            Op::Eq | Op::Ne | Op::Lt | Op::Le | Op::Gt | Op::Ge => 3,
            Op::BitAnd => 4,
            Op::Shl | Op::Shr => 5,
            Op::Add | Op::Sub => 6,
            Op::Mul | Op::Div | Op::Rem => 7,
            Op::CeilDiv | Op::TruncDiv | Op::TruncRem | Op::Min | Op::Max => 8,
        }
    }
}

impl Expr {
    /// A reference to the symbol `name`.
    pub fn symbol(name: impl Into<String>) -> Self {
        Expr::Symbol(name.into())
    }

    /// `left op right`.
    pub fn binary(op: Op, left: Expr, right: Expr) -> Self {
        let bits = op.shifts().then(|| right.constant()).flatten();
        let (op, right) = match bits.filter(|bits| Op::SHIFTS.contains(bits)) {
            Some(bits) => (if op == Op::Shl { Op::Mul } else { Op::Div }, Expr::Int(1 << bits)),
            None => (op, right),
        };
        Expr::Binary(op, Box::new(left), Box::new(right))
    }

    /// The product of `factors`, which is 1 when there are none.
    pub fn product(factors: impl IntoIterator<Item = Expr>) -> Self {
        factors
            .into_iter()
            .reduce(|left, right| Expr::binary(Op::Mul, left, right))
            .unwrap_or(Expr::Int(1))
    }

    /// Whether the outermost operator is a comparison, `is_pow2`, `&&` or `||`.
    pub fn is_condition(&self) -> bool {
        match self {
            Expr::Binary(op, ..) => op.is_comparison() || matches!(op, Op::And | Op::Or),
            _ => matches!(self, Expr::IsPow2(_)),
        }
    }

    /// Itself and everything within it, left to right, each before its operands.
    pub fn parts(&self) -> impl Iterator<Item = &Expr> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            let part = pending.pop()?;
            match part {
                Expr::Binary(_, left, right) => pending.extend([&**right, &**left]),
                Expr::Wrap(_, inner) | Expr::IsPow2(inner) => pending.push(inner),
                Expr::Int(_) | Expr::Float(_) | Expr::Symbol(_) | Expr::Len(_) => {}
            }
            Some(part)
        })
    }

    /// The literals, symbols and `len(…)` terms, left to right.
    pub fn leaves(&self) -> impl Iterator<Item = &Expr> {
        self.parts()
            .filter(|part| !matches!(part, Expr::Binary(..) | Expr::Wrap(..) | Expr::IsPow2(_)))
    }

    /// The symbols that it mentions, left to right, with repeats.
    pub fn symbols(&self) -> impl Iterator<Item = &str> {
        self.leaves().filter_map(|leaf| match leaf {
            Expr::Symbol(name) => Some(name.as_str()),
            _ => None,
        })
    }

    /// A copy in which each leaf that `replace` answers for is replaced.
    pub fn substitute(&self, replace: &dyn Fn(&Expr) -> Option<Expr>) -> Expr {
        match self {
            Expr::Binary(op, left, right) => {
                Expr::binary(*op, left.substitute(replace), right.substitute(replace))
            }
            Expr::Wrap(ty, inner) => Expr::Wrap(*ty, Box::new(inner.substitute(replace))),
            Expr::IsPow2(inner) => Expr::IsPow2(Box::new(inner.substitute(replace))),
            leaf => replace(leaf).unwrap_or_else(|| leaf.clone()),
        }
    }
}

impl From<u32> for Expr {
    fn from(value: u32) -> Self {
        Expr::Int(value.into())
    }
}

impl From<Expr> for String {
    fn from(expr: Expr) -> Self {
        expr.to_string()
    }
}

impl TryFrom<String> for Expr {
    type Error = ParseError;

    fn try_from(text: String) -> Result<Self, ParseError> {
        text.parse()
    }
}
