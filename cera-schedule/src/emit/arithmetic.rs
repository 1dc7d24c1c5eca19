//! Operators on [`Known`] values. Integers are simplified, and floats are never touched.

use cera_ir::Operator;
use cera_ir::index::{Cond, Definition, Poly, Range, range_of};
use naga::{
    BinaryOperator as Op, Handle, MathFunction, RelationalFunction, Scalar, Type, TypeInner,
    UnaryOperator,
};

use super::values::{Known, Values};

/// A longer sum is computed, and goes on as one atom.
const MOST_TERMS: usize = 12;

impl Values {
    /// `operator` of `operands`, which is a `ty`.
    pub fn apply(&mut self, operator: Operator, operands: &[Known], ty: Handle<Type>) -> Known {
        self.simplified(operator, operands, ty).unwrap_or_else(|| {
            let operands = operands.iter().map(|operand| self.value(operand)).collect();
            let value = self.code.pure(operator, operands, ty);
            self.known(value)
        })
    }

    fn simplified(
        &mut self,
        operator: Operator,
        operands: &[Known],
        ty: Handle<Type>,
    ) -> Option<Known> {
        use Known::{Bool, Int, Parts};
        let integer = match self.code.nest().module.types[ty].inner {
            TypeInner::Scalar(scalar @ (Scalar::U32 | Scalar::I32)) => Some(scalar),
            _ => None,
        };
        Some(match (operator, operands) {
            (Operator::Compose, _) => Parts(operands.into(), ty),
            (Operator::Extract(index), [whole]) => self.part(whole, index),
            (Operator::Index, [Parts(parts, _), Int(index, _)]) => {
                parts.get(usize::try_from(index.constant()?).ok()?)?.clone()
            }
            (Operator::Select, [Bool(cond), a, b]) => self.select(*cond, a, b),
            (Operator::Convert | Operator::Bitcast, [Int(poly, _)]) => {
                self.int(poly.clone(), integer?)?
            }
            (Operator::Unary(op), [Int(poly, ty)]) => {
                self.int(-poly - i128::from(op == UnaryOperator::BitwiseNot), *ty)?
            }
            (Operator::Unary(_), [Bool(cond)]) => Bool(!*cond),
            (Operator::Binary(Op::And | Op::LogicalAnd), &[Bool(a), Bool(b)]) => {
                Bool(self.terms.all([a, b]))
            }
            (Operator::Binary(Op::InclusiveOr | Op::LogicalOr), &[Bool(a), Bool(b)]) => {
                Bool(self.terms.any([a, b]))
            }
            (
                Operator::Relational(test @ (RelationalFunction::All | RelationalFunction::Any)),
                [Parts(lanes, _)],
            ) => {
                let conds =
                    lanes.iter().map(|lane| if let Bool(cond) = lane { Some(*cond) } else { None });
                let conds: Vec<Cond> = conds.collect::<Option<_>>()?;
                Bool(if test == RelationalFunction::All {
                    self.terms.all(conds)
                } else {
                    self.terms.any(conds)
                })
            }
            (Operator::Binary(op), [Int(a, ty), Int(b, other)]) => {
                self.binary(op, [a, b], [*ty, *other])?
            }
            (Operator::Math(function), _) => {
                let small = operands.iter().map(|it| self.exact(it).filter(|it| self.is_small(it)));
                let small: Vec<Poly> = small.collect::<Option<_>>()?;
                let poly = match (function, &small[..]) {
                    (MathFunction::Min, [a, b]) => self.terms.min(a, b),
                    (MathFunction::Max, [a, b]) => self.terms.max(a, b),
                    (MathFunction::Clamp, [a, low, high])
                        if self.terms.range(&(high - low)).lo >= 0 =>
                    {
                        let raised = self.terms.max(a, low);
                        self.terms.min(&raised, high)
                    }
                    (MathFunction::Abs, [a]) => self.terms.max(a, &-a),
                    _ => return None,
                };
                Int(poly, integer?)
            }
            _ => return None,
        })
    }

    /// The integer that `poly` wraps around to, unless it is too long to keep.
    pub fn int(&mut self, poly: Poly, ty: Scalar) -> Option<Known> {
        let (range, count) = (range_of(ty), 1 << 32);
        let poly = match poly.constant() {
            Some(value) => ((value - range.lo).rem_euclid(count) + range.lo).into(),
            None => poly.map_coefficients(|by| (by + count / 2).rem_euclid(count) - count / 2),
        };
        (poly.terms().len() <= MOST_TERMS).then(|| Known::Int(self.recombined(poly), ty))
    }

    /// The number that an integer is, unless its sum may wrap around.
    pub fn exact(&self, known: &Known) -> Option<Poly> {
        let Known::Int(poly, ty) = known else { return None };
        self.terms.range(poly).within(range_of(*ty)).then(|| poly.clone())
    }

    /// `poly` with fewer terms or no division, by `a = d*(a / d) + a % d`.
    fn recombined(&mut self, mut poly: Poly) -> Poly {
        for atom in poly.atoms().collect::<Vec<_>>() {
            let Definition::Quotient(dividend, divisor) = self.terms.definition(atom).clone()
            else {
                continue;
            };
            let (by, divisor) = (poly.coefficient(&[atom]), divisor.offset());
            if by % divisor == 0 {
                let remainder = self.terms.divide(&dividend, &divisor.into()).1;
                let other =
                    &poly + (dividend - &remainder - Poly::from(atom) * divisor) * (by / divisor);
                let is_whole = other.atoms().all(|it| remainder.as_atom() != Some(it));
                if is_whole || other.variable_terms().len() < poly.variable_terms().len() {
                    poly = other;
                }
            }
        }
        poly
    }

    fn binary(&mut self, op: Op, [a, b]: [&Poly; 2], [ty, other]: [Scalar; 2]) -> Option<Known> {
        let exact = |this: &Self| {
            this.exact(&Known::Int(a.clone(), ty)).zip(this.exact(&Known::Int(b.clone(), other)))
        };
        let shift = b.constant().filter(|by| (0..32).contains(by));
        let poly = match op {
            Op::Add => a + b,
            Op::Subtract => a - b,
            Op::Multiply if a.constant().or(b.constant()).is_some() => a * b,
            Op::ShiftLeft => a * (1 << shift?),
            Op::ShiftRight => self.divide(&exact(self)?.0, 1 << shift?)?.0,
            Op::Divide => self.divide(&exact(self)?.0, b.constant()?)?.0,
            Op::Modulo => self.divide(&exact(self)?.0, b.constant()?)?.1,
            Op::And | Op::InclusiveOr | Op::ExclusiveOr
                if let Some((x, y)) = a.constant().zip(b.constant()) =>
            {
                (if op == Op::And {
                    x & y
                } else if op == Op::InclusiveOr {
                    x | y
                } else {
                    x ^ y
                })
                .into()
            }
            Op::And => {
                let mask = b.constant().filter(|mask| *mask > 0 && mask & (mask + 1) == 0)?;
                self.divide(&exact(self)?.0, mask + 1)?.1
            }
            Op::Less
            | Op::LessEqual
            | Op::Greater
            | Op::GreaterEqual
            | Op::Equal
            | Op::NotEqual => {
                let (a, b) = exact(self)?;
                let terms = &mut self.terms;
                let cond = match op {
                    Op::Less => terms.lt(&a, &b),
                    Op::LessEqual => terms.le(&a, &b),
                    Op::Greater => terms.lt(&b, &a),
                    Op::GreaterEqual => terms.le(&b, &a),
                    Op::Equal => terms.eq(&a, &b),
                    _ => !terms.eq(&a, &b),
                };
                let is_decided = cond.node == Cond::TRUE.node;
                return (is_decided || self.is_small(&(a - b))).then_some(Known::Bool(cond));
            }
            _ => return None,
        };
        self.int(poly, ty)
    }

    /// The quotient and the remainder, if neither `dividend` nor a term of it with an atom is negative.
    pub fn divide(&mut self, dividend: &Poly, divisor: i128) -> Option<(Poly, Poly)> {
        let range = self.terms.range(dividend);
        if divisor > 0 && dividend.offset() < 0 && range.lo >= 0 {
            let laps = dividend.offset().div_euclid(divisor);
            let raised = dividend - laps * divisor;
            (self.terms.range(&raised).hi < 1 << 32).then_some(())?;
            let (quotient, remainder) = self.divide(&raised, divisor)?;
            return Some((quotient + laps, remainder));
        }
        let is_natural = |(monomial, by): &(Vec<_>, i128)| {
            *by > 0 && monomial.iter().all(|&atom| self.terms.atom_range(atom).lo >= 0)
        };
        (divisor > 0 && dividend.terms().iter().all(is_natural)).then_some(())?;
        let split = |by: i128| {
            let (high, low) = (dividend - dividend.offset()).split(&[], by);
            (high + dividend.offset() / by, low + dividend.offset() % by)
        };
        // With a digit below `by`, `(by*high + low) / (by*rest)` is `high / rest`.
        let radices = dividend.variable_terms().iter().map(|term| term.1);
        let radices = radices.filter(|&by| 1 < by && by < divisor && divisor % by == 0);
        let is_digit = |&by: &i128| self.terms.range(&split(by).1).within(Range::new(0, by - 1));
        if let Some(by) = radices.filter(is_digit).max() {
            let (high, low) = split(by);
            let (quotient, remainder) = self.divide(&high, divisor / by)?;
            return Some((quotient, remainder * by + low));
        }
        let (whole, rest) = split(divisor);
        let (quotient, remainder) = self.terms.divide(&rest, &divisor.into());
        Some((whole + quotient, remainder))
    }
}
