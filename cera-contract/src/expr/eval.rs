//! The one evaluator.

use super::{Expr, Op, float};
use crate::Scalar;

/// Gives symbols and `len(…)` terms their values.
pub trait Env {
    /// The value of the symbol `name`.
    fn symbol(&self, name: &str) -> Result<i128, EvalError>;

    /// The element count of the buffer `name`.
    fn buffer_len(&self, name: &str) -> Result<i128, EvalError> {
        Err(EvalError::Unknown(format!("len({name})")))
    }

    /// The type and value of the symbol `name`, if it is a float.
    fn float(&self, _name: &str) -> Option<(Scalar, f64)> {
        None
    }
}

impl Env for &[(&str, i128)] {
    fn symbol(&self, name: &str) -> Result<i128, EvalError> {
        let found = self.iter().find(|(symbol, _)| *symbol == name);
        found.map(|&(_, value)| value).ok_or_else(|| EvalError::Unknown(name.to_owned()))
    }
}

/// Why an expression has no value.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum EvalError {
    /// A symbol has no value.
    #[error("`{0}` has no value")]
    Unknown(String),
    /// This divisor is zero.
    #[error("division by zero: {0} is 0")]
    DivisionByZero(Expr),
    /// This part does not fit an `i128`.
    #[error("{0} overflows")]
    Overflow(Expr),
    /// This count of a shift has this value, which is none of [`Op::SHIFTS`].
    #[error("cannot shift by {0} = {1}: a shift is by 0 to 63")]
    Shift(Expr, i128),
}

impl Expr {
    /// Evaluates in checked `i128`.
    pub fn eval(&self, env: &dyn Env) -> Result<i128, EvalError> {
        let (op, left, right) = match self {
            Expr::Int(value) => return Ok(*value),
            Expr::Float(_) => return Err(EvalError::Unknown(self.to_string())),
            Expr::IsPow2(inner) => {
                return Ok(u128::try_from(inner.eval(env)?)
                    .is_ok_and(u128::is_power_of_two)
                    .into());
            }
            Expr::Symbol(name) => return env.symbol(name),
            Expr::Len(name) => return env.buffer_len(name),
            Expr::Wrap(ty, inner) => return Ok(wrap(inner.eval(env)?, *ty)),
            Expr::Binary(op, left, right) => (*op, left, right),
        };
        // A float has no value as an integer, so integers never pay for asking.
        let floats = |error| match op.is_comparison() {
            true => float::compare(op, left, right, env).map(i128::from).ok_or(error),
            false => Err(error),
        };
        let a = match left.eval(env) {
            Ok(a) => a,
            Err(error) => return floats(error),
        };
        match op {
            Op::And if a == 0 => return Ok(0),
            Op::Or if a != 0 => return Ok(1),
            _ => {}
        }
        let b = match right.eval(env) {
            Ok(b) => b,
            Err(error) => return floats(error),
        };
        if op.shifts() && !Op::SHIFTS.contains(&b) {
            return Err(EvalError::Shift((**right).clone(), b));
        }
        if b == 0 && op.divides() {
            return Err(EvalError::DivisionByZero((**right).clone()));
        }
        apply(op, a, b).ok_or_else(|| EvalError::Overflow(self.clone()))
    }

    /// Evaluates with the symbols' values given as pairs.
    ///
    /// ```
    /// use cera_contract::{EvalError, Expr};
    ///
    /// let rows: Expr = "h / k".parse()?;
    /// assert_eq!(rows.eval_with(&[("h", 7), ("k", 2)]), Ok(3));
    /// assert_eq!(rows.eval_with(&[("h", 7)]), Err(EvalError::Unknown("k".into())));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn eval_with(&self, symbols: &[(&str, i128)]) -> Result<i128, EvalError> {
        self.eval(&symbols)
    }

    /// The value, if the expression has one without any symbol.
    pub fn constant(&self) -> Option<i128> {
        self.eval_with(&[]).ok()
    }
}

fn wrap(value: i128, ty: Scalar) -> i128 {
    let Some((least, most)) = ty.integer_range().map(|range| range.into_inner()) else {
        return value;
    };
    // The size of a type is a power of two, so a difference that wraps keeps the bits that count.
    value.wrapping_sub(least).rem_euclid(most - least + 1) + least
}

fn apply(op: Op, a: i128, b: i128) -> Option<i128> {
    // Rust's `/` truncates, so an inexact quotient is one too high when it is negative.
    let inexact = || a.wrapping_rem(b) != 0;
    let negative = (a < 0) != (b < 0);
    Some(match op {
        Op::Add => a.checked_add(b)?,
        Op::Sub => a.checked_sub(b)?,
        Op::Mul => a.checked_mul(b)?,
        Op::Div => a.checked_div(b)? - i128::from(inexact() && negative),
        Op::CeilDiv => a.checked_div(b)? + i128::from(inexact() && !negative),
        Op::Rem if inexact() && negative => a % b + b,
        Op::TruncDiv => a.checked_div(b)?,
        Op::Rem | Op::TruncRem => a.wrapping_rem(b),
        Op::Min => a.min(b),
        Op::Max => a.max(b),
        Op::Shl => a.checked_mul(1 << b)?,
        Op::Shr => a >> b,
        Op::BitAnd => a & b,
        Op::Eq => (a == b).into(),
        Op::Ne => (a != b).into(),
        Op::Lt => (a < b).into(),
        Op::Le => (a <= b).into(),
        Op::Gt => (a > b).into(),
        Op::Ge => (a >= b).into(),
        Op::And | Op::Or => (b != 0).into(),
    })
}
