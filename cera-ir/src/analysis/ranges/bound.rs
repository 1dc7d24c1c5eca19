//! Ranges whose ends are expressions of the contract's symbols, so that a launch can evaluate them.

use std::ops::RangeInclusive;

use cera_contract::{Expr, Op};

/// An end with more terms than this gives way to the number that bounds it.
const MAX_TERMS: usize = 40;

/// An expression, and the numbers between which it lies for every launch.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Bound {
    expr: Expr,
    terms: usize,
    pub least: i128,
    pub most: i128,
}

impl From<i128> for Bound {
    fn from(value: i128) -> Self {
        Bound { expr: Expr::Int(value), terms: 1, least: value, most: value }
    }
}

impl Bound {
    /// `expr`, which launch validation keeps within `range`.
    pub fn new(expr: Expr, range: RangeInclusive<i128>) -> Self {
        match expr.constant() {
            Some(value) => value.into(),
            None => Bound {
                terms: expr.leaves().count(),
                expr,
                least: *range.start(),
                most: *range.end(),
            },
        }
    }

    pub fn constant(&self) -> Option<i128> {
        (self.least == self.most).then_some(self.least)
    }

    pub fn into_expr(self) -> Expr {
        self.expr
    }

    /// `self op other`, which lies between the least and the most of `extremes`.
    fn join<const N: usize>(&self, op: Op, other: &Bound, extremes: [i128; N]) -> Bound {
        let (least, most) =
            extremes.into_iter().fold((i128::MAX, i128::MIN), |(a, b), x| (a.min(x), b.max(x)));
        if least == most {
            return least.into();
        }
        Bound {
            expr: Expr::binary(op, self.expr.clone(), other.expr.clone()),
            terms: self.terms + other.terms,
            least,
            most,
        }
    }

    fn corners(&self, other: &Bound, apply: fn(i128, i128) -> i128) -> [i128; 4] {
        [
            (self.least, other.least),
            (self.least, other.most),
            (self.most, other.least),
            (self.most, other.most),
        ]
        .map(|(a, b)| apply(a, b))
    }

    pub fn add(&self, other: &Bound) -> Bound {
        match (self.constant(), other.constant(), &self.expr) {
            (_, Some(0), _) => self.clone(),
            (Some(0), ..) => other.clone(),
            // `n - 1 + 256` reads better, and is shorter, as `n + 255`.
            (_, Some(by), Expr::Binary(op @ (Op::Add | Op::Sub), rest, last))
                if matches!(**last, Expr::Int(_)) =>
            {
                let last = last.constant().unwrap_or(0) * if *op == Op::Add { 1 } else { -1 };
                let rest = Bound {
                    expr: (**rest).clone(),
                    terms: self.terms - 1,
                    least: self.least - last,
                    most: self.most - last,
                };
                rest.add(&(last + by).into())
            }
            (_, Some(by), _) if by < 0 => {
                self.join(Op::Sub, &(-by).into(), [self.least + by, self.most + by])
            }
            _ => self.join(Op::Add, other, self.corners(other, |a, b| a + b)),
        }
    }

    pub fn sub(&self, other: &Bound) -> Bound {
        match other.constant() {
            Some(by) => self.add(&(-by).into()),
            None => self.join(Op::Sub, other, self.corners(other, |a, b| a - b)),
        }
    }

    pub fn mul(&self, other: &Bound) -> Bound {
        match (self.constant(), other.constant()) {
            (_, Some(1)) => self.clone(),
            (Some(1), _) => other.clone(),
            _ => self.join(Op::Mul, other, self.corners(other, |a, b| a * b)),
        }
    }

    /// `self / max(other, 1)`, rounded down. WGSL too leaves a value that is divided by zero as it is.
    pub fn div(&self, other: &Bound) -> Bound {
        let divisor = other.max(&1.into());
        if divisor.constant() == Some(1) {
            return self.clone();
        }
        self.join(Op::Div, &divisor, self.corners(&divisor, i128::div_euclid))
    }

    pub fn min(&self, other: &Bound) -> Bound {
        match () {
            _ if self.most <= other.least || absorbs(Op::Min, &self.expr, &other.expr) => {
                self.clone()
            }
            _ if other.most <= self.least || absorbs(Op::Min, &other.expr, &self.expr) => {
                other.clone()
            }
            _ => {
                self.join(Op::Min, other, [self.least.min(other.least), self.most.min(other.most)])
            }
        }
    }

    pub fn max(&self, other: &Bound) -> Bound {
        match () {
            _ if self.least >= other.most || absorbs(Op::Max, &self.expr, &other.expr) => {
                self.clone()
            }
            _ if other.least >= self.most || absorbs(Op::Max, &other.expr, &self.expr) => {
                other.clone()
            }
            _ => {
                self.join(Op::Max, other, [self.least.max(other.least), self.most.max(other.most)])
            }
        }
    }

    /// 1 if `self <= other`, else 0.
    pub fn at_most(&self, other: &Bound) -> Bound {
        self.join(
            Op::Le,
            other,
            [(self.most <= other.least).into(), (self.least <= other.most).into()],
        )
    }

    /// 1 if `self >= other`, else 0.
    pub fn at_least(&self, other: &Bound) -> Bound {
        self.join(
            Op::Ge,
            other,
            [(self.least >= other.most).into(), (self.most >= other.least).into()],
        )
    }

    /// Both conditions.
    pub fn and(&self, other: &Bound) -> Bound {
        match (self.least, other.least) {
            (1, _) => other.clone(),
            (_, 1) => self.clone(),
            _ => self.join(Op::And, other, [0, self.most.min(other.most)]),
        }
    }

    /// Either condition. Past the limit on terms it is `self` alone, which asks for more.
    pub fn or(&self, other: &Bound) -> Bound {
        match (self.most, other.most) {
            (0, _) => other.clone(),
            _ if other.most == 0
                || (other.least == 0 && self.terms + other.terms > 4 * MAX_TERMS) =>
            {
                self.clone()
            }
            _ => self.join(Op::Or, other, [self.least.max(other.least), 1]),
        }
    }
}

/// Whether `op(whole, part)` is just `whole`, where `op` is `min` or `max`. Each guard restates the
/// bounds that it narrows, which would otherwise double in length.
fn absorbs(op: Op, whole: &Expr, part: &Expr) -> bool {
    whole == part
        || matches!(whole, Expr::Binary(own, left, right)
            if *own == op && (absorbs(op, left, part) || absorbs(op, right, part)))
}

/// The integers from `lo` to `hi`.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Range {
    pub lo: Bound,
    pub hi: Bound,
}

impl Range {
    pub fn new(lo: impl Into<Bound>, hi: impl Into<Bound>) -> Self {
        let (lo, hi): (Bound, Bound) = (lo.into(), hi.into());
        Range {
            lo: if lo.terms > MAX_TERMS { lo.least.into() } else { lo },
            hi: if hi.terms > MAX_TERMS { hi.most.into() } else { hi },
        }
    }

    pub fn exactly(value: impl Into<Bound>) -> Self {
        let value = value.into();
        Range::new(value.clone(), value)
    }

    /// Every value of an `i32` or a `u32`.
    pub fn of_type(signed: bool) -> Self {
        let (least, most) = limits(signed);
        Range::new(least, most)
    }

    pub fn constant(&self) -> Option<i128> {
        (self.lo.least == self.hi.most).then_some(self.lo.least)
    }

    /// Whether no launch has a value in it.
    pub fn is_empty(&self) -> bool {
        self.lo.least > self.hi.most
    }

    pub fn union(&self, other: &Range) -> Range {
        Range::new(self.lo.min(&other.lo), self.hi.max(&other.hi))
    }

    pub fn intersection(&self, other: &Range) -> Range {
        // Either end alone is true too, and leaves room for what is computed from it.
        let tighter = |a: &Bound, b: &Bound, both: Bound| match both.terms {
            terms if terms <= (MAX_TERMS / 3).max(a.terms).max(b.terms) => both,
            _ if a.terms <= b.terms => a.clone(),
            _ => b.clone(),
        };
        Range::new(
            tighter(&self.lo, &other.lo, self.lo.max(&other.lo)),
            tighter(&self.hi, &other.hi, self.hi.min(&other.hi)),
        )
    }

    pub fn add(&self, other: &Range) -> Range {
        Range::new(self.lo.add(&other.lo), self.hi.add(&other.hi))
    }

    pub fn sub(&self, other: &Range) -> Range {
        Range::new(self.lo.sub(&other.hi), self.hi.sub(&other.lo))
    }

    /// What these exact results become in 32 bits: anything, for a launch in which one can wrap.
    pub fn wrapped(&self, signed: bool) -> Range {
        let (least, most) = limits(signed);
        let width = Bound::from(most - least);
        let under = self.lo.at_most(&(least - 1).into()).mul(&width);
        let over = self.hi.at_least(&(most + 1).into()).mul(&width);
        let (least, most) = (Bound::from(least), Bound::from(most));
        let (lo, hi) = (self.lo.max(&least), self.hi.min(&most));
        Range::new(lo.min(&most.sub(&over)), hi.max(&least.add(&under)))
    }
}

/// The least and the greatest `i32` or `u32`.
pub(super) fn limits(signed: bool) -> (i128, i128) {
    if signed { (i32::MIN.into(), i32::MAX.into()) } else { (0, u32::MAX.into()) }
}
