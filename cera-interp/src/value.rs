//! Concrete values and WGSL's operations on them.

use naga::{
    ArraySize, BinaryOperator as Op, GlobalVariable, Handle, MathFunction, Module, Scalar,
    ScalarKind, TypeInner,
};

use crate::trial::Fault;

/// Longer arrays are not held element by element.
const MOST_ELEMENTS: u32 = 4096;

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Int(i128),
    Float(f64),
    Bool(bool),
    Parts(Vec<Value>),
    Pointer(Pointer),
    /// The result of an operation that the interpreter lacks.
    Unknown,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Pointer {
    pub root: Root,
    /// The indices from the root, each clamped to its range.
    pub path: Vec<usize>,
    pub offset: u64,
    /// The first index that was out of range. It is a fault once the pointer is used.
    pub stray: Option<Box<Fault>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Root {
    Cell(usize),
    Global(Handle<GlobalVariable>),
}

pub fn wrap(value: i128, ty: Scalar) -> i128 {
    let spare = 128 - 8 * u32::from(ty.width);
    match ty.kind {
        ScalarKind::Uint => ((value as u128) << spare >> spare) as i128,
        _ => value << spare >> spare,
    }
}

fn float(value: f64, ty: Scalar) -> Value {
    Value::Float(if ty.width == 8 { value } else { f64::from(value as f32) })
}

/// The scalar with these bits.
pub fn from_bits(bits: u64, ty: Scalar) -> Value {
    match (ty.kind, ty.width) {
        (ScalarKind::Bool, _) => Value::Bool(bits as u32 != 0),
        (ScalarKind::Float, 4) => Value::Float(f32::from_bits(bits as u32).into()),
        (ScalarKind::Float, _) => Value::Unknown,
        _ => Value::Int(wrap(bits.into(), ty)),
    }
}

/// The offset and type of part `index` of a value of type `ty`.
pub fn part(module: &Module, ty: &TypeInner, index: u32) -> Option<(u32, TypeInner)> {
    match *ty {
        _ if ty.components().is_some_and(|len| index >= len) => None,
        TypeInner::Vector { scalar, .. } => {
            Some((index.checked_mul(scalar.width.into())?, TypeInner::Scalar(scalar)))
        }
        TypeInner::Matrix { rows, scalar, .. } => {
            let stride = u32::from(rows).next_power_of_two() * u32::from(scalar.width);
            Some((index.checked_mul(stride)?, TypeInner::Vector { size: rows, scalar }))
        }
        TypeInner::Array { base, stride, .. } => {
            Some((index.checked_mul(stride)?, module.types[base].inner.clone()))
        }
        TypeInner::Struct { ref members, .. } => {
            let member = members.get(index as usize)?;
            Some((member.offset, module.types[member.ty].inner.clone()))
        }
        _ => None,
    }
}

/// A value of type `ty` at `offset`, whose scalars come from `scalar`.
pub fn build(
    module: &Module,
    ty: &TypeInner,
    offset: u64,
    scalar: &dyn Fn(u64, Scalar) -> Value,
) -> Value {
    let count = match *ty {
        TypeInner::Scalar(ty) | TypeInner::Atomic(ty) => return scalar(offset, ty),
        TypeInner::Array { size: ArraySize::Constant(len), .. } if len.get() > MOST_ELEMENTS => {
            None
        }
        TypeInner::CooperativeMatrix { .. } => None,
        _ if ty.size(module.to_ctx()) > 16 * MOST_ELEMENTS => None,
        _ => ty.components(),
    };
    let one = |index| {
        let (at, part) = part(module, ty, index)?;
        Some(build(module, &part, offset + u64::from(at), scalar))
    };
    count.and_then(|count| (0..count).map(one).collect()).map_or(Value::Unknown, Value::Parts)
}

pub fn zero(module: &Module, ty: &TypeInner) -> Value {
    build(module, ty, 0, &|_, ty| {
        if ty.kind == ScalarKind::Float { Value::Float(0.0) } else { from_bits(0, ty) }
    })
}

fn compare<T: PartialOrd>(op: Op, a: T, b: T) -> Value {
    Value::Bool(match op {
        Op::Equal => a == b,
        Op::NotEqual | Op::ExclusiveOr => a != b,
        Op::Less => a < b,
        Op::LessEqual => a <= b,
        Op::Greater => a > b,
        Op::GreaterEqual => a >= b,
        _ => return Value::Unknown,
    })
}

/// Whether dividing `a` by `b` is a fault in the type `ty`.
pub fn bad_division(a: i128, b: i128, ty: Scalar) -> bool {
    b == 0 || wrap(a / b, ty) != a / b
}

/// `a op b` for scalars, as a value of type `ty`.
pub fn binary(op: Op, a: &Value, b: &Value, ty: Scalar) -> Value {
    match (a, b) {
        (&Value::Int(a), &Value::Int(b)) => {
            let shift = b as u32 % (8 * u32::from(ty.width));
            let value = match op {
                Op::Add => a + b,
                Op::Subtract => a - b,
                Op::Multiply => a.wrapping_mul(b),
                Op::Divide if bad_division(a, b, ty) => a,
                Op::Modulo if bad_division(a, b, ty) => 0,
                Op::Divide => a / b,
                Op::Modulo => a % b,
                Op::And => a & b,
                Op::InclusiveOr => a | b,
                Op::ExclusiveOr => a ^ b,
                Op::ShiftLeft => a << shift,
                Op::ShiftRight => a >> shift,
                _ => return compare(op, a, b),
            };
            Value::Int(wrap(value, ty))
        }
        (&Value::Float(a), &Value::Float(b)) => match op {
            Op::Add => float(a + b, ty),
            Op::Subtract => float(a - b, ty),
            Op::Multiply => float(a * b, ty),
            Op::Divide => float(a / b, ty),
            Op::Modulo => float(a % b, ty),
            _ => compare(op, a, b),
        },
        (&Value::Bool(a), &Value::Bool(b)) => match op {
            Op::And | Op::LogicalAnd => Value::Bool(a && b),
            Op::InclusiveOr | Op::LogicalOr => Value::Bool(a || b),
            _ => compare(op, a, b),
        },
        _ => Value::Unknown,
    }
}

pub fn convert(value: &Value, ty: Scalar) -> Value {
    let spare = 8 * u32::from(ty.width) - u32::from(ty.kind == ScalarKind::Sint);
    match (value, ty.kind) {
        (&Value::Bool(value), _) => convert(&Value::Int(value.into()), ty),
        (&Value::Int(value), ScalarKind::Bool) => Value::Bool(value != 0),
        (&Value::Int(value), ScalarKind::Float) => float(value as f64, ty),
        (&Value::Int(value), _) => Value::Int(wrap(value, ty)),
        (&Value::Float(value), ScalarKind::Bool) => Value::Bool(value != 0.0),
        (&Value::Float(value), ScalarKind::Float) => float(value, ty),
        (&Value::Float(value), _) => {
            Value::Int((value as i128).clamp(wrap(1 << spare, ty), (1 << spare) - 1))
        }
        _ => Value::Unknown,
    }
}

pub fn bitcast(value: &Value, ty: Scalar) -> Value {
    match *value {
        Value::Int(value) => from_bits(value as u64, ty),
        Value::Float(value) if ty.width == 4 => from_bits((value as f32).to_bits().into(), ty),
        _ => Value::Unknown,
    }
}

pub fn math(fun: MathFunction, operands: &[&Value], ty: Scalar) -> Value {
    use MathFunction as F;
    use Value::{Float, Int};
    let word = |value: i128| value as u32;
    let value = match (fun, operands) {
        (F::Min, [Int(a), Int(b)]) => *a.min(b),
        (F::Max, [Int(a), Int(b)]) => *a.max(b),
        (F::Clamp, [Int(a), Int(low), Int(high)]) => *a.max(low).min(high),
        (F::Abs, [Int(a)]) => a.abs(),
        (F::Sign, [Int(a)]) => a.signum(),
        (F::CountOneBits, [Int(a)]) if ty.width == 4 => word(*a).count_ones().into(),
        (F::CountLeadingZeros, [Int(a)]) if ty.width == 4 => word(*a).leading_zeros().into(),
        (F::CountTrailingZeros, [Int(a)]) if ty.width == 4 => word(*a).trailing_zeros().into(),
        (F::ReverseBits, [Int(a)]) if ty.width == 4 => word(*a).reverse_bits().into(),
        (F::ExtractBits, [Int(a), Int(at), Int(count)]) if ty == Scalar::U32 => {
            a >> at.min(&32) & ((1 << count.min(&32)) - 1)
        }
        _ => {
            let value = match (fun, operands) {
                (F::Min, [Float(a), Float(b)]) => a.min(*b),
                (F::Max, [Float(a), Float(b)]) => a.max(*b),
                (F::Clamp, [Float(a), Float(low), Float(high)]) => a.max(*low).min(*high),
                (F::Fma, [Float(a), Float(b), Float(c)]) => a * b + c,
                (F::Abs, [Float(a)]) => a.abs(),
                (F::Floor, [Float(a)]) => a.floor(),
                (F::Ceil, [Float(a)]) => a.ceil(),
                (F::Trunc, [Float(a)]) => a.trunc(),
                (F::Round, [Float(a)]) => a.round_ties_even(),
                (F::Sqrt, [Float(a)]) => a.sqrt(),
                (F::InverseSqrt, [Float(a)]) => a.sqrt().recip(),
                (F::Exp, [Float(a)]) => a.exp(),
                (F::Log, [Float(a)]) => a.ln(),
                _ => return Value::Unknown,
            };
            return float(value, ty);
        }
    };
    Int(wrap(value, ty))
}
