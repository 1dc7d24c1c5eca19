//! The pure ops on integers and `bool`s, as WGSL defines them.

use cera_ir::{Nest, Operator, Value};
use naga::{
    BinaryOperator, MathFunction, RelationalFunction, ScalarKind, TypeInner, UnaryOperator,
};

/// What `result` is, given what is `known` of other values. A `bool` is 0 or 1.
pub(super) fn evaluate(
    nest: &Nest,
    result: Value,
    known: &dyn Fn(Value) -> Option<i128>,
) -> Option<i128> {
    let TypeInner::Scalar(scalar) = *nest.ty(result) else { return None };
    let (operator, operands) = nest.pure(result).filter(|_| scalar.kind != ScalarKind::Float)?;
    let bits = 8 * u32::from(scalar.width);
    let operand = |at: usize| known(*operands.get(at)?);
    let exact = match operator {
        Operator::Binary(BinaryOperator::LogicalAnd) => junction(operands, false, known)?,
        Operator::Binary(BinaryOperator::LogicalOr) => junction(operands, true, known)?,
        Operator::Relational(function @ (RelationalFunction::All | RelationalFunction::Any)) => {
            let (Operator::Compose, lanes) = nest.pure(operands[0])? else { return None };
            junction(lanes, function == RelationalFunction::Any, known)?
        }
        Operator::Binary(op) => binary(op, operand(0)?, operand(1)?, bits),
        Operator::Unary(UnaryOperator::Negate) => -operand(0)?,
        Operator::Unary(UnaryOperator::BitwiseNot) => !operand(0)?,
        Operator::Unary(UnaryOperator::LogicalNot) => (operand(0)? == 0).into(),
        Operator::Convert | Operator::Bitcast => operand(0)?,
        Operator::Math(MathFunction::Abs) => operand(0)?.abs(),
        Operator::Math(MathFunction::Min) => operand(0)?.min(operand(1)?),
        Operator::Math(MathFunction::Max) => operand(0)?.max(operand(1)?),
        Operator::Math(MathFunction::Clamp) => operand(0)?.max(operand(1)?).min(operand(2)?),
        _ => return None,
    };
    Some(match scalar.kind {
        ScalarKind::Bool => (exact != 0).into(),
        ScalarKind::Sint => exact << (128 - bits) >> (128 - bits),
        _ => exact & ((1 << bits) - 1),
    })
}

/// An "or" of `parts` if `decisive` is true, and else an "and". One decisive part is enough.
fn junction(
    parts: &[Value],
    decisive: bool,
    known: &dyn Fn(Value) -> Option<i128>,
) -> Option<i128> {
    let mut values = parts.iter().map(|&part| known(part));
    if values.clone().any(|value| value == Some(decisive.into())) {
        return Some(decisive.into());
    }
    values.all(|value| value.is_some()).then_some((!decisive).into())
}

fn binary(op: BinaryOperator, a: i128, b: i128, bits: u32) -> i128 {
    use BinaryOperator::*;
    match op {
        Add => a + b,
        Subtract => a - b,
        Multiply => a.wrapping_mul(b),
        Divide => a.checked_div(b).unwrap_or(a),
        Modulo => a.checked_rem(b).unwrap_or(0),
        And | LogicalAnd => a & b,
        InclusiveOr | LogicalOr => a | b,
        ExclusiveOr => a ^ b,
        ShiftLeft => a << b.rem_euclid(bits.into()),
        ShiftRight => a >> b.rem_euclid(bits.into()),
        Equal => (a == b).into(),
        NotEqual => (a != b).into(),
        Less => (a < b).into(),
        LessEqual => (a <= b).into(),
        Greater => (a > b).into(),
        GreaterEqual => (a >= b).into(),
    }
}
