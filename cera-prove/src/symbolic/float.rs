//! Bounds on an integer that is made from a float.
//!
//! The run does not follow floats. Where one becomes an integer, the ops that made it are read
//! backwards for a lower and an upper *bound*: a number, or an integer of the run.
//!
//! ```text
//! u32(clamp(t * 256.0, 0.0, 255.0))        0 ..= 255
//! u32(min(x, f32(n - 1u)))                 0 ..= n - 1, and a little more from 2²⁴ on
//! ```
//!
//! Rounding is monotone, so it never takes a result past a bound that is itself a float. `min`,
//! `max` and `clamp` are taken to pass over a NaN, as WGSL defines them.

use cera_ir::index::{Poly, Range, Source, range_of};
use cera_ir::{Def, Nest, Operator, Value};
use naga::{BinaryOperator, Expression, Literal, MathFunction, Scalar, ScalarKind, UnaryOperator};

use super::Executor;
use super::value::{Int, Sym};

/// How many ops deep a float is followed.
const DEPTH: u32 = 8;
/// Every integer up to this is an `f32`.
const EXACT: i128 = 1 << 24;

#[derive(Clone)]
enum Bound {
    None,
    Number(f64),
    Integer(Poly),
}

/// The lower and the upper bound.
type Bounds = [Bound; 2];
const UNBOUNDED: Bounds = [Bound::None, Bound::None];

pub fn is_float(nest: &Nest, value: Value) -> bool {
    nest.ty(value).scalar_kind() == Some(ScalarKind::Float)
}

/// The integers that the bounds on `float` may be made of.
pub fn sources(nest: &Nest, float: Value) -> Vec<Value> {
    let (mut found, mut level) = (Vec::new(), vec![float]);
    for _ in 0..DEPTH {
        let operands = level.iter().filter_map(|&value| nest.pure(value)).flat_map(|it| it.1);
        let kind = |value: &Value| nest.ty(*value).scalar_kind();
        let (mut floats, others): (Vec<Value>, Vec<Value>) =
            operands.partition(|value| kind(value) == Some(ScalarKind::Float));
        found.extend(others.into_iter().filter(|value| kind(value) != Some(ScalarKind::Bool)));
        floats.sort();
        floats.dedup();
        level = floats;
    }
    found
}

fn number(literal: Literal) -> Bounds {
    let value = match literal {
        Literal::F16(value) => value.to_f64(),
        Literal::F32(value) => value.into(),
        Literal::F64(value) => value,
        _ => return UNBOUNDED,
    };
    between(value, value)
}

fn between(lo: f64, hi: f64) -> Bounds {
    [lo, hi].map(|end| if end.abs() < 1e12 { Bound::Number(end) } else { Bound::None })
}

/// Bounds on `apply`, which is monotone in each operand, once its result is rounded to an `f32`.
fn corners(a: &Bounds, b: &Bounds, apply: fn(f64, f64) -> f64) -> Option<Bounds> {
    let ends = |bounds: &Bounds| match *bounds {
        [Bound::Number(lo), Bound::Number(hi)] => Some([lo, hi]),
        _ => None,
    };
    let (a, b) = (ends(a)?, ends(b)?);
    let results = a.into_iter().flat_map(|a| b.map(|b| apply(a, b)));
    let (lo, hi) = results.fold((f64::MAX, f64::MIN), |(lo, hi), it| (lo.min(it), hi.max(it)));
    let (below, above) = (lo as f32, hi as f32);
    let below = if f64::from(below) > lo { below.next_down() } else { below };
    let above = if f64::from(above) < hi { above.next_up() } else { above };
    Some(between(below.into(), above.into()))
}

impl Executor<'_, '_> {
    /// The integer of type `ty` that `float` is converted to.
    pub(super) fn truncated(&mut self, float: Value, ty: Scalar) -> Int {
        let ([lo, hi], whole) = (self.bounds(float, 0, DEPTH), range_of(ty));
        let [lo, hi] = [lo, hi].map(|bound| match bound {
            Bound::None => None,
            Bound::Number(value) => Some(Poly::from(value as i128)),
            Bound::Integer(poly) => Some(poly),
        });
        // The conversion saturates, within a float's spacing of the type's end.
        let terms = &mut self.logic.terms;
        let lo = lo.map(|lo| terms.min(&lo, &(whole.hi / 2).into()));
        let hi = hi.map(|hi| terms.max(&hi, &(whole.lo / 2).into()));
        let least = lo.as_ref().map_or(whole.lo, |lo| terms.range(lo).lo);
        let most = hi.as_ref().map_or(whole.hi, |hi| terms.range(hi).hi);
        let value = terms.free(Source::Control, whole.meet(Range::new(least, most)));
        let facts = &mut self.state.context.facts;
        facts.extend(lo.map(|lo| terms.le(lo, value)));
        facts.extend(hi.map(|hi| terms.le(value, hi)));
        Int::exact(value, ty)
    }

    /// Of one lane of a vector, or of a scalar.
    fn bounds(&mut self, float: Value, lane: usize, depth: u32) -> Bounds {
        let nest = self.nest;
        let (operator, operands) = match nest[float].def {
            Def::Literal(literal) => return number(literal),
            Def::Zero => return between(0.0, 0.0),
            Def::Constant(item) => {
                let expressions = &nest.module.global_expressions;
                let part = match expressions[nest.module.constants[item].init] {
                    Expression::Splat { value, .. } => Some(value),
                    Expression::Compose { ref components, .. }
                        if cera_ir::part_count(nest.ty(float)) == Some(components.len() as u32) =>
                    {
                        components.get(lane).copied()
                    }
                    _ => None,
                };
                return match part.map(|part| &expressions[part]) {
                    Some(&Expression::Literal(literal)) => number(literal),
                    _ => UNBOUNDED,
                };
            }
            _ => match nest.pure(float).filter(|_| depth > 0) {
                Some(pure) => pure,
                None => return UNBOUNDED,
            },
        };
        let is_plain = |&value: &Value| {
            matches!(nest.ty(value), naga::TypeInner::Scalar(_) | naga::TypeInner::Vector { .. })
        };
        if !is_plain(&float) || !operands.iter().all(is_plain) {
            return UNBOUNDED;
        }
        let is_f32 = nest.ty(float).scalar() == Some(Scalar::F32);
        let of = |this: &mut Self, at: usize| this.bounds(operands[at], lane, depth - 1);
        match operator {
            Operator::Compose => self.bounds(operands[lane], 0, depth - 1),
            Operator::Extract(lane) => self.bounds(operands[0], lane as usize, depth - 1),
            Operator::Convert if is_f32 => match nest.ty(operands[0]).scalar() {
                Some(Scalar { kind: ScalarKind::Float, width: ..=4 }) => of(self, 0),
                Some(Scalar { kind: ScalarKind::Uint | ScalarKind::Sint, .. }) => {
                    self.rounded(operands[0], lane)
                }
                _ => UNBOUNDED,
            },
            Operator::Unary(UnaryOperator::Negate) => {
                let [lo, hi] = of(self, 0);
                [hi, lo].map(|bound| match bound {
                    Bound::None => Bound::None,
                    Bound::Number(value) => Bound::Number(-value),
                    Bound::Integer(poly) => Bound::Integer(-&poly),
                })
            }
            Operator::Select => {
                let ([a_lo, a_hi], [b_lo, b_hi]) = (of(self, 1), of(self, 2));
                [self.looser(a_lo, b_lo, false), self.looser(a_hi, b_hi, true)]
            }
            Operator::Binary(op) if is_f32 => {
                let (a, b) = (of(self, 0), of(self, 1));
                self.arithmetic(op, a, b)
            }
            Operator::Math(MathFunction::Min | MathFunction::Max) => {
                let (a, b) = (of(self, 0), of(self, 1));
                self.extreme(a, b, operator == Operator::Math(MathFunction::Max))
            }
            Operator::Math(MathFunction::Clamp) => {
                // If the ends are the wrong way round, the result is either, or lies between.
                let ([a_lo, a_hi], [b_lo, b_hi]) = (of(self, 1), of(self, 2));
                [self.looser(a_lo, b_lo, false), self.looser(a_hi, b_hi, true)]
            }
            Operator::Math(MathFunction::Saturate | MathFunction::Step) => between(0.0, 1.0),
            Operator::Math(MathFunction::Abs) => [Bound::Number(0.0), Bound::None],
            Operator::Math(
                function @ (MathFunction::Floor
                | MathFunction::Ceil
                | MathFunction::Trunc
                | MathFunction::Round),
            ) => of(self, 0).map(|bound| match (bound, function) {
                (Bound::Number(value), MathFunction::Floor) => Bound::Number(value.floor()),
                (Bound::Number(value), MathFunction::Ceil) => Bound::Number(value.ceil()),
                (Bound::Number(value), MathFunction::Trunc) => Bound::Number(value.trunc()),
                (Bound::Number(value), _) => Bound::Number(value.round_ties_even()),
                (whole, _) => whole,
            }),
            _ => UNBOUNDED,
        }
    }

    /// Of `f32(integer)`. It errs by less than one part in 2²³, and not at all up to 2²⁴.
    fn rounded(&mut self, integer: Value, lane: usize) -> Bounds {
        let Sym::Int(int) = self.value(integer).lane(lane).clone() else { return UNBOUNDED };
        let value = self.exact(&int);
        let range = self.logic.range(&self.state.context, &value);
        if range.within(Range::new(-EXACT, EXACT)) {
            return [Bound::Integer(value.clone()), Bound::Integer(value)];
        }
        let terms = &mut self.logic.terms;
        let size = terms.max(&value, &-&value);
        let error = terms.divide(&size, &(EXACT + 1).into()).0 * 2;
        [Bound::Integer(&value - &error), Bound::Integer(value + error)]
    }

    fn arithmetic(&mut self, op: BinaryOperator, a: Bounds, b: Bounds) -> Bounds {
        let apply: fn(f64, f64) -> f64 = match op {
            BinaryOperator::Add => |a, b| a + b,
            BinaryOperator::Subtract => |a, b| a - b,
            BinaryOperator::Multiply => |a, b| a * b,
            _ => return UNBOUNDED,
        };
        if let Some(bounds) = corners(&a, &b, apply) {
            return bounds;
        }
        let is_fraction = |bounds: &Bounds| matches!(*bounds, [Bound::Number(lo), Bound::Number(hi)] if lo >= 0.0 && hi <= 1.0);
        if op == BinaryOperator::Multiply {
            // A fraction of a finite number lies between it and 0.
            let whole = if is_fraction(&a) { Some(b) } else { is_fraction(&b).then_some(a) };
            let is_finite = |it: &Bounds| it.iter().all(|end| !matches!(end, Bound::None));
            let Some([lo, hi]) = whole.filter(is_finite) else { return UNBOUNDED };
            let zero = || Bound::Number(0.0);
            return [self.looser(lo, zero(), false), self.looser(hi, zero(), true)];
        }
        let [b_lo, b_hi] = b;
        let (sign, b) =
            if op == BinaryOperator::Add { (1, [b_lo, b_hi]) } else { (-1, [b_hi, b_lo]) };
        [false, true].map(|is_upper| {
            let side = usize::from(is_upper);
            let (a, b) = (whole(&a[side], is_upper), whole(&b[side], is_upper == (sign == 1)));
            let Some(sum) = a.zip(b).map(|(a, b)| a + b * sign) else { return Bound::None };
            let is_float = self.logic.range(&self.state.context, &sum);
            if is_float.within(Range::new(-EXACT, EXACT)) {
                Bound::Integer(sum)
            } else {
                Bound::None
            }
        })
    }

    /// Of the greater of two floats, or of the lesser.
    fn extreme(&mut self, [a_lo, a_hi]: Bounds, [b_lo, b_hi]: Bounds, is_max: bool) -> Bounds {
        // An operand with one bound may be a NaN, of which the result shows nothing.
        let is_number =
            |lo: &Bound, hi: &Bound| !matches!((lo, hi), (Bound::None, _) | (_, Bound::None));
        let numbers = [is_number(&a_lo, &a_hi), is_number(&b_lo, &b_hi)];
        let (tight, loose) =
            if is_max { ([a_lo, b_lo], [a_hi, b_hi]) } else { ([a_hi, b_hi], [a_lo, b_lo]) };
        let ([a, b], [c, d]) = (tight, loose);
        let tight = match numbers {
            [true, true] => self.pick(a, b, is_max, !is_max),
            [true, false] => a,
            [false, true] => b,
            [false, false] => Bound::None,
        };
        let loose = self.looser(c, d, is_max);
        if is_max { [tight, loose] } else { [loose, tight] }
    }

    /// The greater of two upper bounds, or the lesser of two lower ones.
    fn looser(&mut self, a: Bound, b: Bound, is_upper: bool) -> Bound {
        self.pick(a, b, is_upper, is_upper)
    }

    /// The greater of two bounds on one side, or the lesser. It is none if either is.
    fn pick(&mut self, a: Bound, b: Bound, is_greater: bool, is_upper: bool) -> Bound {
        if let (Bound::Number(a), Bound::Number(b)) = (&a, &b) {
            return Bound::Number(if is_greater { a.max(*b) } else { a.min(*b) });
        }
        let Some((a, b)) = whole(&a, is_upper).zip(whole(&b, is_upper)) else {
            return Bound::None;
        };
        let terms = &mut self.logic.terms;
        Bound::Integer(if is_greater { terms.max(&a, &b) } else { terms.min(&a, &b) })
    }
}

/// `bound` as an integer, rounded up or down.
fn whole(bound: &Bound, is_up: bool) -> Option<Poly> {
    match *bound {
        Bound::None => None,
        Bound::Number(value) => {
            Some((if is_up { value.ceil() } else { value.floor() } as i128).into())
        }
        Bound::Integer(ref poly) => Some(poly.clone()),
    }
}
