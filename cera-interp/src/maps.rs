//! Loops that apply one scalar operation in every active lane.

use std::ops::Range;

use naga::{BinaryOperator, MathFunction, Scalar, ScalarKind, UnaryOperator};

use crate::scalar::{self, equal, float, less, mask, round, signed};

/// Computes one register from up to four.
pub type Map = fn(&mut [u64], &Operands);

/// What a [`Map`] works on. A register is given as the place of its first lane.
pub struct Operands<'a> {
    pub lanes: &'a [Range<usize>],
    pub to: usize,
    pub from: [usize; 4],
    /// The type of the first operand.
    pub ty: Scalar,
    /// The type of the result.
    pub result: Scalar,
}

/// `map!(ty, result; a, b => bits)`. The loop has no iterator, as an unoptimised build would call it.
macro_rules! map {
    ($ty:tt, $result:tt; $($operand:ident),+ => $bits:expr) => {
        |cells: &mut [u64], operands: &Operands| {
            let &Operands { lanes, to, from: [$($operand,)+ ..], ty: $ty, result: $result } = operands;
            for run in lanes {
                let (mut lane, end) = (run.start, run.end);
                while lane < end {
                    $(let $operand = cells[$operand + lane];)+
                    cells[to + lane] = $bits;
                    lane += 1;
                }
            }
        }
    };
    ($ty:tt; $($operand:ident),+ => $bits:expr) => { map!($ty, _; $($operand),+ => $bits) };
}

/// `floats!(a, b => number)`, where all are `f64`s.
macro_rules! floats {
    ($($operand:ident),+ => $number:expr) => {
        map!(ty; $($operand),+ => {
            $(let $operand = float(ty, $operand);)+
            round(ty, $number)
        })
    };
}

/// As `floats!`, for the commonest type and operations.
macro_rules! singles {
    ($($operand:ident),+ => $number:expr) => {
        map!(_; $($operand),+ => {
            $(let $operand = f32::from_bits($operand as u32);)+
            f32::to_bits($number) as u64
        })
    };
}

pub const CONVERT: Map = map!(ty, result; a => scalar::convert(ty, result, a));
/// From the value if true, the value if false, and the condition.
pub const SELECT: Map = map!(_; a, b, condition => if condition != 0 { a } else { b });
pub const IS_NAN: Map = map!(ty; a => float(ty, a).is_nan() as u64);
pub const IS_INFINITE: Map = map!(ty; a => float(ty, a).is_infinite() as u64);
pub const FREXP_FRACTION: Map = floats!(a => scalar::frexp(a).0);
pub const FREXP_POWER: Map = map!(ty; a => scalar::frexp(float(ty, a)).1 as u32 as u64);

pub fn unary(op: UnaryOperator, ty: Scalar) -> Map {
    match (op, ty.kind) {
        (UnaryOperator::Negate, ScalarKind::Float) => map!(ty; a => a ^ (mask(ty) / 2 + 1)),
        (UnaryOperator::Negate, _) => map!(ty; a => a.wrapping_neg() & mask(ty)),
        (_, ScalarKind::Bool) => map!(_; a => a ^ 1),
        _ => map!(ty; a => a ^ mask(ty)),
    }
}

pub fn binary(op: BinaryOperator, ty: Scalar) -> Map {
    use BinaryOperator as B;
    use ScalarKind::{Float, Sint};
    match (op, ty.kind, ty.width) {
        (B::Add, Float, 4) => singles!(a, b => a + b),
        (B::Subtract, Float, 4) => singles!(a, b => a - b),
        (B::Multiply, Float, 4) => singles!(a, b => a * b),
        (B::Add, Float, _) => floats!(a, b => a + b),
        (B::Subtract, Float, _) => floats!(a, b => a - b),
        (B::Multiply, Float, _) => floats!(a, b => a * b),
        (B::Divide, Float, _) => floats!(a, b => a / b),
        (B::Modulo, Float, _) => floats!(a, b => a % b),
        (B::Add, ..) => map!(ty; a, b => a.wrapping_add(b) & mask(ty)),
        (B::Subtract, ..) => map!(ty; a, b => a.wrapping_sub(b) & mask(ty)),
        (B::Multiply, ..) => map!(ty; a, b => a.wrapping_mul(b) & mask(ty)),
        (B::Divide, ..) => map!(ty; a, b => scalar::divide(ty, a, b)),
        (B::Modulo, ..) => map!(ty; a, b => scalar::remainder(ty, a, b)),
        (B::Equal, ..) => map!(ty; a, b => equal(ty, a, b) as u64),
        (B::NotEqual, ..) => map!(ty; a, b => !equal(ty, a, b) as u64),
        (B::Less, ..) => map!(ty; a, b => less(ty, a, b) as u64),
        (B::Greater, ..) => map!(ty; a, b => less(ty, b, a) as u64),
        (B::LessEqual, ..) => map!(ty; a, b => (less(ty, a, b) | equal(ty, a, b)) as u64),
        (B::GreaterEqual, ..) => map!(ty; a, b => (less(ty, b, a) | equal(ty, a, b)) as u64),
        (B::And | B::LogicalAnd, ..) => map!(_; a, b => a & b),
        (B::InclusiveOr | B::LogicalOr, ..) => map!(_; a, b => a | b),
        (B::ExclusiveOr, ..) => map!(_; a, b => a ^ b),
        (B::ShiftLeft, ..) => map!(ty; a, b => a << distance(ty, b) & mask(ty)),
        (B::ShiftRight, Sint, _) => {
            map!(ty; a, b => (signed(ty, a) >> distance(ty, b)) as u64 & mask(ty))
        }
        (B::ShiftRight, ..) => map!(ty; a, b => a >> distance(ty, b)),
    }
}

/// How far a shift by `count` goes.
#[inline(always)]
fn distance(ty: Scalar, count: u64) -> u64 {
    count & (8 * ty.width as u64 - 1)
}

/// `function`, if it works on each component by itself and gives a scalar.
pub fn math(function: MathFunction, ty: Scalar) -> Option<Map> {
    use MathFunction as F;
    use ScalarKind::{Float, Sint};
    Some(match (function, ty.kind) {
        (F::Abs, Float) => map!(ty; a => a & mask(ty) >> 1),
        (F::Abs, Sint) => map!(ty; a => signed(ty, a).unsigned_abs()),
        (F::Abs, _) => map!(_; a => a),
        (F::Min, _) => map!(ty; a, b => scalar::min(ty, a, b)),
        (F::Max, _) => map!(ty; a, b => scalar::max(ty, a, b)),
        (F::Clamp, _) => map!(ty; a, low, high => scalar::min(ty, scalar::max(ty, a, low), high)),
        (F::Saturate, _) => floats!(a => saturate(a)),
        (F::Sign, Float) => floats!(a => if a == 0.0 { 0.0 } else { a.signum() }),
        (F::Sign, _) => map!(ty; a => scalar::integer(ty, a).signum() as u64 & mask(ty)),
        (F::Cos, _) => floats!(a => a.cos()),
        (F::Cosh, _) => floats!(a => a.cosh()),
        (F::Sin, _) => floats!(a => a.sin()),
        (F::Sinh, _) => floats!(a => a.sinh()),
        (F::Tan, _) => floats!(a => a.tan()),
        (F::Tanh, _) => floats!(a => a.tanh()),
        (F::Acos, _) => floats!(a => a.acos()),
        (F::Asin, _) => floats!(a => a.asin()),
        (F::Atan, _) => floats!(a => a.atan()),
        (F::Atan2, _) => floats!(a, b => a.atan2(b)),
        (F::Asinh, _) => floats!(a => a.asinh()),
        (F::Acosh, _) => floats!(a => a.acosh()),
        (F::Atanh, _) => floats!(a => a.atanh()),
        (F::Radians, _) => floats!(a => a.to_radians()),
        (F::Degrees, _) => floats!(a => a.to_degrees()),
        (F::Ceil, _) => floats!(a => a.ceil()),
        (F::Floor, _) => floats!(a => a.floor()),
        (F::Round, _) => floats!(a => a.round_ties_even()),
        (F::Fract, _) => floats!(a => a - a.floor()),
        (F::Trunc, _) => floats!(a => a.trunc()),
        (F::Ldexp, _) => {
            map!(ty; a, b => round(ty, scalar::ldexp(float(ty, a), signed(Scalar::I32, b))))
        }
        (F::Exp, _) => floats!(a => a.exp()),
        (F::Exp2, _) => floats!(a => a.exp2()),
        (F::Log, _) => floats!(a => a.ln()),
        (F::Log2, _) => floats!(a => a.log2()),
        // A GPU computes exp2(b * log2(a)), even if `b` is a whole number.
        (F::Pow, _) => floats!(a, b => if a < 0.0 { f64::NAN } else { a.powf(b) }),
        (F::Fma, _) if ty.width == 4 => singles!(a, b, c => a.mul_add(b, c)),
        (F::Fma, _) => floats!(a, b, c => a.mul_add(b, c)),
        (F::Mix, _) => floats!(a, b, t => a * (1.0 - t) + b * t),
        (F::Step, _) => floats!(edge, a => if edge <= a { 1.0 } else { 0.0 }),
        (F::SmoothStep, _) => floats!(low, high, a => {
            let t = saturate((a - low) / (high - low));
            t * t * (3.0 - 2.0 * t)
        }),
        (F::Sqrt, _) => floats!(a => a.sqrt()),
        (F::InverseSqrt, _) => floats!(a => a.sqrt().recip()),
        (F::QuantizeToF16, _) => floats!(a => float(Scalar::F16, round(Scalar::F16, a))),
        (F::CountTrailingZeros, _) => map!(ty; a => (a | !mask(ty)).trailing_zeros().into()),
        (F::CountLeadingZeros, _) => {
            map!(ty; a => (a.leading_zeros() - mask(ty).leading_zeros()).into())
        }
        (F::CountOneBits, _) => map!(_; a => a.count_ones().into()),
        (F::ReverseBits, _) => map!(ty; a => a.reverse_bits() >> mask(ty).leading_zeros()),
        (F::ExtractBits, _) => map!(ty; a, at, count => scalar::extract_bits(ty, a, at, count)),
        (F::InsertBits, _) => map!(ty; a, b, at, count => scalar::insert_bits(ty, a, b, at, count)),
        (F::FirstTrailingBit, _) => {
            map!(ty; a => if a == 0 { mask(ty) } else { a.trailing_zeros().into() })
        }
        (F::FirstLeadingBit, _) => map!(ty; a => {
            let bits = if less(ty, a, 0) { a ^ mask(ty) } else { a };
            bits.checked_ilog2().map_or(mask(ty), u64::from)
        }),
        _ => return None,
    })
}

/// A NaN gives 0.
fn saturate(x: f64) -> f64 {
    if x > 0.0 { x.min(1.0) } else { 0.0 }
}
