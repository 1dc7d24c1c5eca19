//! Integer operations, with WGSL's wrap-around.

use cera_interp::Property;
use cera_ir::index::{Cond, Definition, Poly, Range, Source, range_of};
use naga::{BinaryOperator as Op, Scalar, ScalarKind, Span};

use super::Executor;
use super::obligation::Obligation;
use super::value::{Int, Sym, modulus};
use crate::logic::Effort;

impl Executor<'_, '_> {
    /// The integer that `poly` wraps around to.
    pub(super) fn int(&mut self, poly: Poly, ty: Scalar) -> Int {
        let (range, count) = (range_of(ty), modulus(ty));
        if let Some(value) = poly.constant() {
            let value = Poly::from((value - range.lo).rem_euclid(count) + range.lo);
            if value.is_tame() {
                return Int::exact(value, ty);
            }
        }
        let poly =
            poly.map_coefficients(|by| (by + count / 2 - 1).rem_euclid(count) - count / 2 + 1);
        if !poly.is_tame() {
            return self.any_int(ty, range);
        }
        Int { exact: self.logic.terms.range(&poly).within(range), poly, ty }
    }

    pub(super) fn any_int(&mut self, ty: Scalar, range: Range) -> Int {
        Int::exact(self.logic.terms.free(Source::Data, range), ty)
    }

    /// The polynomials that may equal `int` here, the likeliest first.
    ///
    /// After `if a - b < n`, what is known is about the wrapped difference. So a second form has
    /// that in the place of `a - b`, which changes nothing modulo 2³².
    pub(super) fn forms(&mut self, int: &Int) -> Vec<Poly> {
        let mut poly = int.poly.clone();
        if !int.exact && int.ty.width == 4 {
            let terms = &mut self.logic.terms;
            let supports: Vec<_> =
                self.state.context.path.iter().map(|&cond| terms.support(cond)).collect();
            let mut atoms: Vec<_> =
                supports.iter().flat_map(|support| support.iter().copied()).collect();
            atoms.sort();
            atoms.dedup();
            for atom in atoms.into_iter().rev() {
                let Some(inner) = terms.unwrapped(atom) else { continue };
                let Some((lead, by)) = inner.variable_terms().last() else { continue };
                let new = &poly + poly.split(lead, *by).0 * (Poly::from(atom) - inner);
                if new.is_tame() && new.variable_terms().len() <= poly.variable_terms().len() {
                    poly = new;
                }
            }
        }
        if poly == int.poly { vec![poly] } else { vec![poly, int.poly.clone()] }
    }

    /// The value of `int` here. Wrap-around stays in it unless it is shown not to happen.
    pub(super) fn exact(&mut self, int: &Int) -> Poly {
        if int.exact {
            return int.poly.clone();
        }
        let (range, mut forms) = (range_of(int.ty), self.forms(int));
        forms.reverse();
        let terms = &self.logic.terms;
        let is_noise = int.poly.atoms().any(|atom| terms.is_mixed(atom))
            || terms.has_data(&terms.poly_support(&int.poly));
        let effort = if is_noise { Effort::Intervals } else { self.effort(Effort::Linear) };
        for effort in [Effort::Intervals, effort] {
            for form in &forms {
                let fits = self.logic.terms.within(form, range);
                if self.logic.proves(&self.state.context, fits, effort) {
                    return form.clone();
                }
            }
        }
        self.logic.terms.wrap(&int.poly, range)
    }

    /// The value of an integer, or 0 or 1 for a `bool`.
    pub(super) fn number(&mut self, leaf: &Sym) -> Poly {
        match leaf {
            Sym::Int(int) => self.exact(int),
            Sym::Bool(cond) => self.logic.terms.indicator(*cond),
            other => unreachable!("{other:?} is no leaf"),
        }
    }

    /// The bits of `int`, as a number that is not negative.
    fn bits(&mut self, int: &Int) -> Poly {
        let unsigned = self.convert(int, Scalar { kind: ScalarKind::Uint, ..int.ty });
        self.exact(&unsigned)
    }

    pub(super) fn convert(&mut self, int: &Int, ty: Scalar) -> Int {
        if int.ty == ty {
            return int.clone();
        }
        let poly = if ty.width > int.ty.width { self.exact(int) } else { int.poly.clone() };
        self.int(poly, ty)
    }

    pub(super) fn binary(&mut self, op: Op, a: &Int, b: &Int, span: Span) -> Sym {
        let ty = a.ty;
        Sym::Int(match op {
            Op::Add => self.int(&a.poly + &b.poly, ty),
            Op::Subtract => {
                self.spelt_remainder(a, b).unwrap_or_else(|| self.int(&a.poly - &b.poly, ty))
            }
            Op::Multiply => self.int(&a.poly * &b.poly, ty),
            Op::Divide | Op::Modulo => self.divide(op, a, b, span),
            Op::And | Op::InclusiveOr | Op::ExclusiveOr => self.bitwise(op, a, b),
            Op::ShiftLeft | Op::ShiftRight => self.shift(op, a, b),
            _ => {
                let (a, b) = (self.exact(a), self.exact(b));
                let terms = &mut self.logic.terms;
                return Sym::Bool(match op {
                    Op::Equal => terms.eq(a, b),
                    Op::NotEqual => !terms.eq(a, b),
                    Op::Less => terms.lt(a, b),
                    Op::LessEqual => terms.le(a, b),
                    Op::Greater => terms.lt(b, a),
                    Op::GreaterEqual => terms.le(b, a),
                    _ => return Sym::Other,
                });
            }
        })
    }

    /// `n % d`, where the code says `n - n / d * d`.
    fn spelt_remainder(&mut self, a: &Int, b: &Int) -> Option<Int> {
        let terms = &self.logic.terms;
        let (dividend, divisor) = b.poly.atoms().find_map(|atom| match terms.definition(atom) {
            Definition::Quotient(dividend, divisor) if divisor * atom == b.poly => {
                Some((dividend.clone(), divisor.clone()))
            }
            _ => None,
        })?;
        let positive = self.logic.terms.lt(0, &divisor);
        if dividend != a.poly
            || !self.logic.proves(&self.state.context, positive, self.effort(Effort::Linear))
        {
            return None;
        }
        let remainder = self.logic.terms.divide(&dividend, &divisor).1;
        let fits = a.exact && a.ty.kind == ScalarKind::Uint;
        Some(if fits { self.tamed(remainder, a.ty) } else { self.int(remainder, a.ty) })
    }

    /// Requires that `top` can be divided by `bottom`. Gives the condition on which it can, which
    /// is plainly true if that is proved.
    pub(super) fn require_divisible(
        &mut self,
        top: &Poly,
        bottom: &Poly,
        ty: Scalar,
        span: Span,
    ) -> Cond {
        let terms = &mut self.logic.terms;
        let safe = if ty.kind == ScalarKind::Uint {
            terms.lt(0, bottom)
        } else {
            let overflow = [terms.eq(top, range_of(ty).lo), terms.eq(bottom, -1)];
            let faults = [terms.eq(bottom, 0), terms.all(overflow)];
            !terms.any(faults)
        };
        let proof = self.require(Obligation::new(Property::Division, span, safe), &[]);
        proof.map_or(safe, |_| Cond::TRUE)
    }

    fn divide(&mut self, op: Op, a: &Int, b: &Int, span: Span) -> Int {
        let (ty, top, bottom) = (a.ty, self.exact(a), self.exact(b));
        let safe = self.require_divisible(&top, &bottom, ty, span);

        let signs = [self.logic.terms.le(0, &top), self.logic.terms.le(0, &bottom)];
        let effort = self.effort(Effort::Linear);
        let signs = signs.map(|sign| {
            let sure =
                ty.kind == ScalarKind::Uint || self.logic.proves(&self.state.context, sign, effort);
            if sure { Cond::TRUE } else { sign }
        });
        let terms = &mut self.logic.terms;
        let (quotient, remainder) = terms.divide_towards_zero(&top, &bottom, signs);
        let (result, on_fault) =
            if op == Op::Divide { (quotient, top) } else { (remainder, 0.into()) };
        // wgpu's division check always stays on, and gives what WGSL specifies.
        let result = terms.choose(safe, &result, &on_fault);
        self.tamed(result, ty)
    }

    /// An integer whose value is known to be `poly`.
    pub(super) fn tamed(&mut self, poly: Poly, ty: Scalar) -> Int {
        if poly.is_tame() { Int::exact(poly, ty) } else { self.any_int(ty, range_of(ty)) }
    }

    fn bitwise(&mut self, op: Op, a: &Int, b: &Int) -> Int {
        let ty = a.ty;
        if ty.width != 4 {
            return self.any_int(ty, range_of(ty));
        }
        let (a, b) = if a.poly.constant().is_some() { (b, a) } else { (a, b) };
        let mask = b.poly.constant().map(|mask| mask.rem_euclid(modulus(ty)));
        if let Some(mask) = mask.filter(|mask| op == Op::And && mask & (mask + 1) == 0) {
            // Low bits are the same before and after wrap-around.
            let low = self.logic.terms.divide(&a.poly, &(mask + 1).into()).1;
            return self.int(low, ty);
        }
        let (x, y) = (self.bits(a), self.bits(b));
        let both = self.common_bits(&x, &y, modulus(ty));
        let (name, value) = match op {
            Op::And => ("and", both.clone()),
            Op::InclusiveOr => ("or", &x + &y - &both),
            _ => ("xor", &x + &y - &both * 2),
        };
        let terms = &mut self.logic.terms;
        let value = if op == Op::And || both.constant().is_some() {
            value
        } else {
            // Nothing is carried, so no bit is set above those of the operands.
            let most = terms.range(&x).hi.max(terms.range(&y).hi).clamp(0, modulus(ty) - 1);
            let range = Range::new(0, (most as u128 + 1).next_power_of_two() as i128 - 1);
            let operands =
                [&x, &y].map(|operand| terms.within(operand, Range::new(0, modulus(ty) - 1)));
            terms.define(Definition::Function(name, x, y), range, |terms, result| {
                let (words, sum) = (terms.all(operands), terms.eq(result, value));
                terms.implies(words, sum)
            })
        };
        if ty.kind == ScalarKind::Uint { self.tamed(value, ty) } else { self.int(value, ty) }
    }

    /// `x & y`, for two numbers below `count` that are not negative.
    fn common_bits(&mut self, x: &Poly, y: &Poly, count: i128) -> Poly {
        let terms = &mut self.logic.terms;
        if let Some(mask) = y
            .constant()
            .filter(|mask| (mask ^ mask << 1).count_ones() <= 6 || x.constant().is_some())
        {
            // Each run of ones in the mask keeps the difference of two remainders.
            let edges = (0..=count.ilog2()).filter(|bit| (mask ^ mask << 1) >> bit & 1 == 1);
            return edges.fold(0.into(), |sum: Poly, bit| {
                let low = if 1 << bit == count {
                    x.clone()
                } else {
                    terms.divide(x, &(1 << bit).into()).1
                };
                if mask >> bit & 1 == 1 { sum - low } else { sum + low }
            });
        }
        for (high, low) in [(x, y), (y, x)] {
            let zeros = high.terms().iter().map(|term| term.1.trailing_zeros()).min();
            if terms.range(low).hi < 1 << zeros.unwrap_or(0).min(64) {
                return 0.into();
            }
        }
        let range = Range::new(0, terms.range(x).hi.min(terms.range(y).hi).max(0));
        terms.define(Definition::Function("and", x.clone(), y.clone()), range, |terms, both| {
            let facts = [terms.lt(x, 0), terms.lt(y, 0), {
                let below = [terms.le(both, x), terms.le(both, y)];
                terms.all(below)
            }];
            terms.any(facts)
        })
    }

    fn shift(&mut self, op: Op, a: &Int, b: &Int) -> Int {
        let (ty, by) = (a.ty, self.exact(b));
        let widths = Range::new(0, i128::from(ty.width.min(4)) * 8 - 1);
        let usual = self.logic.terms.within(&by, widths);
        // Back ends differ on a shift by the width or more.
        if !self.logic.proves(&self.state.context, usual, self.effort(Effort::Linear)) {
            return self.any_int(ty, range_of(ty));
        }
        let known = self.logic.range(&self.state.context, &by);
        let power = self.logic.terms.power(&by, widths.meet(known));
        if op == Op::ShiftLeft {
            return self.int(&a.poly * power, ty);
        }
        let value = self.exact(a);
        let quotient = self.logic.terms.divide(&value, &power).0;
        self.tamed(quotient, ty)
    }
}
