//! WGSL's operations on scalars.
//!
//! A scalar is its bits in the low end of a `u64`, and the rest is zero. A `bool` is 0 or 1. Floats
//! are computed as `f64` and rounded once, which for `+ - * /` and `sqrt` gives the exact result of
//! the narrower type, and for the other functions nearly always the nearest one.

use half::f16;
use naga::{AtomicFunction, Scalar, ScalarKind, SubgroupOperation};

/// The bits that a value of type `ty` has.
#[inline(always)]
pub fn mask(ty: Scalar) -> u64 {
    u64::MAX >> (64 - 8 * ty.width as u32)
}

/// `a` with its top bit taken as a sign.
#[inline(always)]
pub fn signed(ty: Scalar, a: u64) -> i64 {
    let spare = 64 - 8 * ty.width as u32;
    (a << spare) as i64 >> spare
}

/// The value of an integer or a `bool`.
#[inline(always)]
pub fn integer(ty: Scalar, a: u64) -> i128 {
    match ty.kind {
        ScalarKind::Sint => signed(ty, a) as i128,
        _ => a as i128,
    }
}

/// The value of a float.
#[inline(always)]
pub fn float(ty: Scalar, a: u64) -> f64 {
    match ty.width {
        4 => f32::from_bits(a as u32) as f64,
        8 => f64::from_bits(a),
        _ => f16::from_bits(a as u16).to_f64(),
    }
}

/// The float of type `ty` that is nearest to `x`.
#[inline(always)]
pub fn round(ty: Scalar, x: f64) -> u64 {
    match ty.width {
        4 => (x as f32).to_bits() as u64,
        8 => x.to_bits(),
        _ => f16::from_f32(x as f32).to_bits() as u64,
    }
}

/// The scalar in the first bytes of `bytes`. Those that are missing count as zero.
#[inline(always)]
pub fn read(bytes: &[u8], at: u64, width: u8) -> u64 {
    let rest = if at < bytes.len() as u64 { &bytes[at as usize..] } else { &[] };
    match (width, rest) {
        (4, &[a, b, c, d, ..]) => u32::from_le_bytes([a, b, c, d]) as u64,
        (2, &[a, b, ..]) => u16::from_le_bytes([a, b]) as u64,
        _ => rest.iter().take(width.into()).rev().fold(0, |bits, &it| bits << 8 | u64::from(it)),
    }
}

/// As WGSL would spell the value, without a suffix.
pub fn show(ty: Scalar, a: u64) -> String {
    match (ty.kind, ty.width) {
        (ScalarKind::Bool, _) => (a != 0).to_string(),
        (ScalarKind::Float, 8) => format!("{:?}", float(ty, a)),
        (ScalarKind::Float, _) => format!("{:?}", float(ty, a) as f32),
        _ => integer(ty, a).to_string(),
    }
}

/// Whether `a / b` has no true result among the integers of type `ty`.
#[inline(always)]
pub fn is_bad_division(ty: Scalar, a: u64, b: u64) -> bool {
    b == 0 || (matches!(ty.kind, ScalarKind::Sint) && b == mask(ty) && a == mask(ty) / 2 + 1)
}

#[inline(always)]
pub fn divide(ty: Scalar, a: u64, b: u64) -> u64 {
    match ty.kind {
        _ if is_bad_division(ty, a, b) => a,
        ScalarKind::Sint => (signed(ty, a) / signed(ty, b)) as u64 & mask(ty),
        _ => a / b,
    }
}

#[inline(always)]
pub fn remainder(ty: Scalar, a: u64, b: u64) -> u64 {
    match ty.kind {
        _ if is_bad_division(ty, a, b) => 0,
        ScalarKind::Sint => (signed(ty, a) % signed(ty, b)) as u64 & mask(ty),
        _ => a % b,
    }
}

#[inline(always)]
pub fn less(ty: Scalar, a: u64, b: u64) -> bool {
    match ty.kind {
        ScalarKind::Sint => signed(ty, a) < signed(ty, b),
        ScalarKind::Float => float(ty, a) < float(ty, b),
        _ => a < b,
    }
}

#[inline(always)]
pub fn equal(ty: Scalar, a: u64, b: u64) -> bool {
    match ty.kind {
        ScalarKind::Float => float(ty, a) == float(ty, b),
        _ => a == b,
    }
}

#[inline(always)]
fn is_nan(ty: Scalar, a: u64) -> bool {
    !equal(ty, a, a)
}

/// Of a number and a NaN, it is the number.
#[inline(always)]
pub fn min(ty: Scalar, a: u64, b: u64) -> u64 {
    if less(ty, b, a) || is_nan(ty, a) { b } else { a }
}

/// Of a number and a NaN, it is the number.
#[inline(always)]
pub fn max(ty: Scalar, a: u64, b: u64) -> u64 {
    if less(ty, a, b) || is_nan(ty, a) { b } else { a }
}

/// `a` as a value of type `to`.
#[inline(always)]
pub fn convert(from: Scalar, to: Scalar, a: u64) -> u64 {
    use ScalarKind::{Bool, Float, Sint};
    match (from.kind, to.kind) {
        (_, Bool) => !equal(from, a, 0) as u64,
        (Float, Float) => round(to, float(from, a)),
        (Float, _) => truncate(from, to, float(from, a)),
        (Sint, Float) if to.width == 4 => (signed(from, a) as f32).to_bits() as u64,
        (_, Float) if to.width == 4 => (a as f32).to_bits() as u64,
        (_, Float) => round(to, integer(from, a) as f64),
        _ => integer(from, a) as u64 & mask(to),
    }
}

/// WGSL clamps to the integers that both types can hold, so 1e10 is 4294967040 as a `u32`.
fn truncate(from: Scalar, to: Scalar, x: f64) -> u64 {
    let (digits, largest) = match from.width {
        2 => (11, 65504.0),
        4 => (24, f64::MAX),
        _ => (53, f64::MAX),
    };
    let is_signed = matches!(to.kind, ScalarKind::Sint);
    let most = mask(to) >> u32::from(is_signed);
    let lost = most.count_ones().saturating_sub(digits);
    let x = x.clamp(-largest, ((most >> lost << lost) as f64).min(largest));
    if is_signed { (x as i64).max(!most as i64) as u64 & mask(to) } else { x as u64 }
}

/// The bits from `offset` that `extractBits` and `insertBits` mean, in their place.
fn field(ty: Scalar, offset: u64, count: u64) -> u64 {
    let bits = 8 * u64::from(ty.width);
    match count.min(bits.saturating_sub(offset)) {
        0 => 0,
        count => u64::MAX >> (64 - count) << offset,
    }
}

pub fn extract_bits(ty: Scalar, a: u64, offset: u64, count: u64) -> u64 {
    match field(ty, offset, count) {
        0 => 0,
        field => {
            let (top, spare) = (a << field.leading_zeros(), field.count_zeros());
            match ty.kind {
                ScalarKind::Sint => (top as i64 >> spare) as u64 & mask(ty),
                _ => top >> spare,
            }
        }
    }
}

pub fn insert_bits(ty: Scalar, a: u64, new: u64, offset: u64, count: u64) -> u64 {
    let field = field(ty, offset, count);
    a & !field | new << (offset % 64) & field
}

/// `x` as a fraction from 0.5 up to 1, and a power of two.
pub fn frexp(x: f64) -> (f64, i32) {
    const EXPONENT: u64 = 0x7ff << 52;
    if x == 0.0 || !x.is_finite() {
        return (x, 0);
    }
    let (bits, scaled) =
        if x.is_normal() { (x.to_bits(), 0) } else { ((x * power_of_two(64)).to_bits(), 64) };
    (f64::from_bits(bits & !EXPONENT | 1022 << 52), (bits >> 52 & 0x7ff) as i32 - 1022 - scaled)
}

pub fn ldexp(x: f64, power: i64) -> f64 {
    let power = power.clamp(-3000, 3000);
    x * power_of_two(power - power / 3 * 2) * power_of_two(power / 3) * power_of_two(power / 3)
}

fn power_of_two(power: i64) -> f64 {
    f64::from_bits(((power + 1023) as u64) << 52)
}

/// How an atomic or a subgroup makes one value of two.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Combine {
    Add,
    Subtract,
    Multiply,
    Min,
    Max,
    And,
    Or,
    Xor,
    Replace,
}

impl Combine {
    pub fn apply(self, ty: Scalar, a: u64, b: u64) -> u64 {
        match (self, ty.kind) {
            (Self::Add, ScalarKind::Float) => round(ty, float(ty, a) + float(ty, b)),
            (Self::Subtract, ScalarKind::Float) => round(ty, float(ty, a) - float(ty, b)),
            (Self::Multiply, ScalarKind::Float) => round(ty, float(ty, a) * float(ty, b)),
            (Self::Add, _) => a.wrapping_add(b) & mask(ty),
            (Self::Subtract, _) => a.wrapping_sub(b) & mask(ty),
            (Self::Multiply, _) => a.wrapping_mul(b) & mask(ty),
            (Self::Min, _) => min(ty, a, b),
            (Self::Max, _) => max(ty, a, b),
            (Self::And, _) => a & b,
            (Self::Or, _) => a | b,
            (Self::Xor, _) => a ^ b,
            (Self::Replace, _) => b,
        }
    }

    /// What an exclusive scan gives its first lane. WGSL has only those of sums and products.
    pub fn identity(self, ty: Scalar) -> u64 {
        convert(Scalar::U32, ty, (self == Self::Multiply).into())
    }
}

impl From<AtomicFunction> for Combine {
    fn from(function: AtomicFunction) -> Self {
        match function {
            AtomicFunction::Add => Self::Add,
            AtomicFunction::Subtract => Self::Subtract,
            AtomicFunction::And => Self::And,
            AtomicFunction::ExclusiveOr => Self::Xor,
            AtomicFunction::InclusiveOr => Self::Or,
            AtomicFunction::Min => Self::Min,
            AtomicFunction::Max => Self::Max,
            AtomicFunction::Exchange { .. } => Self::Replace,
        }
    }
}

impl From<SubgroupOperation> for Combine {
    fn from(operation: SubgroupOperation) -> Self {
        match operation {
            SubgroupOperation::All | SubgroupOperation::And => Self::And,
            SubgroupOperation::Any | SubgroupOperation::Or => Self::Or,
            SubgroupOperation::Add => Self::Add,
            SubgroupOperation::Mul => Self::Multiply,
            SubgroupOperation::Min => Self::Min,
            SubgroupOperation::Max => Self::Max,
            SubgroupOperation::Xor => Self::Xor,
        }
    }
}
