//! Polynomials with integer coefficients, in a normal form: equal polynomials compare equal.

use std::ops::{Add, Mul, Neg, Sub};
use std::rc::Rc;

/// An integer that polynomials do not look into. Later atoms are greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Atom(pub u32);

/// A product of atoms, the greatest first. The empty one is 1.
pub type Monomial = Vec<Atom>;

/// A sum of monomials, in rising order, none with the coefficient 0.
///
/// Its users keep coefficients far below the limits of `i128` (see [`Poly::is_tame`]).
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Poly(Rc<[(Monomial, i128)]>);

impl Poly {
    /// `coefficient` times `monomial`.
    pub fn term(monomial: &[Atom], coefficient: i128) -> Self {
        [(monomial.to_vec(), coefficient)].into_iter().collect()
    }

    /// Its monomials, each with its coefficient.
    pub fn terms(&self) -> &[(Monomial, i128)] {
        &self.0
    }

    /// The terms that hold an atom.
    pub fn variable_terms(&self) -> &[(Monomial, i128)] {
        &self.0[usize::from(self.offset() != 0)..]
    }

    /// The term that holds no atom.
    pub fn offset(&self) -> i128 {
        self.0.first().filter(|(monomial, _)| monomial.is_empty()).map_or(0, |term| term.1)
    }

    /// The number that it is, if it holds no atom.
    pub fn constant(&self) -> Option<i128> {
        self.variable_terms().is_empty().then(|| self.offset())
    }

    /// The atom that it is, if it is no more than that.
    pub fn as_atom(&self) -> Option<Atom> {
        match self.terms() {
            [(monomial, 1)] if monomial.len() == 1 => Some(monomial[0]),
            _ => None,
        }
    }

    /// Its atoms, with repeats.
    pub fn atoms(&self) -> impl Iterator<Item = Atom> + '_ {
        self.0.iter().flat_map(|(monomial, _)| monomial.iter().copied())
    }

    /// That of `monomial`, or 0.
    pub fn coefficient(&self, monomial: &[Atom]) -> i128 {
        self.0.iter().find(|term| term.0 == monomial).map_or(0, |term| term.1)
    }

    /// Whether it is small enough to be multiplied by another such polynomial.
    pub fn is_tame(&self) -> bool {
        self.0.len() <= 64
            && self
                .0
                .iter()
                .all(|(monomial, by)| monomial.len() <= 8 && by.unsigned_abs() <= 1 << 40)
    }

    /// A copy with each coefficient changed.
    pub fn map_coefficients(&self, change: impl Fn(i128) -> i128) -> Self {
        self.0.iter().map(|(monomial, by)| (monomial.clone(), change(*by))).collect()
    }

    /// `(quotient, rest)` with `self = quotient * by * monomial + rest`. Terms are taken whole.
    pub fn split(&self, monomial: &[Atom], by: i128) -> (Poly, Poly) {
        let (mut quotient, mut rest) = (Vec::new(), Vec::new());
        for term in self.terms() {
            match without(&term.0, monomial).filter(|_| term.1 % by == 0) {
                Some(cofactor) => quotient.push((cofactor, term.1 / by)),
                None => rest.push(term.clone()),
            }
        }
        (quotient.into_iter().collect(), rest.into_iter().collect())
    }

    /// The polynomial that gives `self` when it is multiplied by `divisor`, if that is plain.
    pub fn divided_by(&self, divisor: &Poly) -> Option<Poly> {
        let (monomial, by) = divisor.terms().last()?;
        let (quotient, _) = self.split(monomial, *by);
        (&quotient * divisor == *self).then_some(quotient)
    }

    /// The simplest polynomial that is negative exactly where this one is.
    pub fn reduced(&self) -> Poly {
        let divisor = self.variable_terms().iter().fold(0, |so_far, term| gcd(so_far, term.1));
        if divisor <= 1 { self.clone() } else { self.map_coefficients(|by| by.div_euclid(divisor)) }
    }

    /// A copy with atoms replaced, unless that would be too large.
    pub fn substitute(&self, replace: &dyn Fn(Atom) -> Option<Poly>) -> Option<Poly> {
        let mut sum = Poly::from(0);
        for (monomial, by) in self.terms() {
            let mut product = Poly::from(*by);
            for &atom in monomial {
                let factor = replace(atom).unwrap_or_else(|| atom.into());
                if !(product.is_tame() && factor.is_tame()) {
                    return None;
                }
                product = product * factor;
            }
            sum = sum + product;
        }
        sum.is_tame().then_some(sum)
    }
}

/// `monomial / factor`, if that is a monomial.
pub fn without(monomial: &[Atom], factor: &[Atom]) -> Option<Monomial> {
    let mut rest = monomial.to_vec();
    for atom in factor {
        rest.remove(rest.iter().position(|other| other == atom)?);
    }
    Some(rest)
}

/// The greatest common divisor.
pub fn gcd(a: i128, b: i128) -> i128 {
    if b == 0 { a.abs() } else { gcd(b, a % b) }
}

impl FromIterator<(Monomial, i128)> for Poly {
    fn from_iter<I: IntoIterator<Item = (Monomial, i128)>>(terms: I) -> Self {
        let mut terms: Vec<_> = terms.into_iter().collect();
        terms.sort_by(|a, b| a.0.cmp(&b.0));
        terms.dedup_by(|next, kept| {
            let same = next.0 == kept.0;
            if same {
                kept.1 = kept.1.strict_add(next.1);
            }
            same
        });
        terms.retain(|term| term.1 != 0);
        Poly(terms.into())
    }
}

impl From<i128> for Poly {
    fn from(value: i128) -> Self {
        Poly::term(&[], value)
    }
}

impl From<Atom> for Poly {
    fn from(atom: Atom) -> Self {
        Poly::term(&[atom], 1)
    }
}

impl From<&Poly> for Poly {
    fn from(poly: &Poly) -> Self {
        poly.clone()
    }
}

fn sum(a: &Poly, b: &Poly) -> Poly {
    a.terms().iter().chain(b.terms()).cloned().collect()
}

fn difference(a: &Poly, b: &Poly) -> Poly {
    let negated = b.terms().iter().map(|(monomial, by)| (monomial.clone(), -by));
    a.terms().iter().cloned().chain(negated).collect()
}

fn product(a: &Poly, b: &Poly) -> Poly {
    let pairs = a.terms().iter().flat_map(|x| b.terms().iter().map(move |y| (x, y)));
    pairs
        .map(|(x, y)| {
            let mut monomial = [x.0.as_slice(), &y.0].concat();
            monomial.sort_by(|a, b| b.cmp(a));
            (monomial, x.1.strict_mul(y.1))
        })
        .collect()
}

macro_rules! operator {
    ($name:ident, $method:ident, $function:ident) => {
        impl<T: Into<Poly>> $name<T> for &Poly {
            type Output = Poly;

            fn $method(self, other: T) -> Poly {
                $function(self, &other.into())
            }
        }

        impl<T: Into<Poly>> $name<T> for Poly {
            type Output = Poly;

            fn $method(self, other: T) -> Poly {
                $function(&self, &other.into())
            }
        }
    };
}

operator!(Add, add, sum);
operator!(Sub, sub, difference);
operator!(Mul, mul, product);

impl Neg for &Poly {
    type Output = Poly;

    fn neg(self) -> Poly {
        self.map_coefficients(|by| -by)
    }
}
