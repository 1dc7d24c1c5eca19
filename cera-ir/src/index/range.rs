//! Interval arithmetic that always rounds outwards.

use naga::{Scalar, ScalarKind};

use super::{Atom, Poly};

/// Stands for "no bound".
const INFINITE: i128 = 1 << 120;
/// A bound beyond this is dropped, so that an infinite one stays infinite under addition.
const LARGEST: i128 = 1 << 100;

/// The integers from `lo` to `hi`, both included.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Range {
    /// The least.
    pub lo: i128,
    /// The greatest.
    pub hi: i128,
}

/// The values of an integer type.
pub fn range_of(ty: Scalar) -> Range {
    let size = 1i128 << (8 * ty.width);
    let least = if ty.kind == ScalarKind::Sint { -size / 2 } else { 0 };
    Range::new(least, least + size - 1)
}

impl Range {
    /// Every integer.
    pub const ALL: Range = Range { lo: -INFINITE, hi: INFINITE };
    /// Every integer from 0 up.
    pub const NATURAL: Range = Range { lo: 0, hi: INFINITE };

    /// An end that is too large to compute with is dropped.
    pub fn new(lo: i128, hi: i128) -> Self {
        Range {
            lo: if lo < -LARGEST { -INFINITE } else { lo.min(LARGEST) },
            hi: if hi > LARGEST { INFINITE } else { hi.max(-LARGEST) },
        }
    }

    /// Just `value`.
    pub fn point(value: i128) -> Self {
        Range::new(value, value)
    }

    /// `lo`, unless there is no bound.
    pub fn lower(self) -> Option<i128> {
        (self.lo > -INFINITE).then_some(self.lo)
    }

    /// `hi`, unless there is no bound.
    pub fn upper(self) -> Option<i128> {
        (self.hi < INFINITE).then_some(self.hi)
    }

    /// Whether `other` has all its values.
    pub fn within(self, other: Range) -> bool {
        other.lo <= self.lo && self.hi <= other.hi
    }

    /// The least range that holds both.
    pub fn join(self, other: Range) -> Self {
        Range { lo: self.lo.min(other.lo), hi: self.hi.max(other.hi) }
    }

    /// The values in both. If there are none, the code is dead and any answer is right.
    pub fn meet(self, other: Range) -> Self {
        let both = Range { lo: self.lo.max(other.lo), hi: self.hi.min(other.hi) };
        if both.lo <= both.hi { both } else { self }
    }

    /// The products of a value of each.
    pub fn times(self, other: Range) -> Self {
        let [a, b] = [self.lo, self.hi].map(|end| end.saturating_mul(other.lo));
        let [c, d] = [self.lo, self.hi].map(|end| end.saturating_mul(other.hi));
        Range::new(a.min(b).min(c).min(d), a.max(b).max(c).max(d))
    }

    /// The quotients, rounded down, by the positive values of `divisor`, and 0 if it has others.
    pub fn quotient(self, divisor: Range) -> Self {
        let (least, most) = (divisor.lo.max(1), divisor.hi.max(1));
        let lo = self.lower().map(|lo| lo.div_euclid(if lo < 0 { least } else { most }));
        let hi = self.upper().map(|hi| hi.div_euclid(if hi < 0 { most } else { least }));
        let range = Range::new(lo.unwrap_or(-INFINITE), hi.unwrap_or(INFINITE));
        if divisor.lo > 0 { range } else { range.join(Range::point(0)) }
    }

    /// The remainders of [`quotient`](Self::quotient).
    pub fn remainder(self, divisor: Range) -> Self {
        let most = (divisor.hi - 1).max(0);
        Range::new(0, if self.lo >= 0 { most.min(self.hi) } else { most })
    }

    /// The values of a sum of terms, given those of its atoms.
    pub fn of(terms: &[(Vec<Atom>, i128)], atom: &mut dyn FnMut(Atom) -> Range) -> Self {
        terms.iter().fold(Range::point(0), |sum, (monomial, by)| {
            let term = monomial.iter().fold(Range::point(*by), |so_far, &x| so_far.times(atom(x)));
            Range::new(sum.lo + term.lo, sum.hi + term.hi)
        })
    }

    /// The polynomials that are not negative exactly when `value` is in the range.
    pub fn margins(self, value: &Poly) -> impl Iterator<Item = Poly> {
        let above = self.lower().map(|lo| value - lo);
        above.into_iter().chain(self.upper().map(|hi| -value + hi))
    }
}
