//! Evaluates operators. One that is not modelled gives any value of its type.

use cera_ir::index::{Cond, Range, Source};
use cera_ir::{OpId, Operator, Value};
use naga::{
    BinaryOperator, MathFunction, RelationalFunction, Scalar, ScalarKind, Span, TypeInner,
    UnaryOperator,
};

use super::Executor;
use super::float::is_float;
use super::value::{Int, Sym};

impl Executor<'_, '_> {
    /// The result of the pure `op`. Outside the slice, it is only checked that there is one.
    pub(super) fn pure(&mut self, op: OpId, operator: Operator, operands: &[Value]) -> Sym {
        let nest = self.nest;
        let (result, span) = (nest[op].results[0], nest[op].span);
        let (ty, is_wanted) = (nest.ty(result), self.slice.has(result));
        match (operator, nest.integer_type(result)) {
            (Operator::Index, _) => {
                let index = self.integer(operands[1]);
                let index = self.check(None, &index, nest.ty(operands[0]), span).proved();
                let whole = if is_wanted { self.value(operands[0]) } else { Sym::Other };
                return self.part(&whole, &[index]);
            }
            (Operator::Binary(BinaryOperator::Divide | BinaryOperator::Modulo), Some(ty))
                if !is_wanted =>
            {
                let [top, bottom] = [0, 1].map(|at| self.integer(operands[at]));
                let (top, bottom) = (self.exact(&top), self.exact(&bottom));
                self.require_divisible(&top, &bottom, ty, span);
                return Sym::Other;
            }
            _ if !is_wanted || ty.scalar_kind() == Some(ScalarKind::Float) => return Sym::Other,
            (Operator::Convert, Some(ty)) if is_float(nest, operands[0]) => {
                return Sym::Int(self.truncated(operands[0], ty));
            }
            _ => {}
        }

        let operands: Vec<Sym> = operands.iter().map(|&operand| self.value(operand)).collect();
        match (operator, &operands[..], ty) {
            (Operator::Compose, ..) => Sym::Parts(operands.into()),
            (Operator::Extract(index), [whole], _) => whole.lane(index as usize).clone(),
            (Operator::Override(item), _, &TypeInner::Scalar(scalar)) => {
                match self.subject.override_slot(nest.module.overrides[item].id) {
                    Some(slot) => self.slot(slot, scalar),
                    // One that no launch sets is derived from others.
                    None => operands.into_iter().next().unwrap_or(Sym::Other),
                }
            }
            (
                Operator::Relational(test @ (RelationalFunction::All | RelationalFunction::Any)),
                [lanes],
                _,
            ) => {
                let conds = lanes.leaves().into_iter().map(|lane| match lane {
                    Sym::Bool(cond) => *cond,
                    other => unreachable!("{other:?} is no `bool`"),
                });
                let terms = &mut self.logic.terms;
                Sym::Bool(if test == RelationalFunction::All {
                    terms.all(conds)
                } else {
                    terms.any(conds)
                })
            }
            // A test on floats may go either way, but no index is read out of it.
            (Operator::Binary(_) | Operator::Relational(_), [Sym::Other, ..], _)
                if ty.scalar() == Some(Scalar::BOOL) =>
            {
                Sym::zero(&nest.module, ty).havoc(&mut self.logic.terms, Source::Control)
            }
            // Other operators on vectors of integers were split when the code was lifted.
            (Operator::Math(function), _, &TypeInner::Vector { size, scalar }) => {
                let lanes = (0..size as usize).map(|lane| {
                    let operands: Vec<Sym> =
                        operands.iter().map(|it| it.lane(lane).clone()).collect();
                    self.math(function, &operands, scalar, span).map_or(Sym::Other, Sym::Int)
                });
                Sym::Parts(lanes.collect())
            }
            (_, _, &TypeInner::Scalar(scalar)) => self.scalar(operator, &operands, scalar, span),
            _ => Sym::Other,
        }
    }

    /// A condition that may go either way.
    pub(super) fn coin(&mut self) -> Cond {
        let flag = self.logic.terms.free(Source::Control, Range::new(0, 1));
        self.logic.terms.le(1, flag)
    }

    fn scalar(&mut self, operator: Operator, operands: &[Sym], ty: Scalar, span: Span) -> Sym {
        let terms = &mut self.logic.terms;
        match (operator, operands) {
            (Operator::Unary(op), [Sym::Int(a)]) => {
                let negated = -&a.poly - i128::from(op == UnaryOperator::BitwiseNot);
                Sym::Int(self.int(negated, ty))
            }
            (Operator::Unary(_), [Sym::Bool(a)]) => Sym::Bool(!*a),
            (Operator::Convert, [Sym::Bool(a)]) if ty == Scalar::BOOL => Sym::Bool(*a),
            (Operator::Convert, [Sym::Bool(a)]) => Sym::Int(Int::exact(terms.indicator(*a), ty)),
            (Operator::Convert, [Sym::Int(a)]) if ty == Scalar::BOOL => {
                let value = self.exact(a);
                Sym::Bool(!self.logic.terms.eq(value, 0))
            }
            (Operator::Convert, [Sym::Int(a)]) => Sym::Int(self.convert(a, ty)),
            (Operator::Bitcast, [Sym::Int(a)]) if a.ty.width == ty.width => {
                Sym::Int(self.convert(a, ty))
            }
            (Operator::Binary(op), [Sym::Int(a), Sym::Int(b)]) => self.binary(op, a, b, span),
            (Operator::Binary(op), &[Sym::Bool(a), Sym::Bool(b)]) => Sym::Bool(match op {
                BinaryOperator::And | BinaryOperator::LogicalAnd => terms.all([a, b]),
                BinaryOperator::InclusiveOr | BinaryOperator::LogicalOr => terms.any([a, b]),
                BinaryOperator::Equal => terms.choose_cond(a, b, !b),
                BinaryOperator::NotEqual | BinaryOperator::ExclusiveOr => {
                    terms.choose_cond(a, !b, b)
                }
                _ => return Sym::Other,
            }),
            (Operator::Select, [Sym::Bool(cond), a, b]) => Sym::choose(terms, *cond, a, b),
            (Operator::Math(function), _) => {
                self.math(function, operands, ty, span).map_or(Sym::Other, Sym::Int)
            }
            _ => Sym::Other,
        }
    }

    fn math(&mut self, fun: MathFunction, operands: &[Sym], ty: Scalar, span: Span) -> Option<Int> {
        let ints = operands.iter().map(|operand| match operand {
            Sym::Int(int) => Some(int),
            _ => None,
        });
        let ints: Vec<&Int> = ints.collect::<Option<_>>()?;
        let bits = i128::from(ty.width) * 8;
        let value = match (fun, &ints[..]) {
            (MathFunction::Min | MathFunction::Max, [a, b]) => {
                let (a, b) = (self.exact(a), self.exact(b));
                let terms = &mut self.logic.terms;
                if fun == MathFunction::Min { terms.min(&a, &b) } else { terms.max(&a, &b) }
            }
            (MathFunction::Clamp, [a, low, high]) => {
                let [a, low, high] = [a, low, high].map(|int| self.exact(int));
                let raised = self.logic.terms.max(&a, &low);
                self.logic.terms.min(&raised, &high)
            }
            (MathFunction::Abs, [a]) => {
                let value = self.exact(a);
                let size = self.logic.terms.max(&value, &-&value);
                return Some(self.int(size, ty));
            }
            (MathFunction::ExtractBits, [a, from, count]) if ty == Scalar::U32 => {
                let (at, count) = (from.poly.constant()?, count.poly.constant()?);
                let mask = Int::exact((1 << count.min(bits)) - 1, ty);
                let shifted =
                    (at < bits).then(|| self.binary(BinaryOperator::ShiftRight, a, from, span));
                let Sym::Int(shifted) = shifted? else { return None };
                let Sym::Int(field) = self.binary(BinaryOperator::And, &shifted, &mask, span)
                else {
                    return None;
                };
                return Some(field);
            }
            (
                MathFunction::CountOneBits
                | MathFunction::CountLeadingZeros
                | MathFunction::CountTrailingZeros,
                _,
            ) => {
                return Some(self.any_int(ty, Range::new(0, bits)));
            }
            _ => return None,
        };
        Some(self.tamed(value, ty))
    }
}
