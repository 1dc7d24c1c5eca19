//! The code's integer arithmetic, as expressions that the host evaluates to the same value.
//!
//! A header's integers have no end and its `/` rounds down. The code's wrap around, and its `/`
//! rounds towards zero. So whatever passes from the code into a contract is built as an
//! [`Integer`], which knows its type and spells the difference out wherever there can be one.
//!
//! Sums and products commute with wrap-around, so that is put off until a value is divided,
//! compared, widened or handed out:
//!
//! | the code | the contract |
//! |---|---|
//! | `n / max(k, 1u)` | `n / max(k, 1)` |
//! | `(2u*n + 63u) / 64u` | `u32(2*n + 63) / 64` |
//! | `64 + A/2`, of an `i32` | `64 + trunc(A / 2)` |

mod module;

use cera_contract::{Expr, Op, Scalar};

pub(crate) use module::{global, of_override};

/// The most nodes of a shift's count, which is written out several times.
const MAX_SHIFT_NODES: usize = 8;

/// A value of the code, in terms of a contract's symbols.
#[derive(Clone, Debug)]
pub(crate) struct Integer {
    /// Equal to the value modulo the size of its type.
    expr: Expr,
    /// A WGSL constant with no type takes that of whatever it meets.
    ty: Option<Scalar>,
    /// Bounds on `expr` in every launch.
    least: i128,
    most: i128,
}

impl Integer {
    pub fn literal(value: i128, ty: Option<Scalar>) -> Self {
        Integer { expr: Expr::Int(value), ty, least: value, most: value }
    }

    /// Any value of `ty`, unless that is a float.
    pub fn symbol(name: &str, ty: Scalar) -> Option<Self> {
        let (least, most) = ty.integer_range()?.into_inner();
        Some(Integer { expr: Expr::symbol(name), ty: Some(ty), least, most })
    }

    pub fn ty(&self) -> Option<Scalar> {
        self.ty
    }

    pub fn constant(&self) -> Option<i128> {
        self.clone().wrapped().expr.constant()
    }

    /// An expression that equals the code's value, unless it is too large to be stored as text.
    pub fn into_expr(self) -> Option<Expr> {
        self.wrapped().expr.to_string().parse().ok()
    }

    fn wrapped(self) -> Self {
        match self.ty.and_then(|ty| Some((ty, ty.integer_range()?))) {
            Some((ty, range)) if !(range.contains(&self.least) && range.contains(&self.most)) => {
                Integer::new(
                    Expr::Wrap(ty, Box::new(self.expr)),
                    self.ty,
                    range.into_inner().into(),
                )
            }
            _ => self,
        }
    }

    /// `expr`, which lies between the least and the most of `extremes`.
    fn new<const N: usize>(expr: Expr, ty: Option<Scalar>, mut extremes: [i128; N]) -> Self {
        extremes.sort();
        let (least, most) = expr.constant().map_or((extremes[0], extremes[N - 1]), |it| (it, it));
        Integer { expr, ty, least, most }
    }

    /// The conversion to `ty`, unless that is a float.
    pub fn convert(self, ty: Scalar) -> Option<Self> {
        ty.integer_range()?;
        let widens = self.ty.is_some_and(|from| from.size() < ty.size());
        Some(match ty {
            Scalar::Bool if self.ty != Some(ty) => Integer::new(
                Expr::binary(Op::Ne, self.wrapped().expr, Expr::Int(0)),
                Some(ty),
                [0, 1],
            ),
            _ => Integer { ty: Some(ty), ..if widens { self.wrapped() } else { self } },
        })
    }

    /// `self op other`, for the operators that the code has: `+`, `-`, `*`, `min`, `max`,
    /// [`Op::TruncDiv`], [`Op::TruncRem`], and GLSL's [`Op::Rem`].
    ///
    /// Of two types the wider wins, and then the unsigned, as in Slang and GLSL.
    pub fn apply(self, op: Op, other: Integer) -> Option<Self> {
        let rank = |ty: &Scalar| ty.integer_range().map(|range| *range.end());
        let ty = self.ty.into_iter().chain(other.ty).max_by_key(rank);
        let operand = |value: Integer| {
            let value = if let Some(ty) = ty { value.convert(ty)? } else { value };
            Some(if matches!(op, Op::Add | Op::Sub | Op::Mul) { value } else { value.wrapped() })
        };
        let (a, b) = (operand(self)?, operand(other)?);
        let corners = |op: fn(i128, i128) -> i128| {
            [op(a.least, b.least), op(a.least, b.most), op(a.most, b.least), op(a.most, b.most)]
        };
        let size = |it: &Integer| it.most.max(it.least.saturating_neg());
        let natural = a.least >= 0 && b.least >= 0;
        let (op, extremes) = match op {
            Op::Add => (op, corners(i128::saturating_add)),
            Op::Sub => (op, corners(i128::saturating_sub)),
            Op::Mul => (op, corners(i128::saturating_mul)),
            Op::Min => (op, corners(i128::min)),
            Op::Max => (op, corners(i128::max)),
            Op::TruncDiv if natural => (Op::Div, corners(|a, b| a / b.max(1))),
            Op::TruncDiv if b.least > 0 => (op, corners(|a, b| a / b)),
            Op::TruncDiv => (op, [-size(&a), 0, 0, size(&a)]),
            Op::TruncRem | Op::Rem if natural => (Op::Rem, [0, 0, 0, a.most.min(b.most)]),
            Op::TruncRem | Op::Rem => (op, [1 - size(&b), 0, 0, size(&b) - 1]),
            _ => return None,
        };
        Some(Integer::new(Expr::binary(op, a.expr, b.expr), ty, extremes))
    }

    pub fn negated(self) -> Option<Self> {
        match self.expr {
            Expr::Int(value) => Some(Integer::literal(value.checked_neg()?, self.ty)),
            _ => Integer::literal(0, None).apply(Op::Sub, self),
        }
    }

    /// `self << bits`.
    pub fn shifted_left(self, bits: &Integer) -> Option<Self> {
        let power = self.power(bits)?;
        self.apply(Op::Mul, power)
    }

    /// `self >> bits`. Unlike `/`, it rounds down.
    pub fn shifted_right(self, bits: &Integer) -> Option<Self> {
        let power = self.power(bits)?;
        let Integer { expr, ty, least, most } = self.wrapped();
        let ends = [least, most].map(|end| [power.least, power.most].map(|by| end.div_euclid(by)));
        let [[a, b], [c, d]] = ends;
        Some(Integer::new(Expr::binary(Op::Div, expr, power.expr), ty, [a, b, c, d]))
    }

    /// `self & mask`, for a constant mask of low bits.
    pub fn masked(self, mask: &Integer) -> Option<Self> {
        let mask = mask.constant().filter(|mask| *mask >= 0 && mask & (mask + 1) == 0)?;
        let low = Expr::binary(Op::Rem, self.expr, Expr::Int(mask + 1));
        Some(Integer::new(low, self.ty, [0, mask]))
    }

    /// 2 to the power of `bits`, for a shift of this value.
    fn power(&self, bits: &Integer) -> Option<Integer> {
        let width = self.ty.map_or(64, |ty| 8 * ty.size());
        if let Some(bits) = bits.constant() {
            return (0..width.into()).contains(&bits).then(|| Integer::literal(1 << bits, None));
        }
        // An expression has no powers, so each bit of the count gives a factor: 1, or 2, 4, 16, …
        let factors = (0..width.ilog2()).map(|bit| {
            let digit = Expr::binary(Op::Div, bits.expr.clone(), Expr::Int(1 << bit));
            let digit = Expr::binary(Op::Rem, digit, Expr::Int(2));
            Expr::binary(Op::Max, 1.into(), Expr::product([digit, Expr::Int(1 << (1 << bit))]))
        });
        let is_short = bits.expr.parts().count() <= MAX_SHIFT_NODES && self.ty.is_some();
        is_short.then(|| Integer::new(Expr::product(factors), None, [1, 1 << (width - 1)]))
    }
}
