//! Comparisons of floats, the only place where an expression holds one.

use std::cmp::Ordering;

use super::{Env, Expr, Op};
use crate::Scalar;

/// A finite literal with a fraction or an exponent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Float(u64);

impl Float {
    /// The literal for `value`, if that is finite.
    pub fn new(value: f64) -> Option<Self> {
        value.is_finite().then_some(Float(value.to_bits()))
    }

    /// Its value.
    pub fn get(self) -> f64 {
        f64::from_bits(self.0)
    }
}

impl Scalar {
    /// The float that starts `bytes`, or `None` for an integer or too few bytes.
    pub fn read_float(self, bytes: &[u8]) -> Option<f64> {
        match self {
            Scalar::F16 => Some(half::f16::from_le_bytes(*bytes.first_chunk()?).into()),
            Scalar::F32 => Some(f32::from_le_bytes(*bytes.first_chunk()?).into()),
            Scalar::F64 => Some(f64::from_le_bytes(*bytes.first_chunk()?)),
            _ => None,
        }
    }

    /// The bytes of the float nearest to `value`, or `None` for an integer.
    pub fn float_bytes(self, value: f64) -> Option<Vec<u8>> {
        match self {
            Scalar::F16 => Some(half::f16::from_f64(value).to_le_bytes().into()),
            Scalar::F32 => Some((value as f32).to_le_bytes().into()),
            Scalar::F64 => Some(value.to_le_bytes().into()),
            _ => None,
        }
    }
}

/// `left op right`, if one side is a float and the other a float or a literal.
///
/// A literal is rounded to the other side's type, so `p <= 0.1` holds of `0.1f32`.
pub(super) fn compare(op: Op, left: &Expr, right: &Expr, env: &dyn Env) -> Option<bool> {
    let symbol = |side: &Expr| if let Expr::Symbol(name) = side { env.float(name) } else { None };
    let literal = |side: &Expr, ty: Scalar| ty.read_float(&ty.float_bytes(side.literal()?)?);
    let (a, b) = match (symbol(left), symbol(right)) {
        (Some((_, a)), Some((_, b))) => (a, b),
        (Some((ty, a)), None) => (a, literal(right, ty)?),
        (None, Some((ty, b))) => (literal(left, ty)?, b),
        (None, None) => return None,
    };
    let order = a.partial_cmp(&b);
    Some(match op {
        Op::Eq => order.is_some_and(Ordering::is_eq),
        Op::Lt => order.is_some_and(Ordering::is_lt),
        Op::Le => order.is_some_and(Ordering::is_le),
        Op::Gt => order.is_some_and(Ordering::is_gt),
        Op::Ge => order.is_some_and(Ordering::is_ge),
        _ => order.is_none_or(Ordering::is_ne),
    })
}

impl Expr {
    /// The value of a literal of either kind.
    pub fn literal(&self) -> Option<f64> {
        match self {
            Expr::Int(value) => Some(*value as f64),
            Expr::Float(value) => Some(value.get()),
            _ => None,
        }
    }
}
