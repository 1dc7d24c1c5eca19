//! Operators and conversions.
//!
//! SPIR-V takes an operand's sign from the instruction, and lets the result have either. So each
//! operand is read as the instruction says, and the result converted to its own type.

use spirv::Op;

use super::Translator;
use super::refusal::{Result, damaged};
use super::text::Id;
use super::types::{Kind, Num, Ty};
use super::values::Value;

/// The operator of a binary instruction, and how it reads integers if that matters.
fn operator(op: Op) -> Option<(&'static str, Option<Kind>)> {
    let (signed, unsigned) = (Some(Kind::Sint), Some(Kind::Uint));
    Some(match op {
        Op::IAdd | Op::FAdd => ("+", None),
        Op::ISub | Op::FSub => ("-", None),
        Op::IMul | Op::FMul => ("*", None),
        Op::FDiv => ("/", None),
        Op::SDiv => ("/", signed),
        Op::UDiv => ("/", unsigned),
        Op::FRem => ("%", None),
        Op::SRem => ("%", signed),
        Op::UMod => ("%", unsigned),
        Op::BitwiseAnd | Op::LogicalAnd => ("&", None),
        Op::BitwiseOr | Op::LogicalOr => ("|", None),
        Op::BitwiseXor => ("^", None),
        Op::IEqual | Op::LogicalEqual | Op::FOrdEqual => ("==", None),
        Op::INotEqual | Op::LogicalNotEqual => ("!=", None),
        Op::FOrdLessThan => ("<", None),
        Op::SLessThan => ("<", signed),
        Op::ULessThan => ("<", unsigned),
        Op::FOrdLessThanEqual => ("<=", None),
        Op::SLessThanEqual => ("<=", signed),
        Op::ULessThanEqual => ("<=", unsigned),
        Op::FOrdGreaterThan => (">", None),
        Op::SGreaterThan => (">", signed),
        Op::UGreaterThan => (">", unsigned),
        Op::FOrdGreaterThanEqual => (">=", None),
        Op::SGreaterThanEqual => (">=", signed),
        Op::UGreaterThanEqual => (">=", unsigned),
        _ => return None,
    })
}

/// Whether `op` is translated here. Its operands are then all values.
fn is_arithmetic(op: Op) -> bool {
    use Op::*;
    operator(op).is_some()
        || matches!(
            op,
            SNegate
                | FNegate
                | Not
                | LogicalNot
                | Any
                | All
                | IsNan
                | IsInf
                | SMod
                | FMod
                | FUnordNotEqual
                | FOrdNotEqual
                | ShiftLeftLogical
                | ShiftRightLogical
                | ShiftRightArithmetic
                | ConvertFToU
                | ConvertFToS
                | ConvertSToF
                | ConvertUToF
                | UConvert
                | SConvert
                | FConvert
                | Bitcast
                | BitCount
                | BitReverse
                | BitFieldInsert
                | BitFieldSExtract
                | BitFieldUExtract
                | IAddCarry
                | ISubBorrow
                | UMulExtended
                | SMulExtended
                | VectorTimesScalar
                | MatrixTimesScalar
                | VectorTimesMatrix
                | MatrixTimesVector
                | MatrixTimesMatrix
                | OuterProduct
                | Transpose
                | Dot
        )
}

/// Whether each component of `x` is NaN. Its bits are tested, as a driver may take `x != x` as false.
pub(super) fn is_nan(x: &Value) -> Result<String> {
    magnitude_against_infinity(x, ">")
}

fn magnitude_against_infinity(x: &Value, comparison: &str) -> Result<String> {
    let single = Num::F32.times(x.ty.num()?.len);
    let bits = single.with(Kind::Uint);
    let (magnitude, infinity) = (bits.splat("0x7fffffff"), bits.splat("0x7f800000"));
    Ok(format!("((bitcast<{bits}>({}) & {magnitude}) {comparison} {infinity})", x.to(single)?))
}

impl Translator<'_> {
    /// Translates an operator or a conversion, or says that `op` is none.
    pub(super) fn arithmetic(&mut self, op: Op, operands: &[u32]) -> Result<bool> {
        let &[ty, id, ref ids @ ..] = operands else { return Ok(false) };
        let expression = match (op, ids) {
            (Op::SDot | Op::UDot | Op::SUDot, &[a, b, ..]) => self.integer_dot(op, ty, [a, b])?,
            _ if is_arithmetic(op) => {
                let mut values = self.operands(ids)?;
                if let ([a, b], &[_, second]) = (&mut values[..], ids)
                    && self.is_refused_constant(op, a, second)
                {
                    *b = self.veil(b)?;
                }
                self.operation(op, &self.module.ty(ty)?, &values)?
            }
            _ => return Ok(false),
        };
        self.define(id, &self.module.ty(ty)?, expression)?;
        Ok(true)
    }

    /// Whether `second` is a constant that WGSL refuses in this operation on `first`.
    fn is_refused_constant(&self, op: Op, first: &Value, second: Id) -> bool {
        match op {
            Op::SDiv | Op::UDiv | Op::SRem | Op::SMod | Op::UMod => {
                self.has_constant_part(second, &|bits| bits == 0)
            }
            Op::ShiftLeftLogical | Op::ShiftRightLogical | Op::ShiftRightArithmetic => {
                let width = first.ty.num().map_or(0, |num| num.bits);
                self.has_constant_part(second, &|bits| bits >= width.into())
            }
            _ => false,
        }
    }

    fn operation(&mut self, op: Op, ty: &Ty, values: &[Value]) -> Result<String> {
        use Kind::{Sint, Uint};
        // `value`, which is typed as `operand` is, as the result.
        let result = |value: String, operand: &Value| {
            let num = operand.ty.num()?;
            Ok(num.convert(num.wrap(value), ty.num()?))
        };
        let count = |value: &Value| value.to(Num::U32.times(value.ty.num()?.len));
        Ok(match (op, values) {
            (_, [a, b]) if let Some((operator, kind)) = operator(op) => {
                let a = a.read_as(kind.unwrap_or(a.ty.num()?.kind))?;
                let value = format!("({a} {operator} {})", b.to(a.ty.num()?)?);
                if ty.num()?.kind == Kind::Bool { value } else { result(value, &a)? }
            }
            (Op::FNegate, [a]) => format!("-({a})"),
            (Op::SNegate, [a]) => {
                let a = a.read_as(Sint)?;
                result(format!("(-({a}))"), &a)?
            }
            (Op::Not, [a]) => result(format!("(~{a})"), a)?,
            (Op::LogicalNot, [a]) => format!("!{a}"),
            (Op::Any, [a]) => format!("any({a})"),
            (Op::All, [a]) => format!("all({a})"),
            (Op::IsNan, [a]) => is_nan(a)?,
            (Op::IsInf, [a]) => match a.ty.num()? {
                num @ Num { bits: 64, .. } => {
                    format!("(abs({a}) > {})", num.splat(format_args!("{:?}lf", f64::MAX)))
                }
                _ => magnitude_against_infinity(a, "==")?,
            },
            (Op::FUnordNotEqual, [a, b]) => format!("!({a} == {b})"),
            (Op::FOrdNotEqual, [a, b]) => format!("(({a} < {b}) | ({a} > {b}))"),
            (Op::FMod, [a, b]) => format!("({a} - {b} * floor({a} / {b}))"),
            // The remainder takes the divisor's sign, where WGSL's takes the dividend's.
            (Op::SMod, [a, b]) => {
                let (a, b) = (a.read_as(Sint)?, b.read_as(Sint)?);
                let (rest, zero) = (format!("({a} % {b})"), a.ty.num()?.splat(0));
                let differs = format!(
                    "(({rest} < {zero}) & ({b} > {zero})) | (({rest} > {zero}) & ({b} < {zero}))"
                );
                result(format!("select({rest}, {rest} + {b}, {differs})"), &a)?
            }
            (Op::ShiftLeftLogical, [a, by]) => result(format!("({a} << {})", count(by)?), a)?,
            (Op::ShiftRightLogical | Op::ShiftRightArithmetic, [a, by]) => {
                let a = a.read_as(if op == Op::ShiftRightLogical { Uint } else { Sint })?;
                result(format!("({a} >> {})", count(by)?), &a)?
            }
            (Op::ConvertFToU | Op::ConvertFToS, [a]) => {
                let num = ty.num()?.with(if op == Op::ConvertFToU { Uint } else { Sint });
                num.convert(a.to(num)?, ty.num()?)
            }
            (Op::ConvertUToF | Op::UConvert, [a]) => a.read_as(Uint)?.to(ty.num()?)?,
            (Op::ConvertSToF | Op::SConvert, [a]) => a.read_as(Sint)?.to(ty.num()?)?,
            (Op::FConvert, [a]) => a.to(ty.num()?)?,
            (Op::Bitcast, [a]) => a.ty.num()?.bitcast(a, ty.num()?),
            (Op::BitCount, [a]) => {
                let a = a.read_as(Uint)?;
                result(format!("countOneBits({a})"), &a)?
            }
            (Op::BitReverse, [a])
                if let num = a.ty.num()?
                    && num.is_narrow() =>
            {
                let spare = num.with(Uint).splat(32 - num.bits);
                format!("(reverseBits({a}) >> {spare})")
            }
            (Op::BitReverse, [a]) => result(format!("reverseBits({a})"), a)?,
            (Op::BitFieldInsert, [a, b, at, len]) => {
                result(format!("insertBits({a}, {b}, {}, {})", count(at)?, count(len)?), a)?
            }
            (Op::BitFieldSExtract | Op::BitFieldUExtract, [a, at, len]) => {
                let a = a.read_as(if op == Op::BitFieldUExtract { Uint } else { Sint })?;
                result(format!("extractBits({a}, {}, {})", count(at)?, count(len)?), &a)?
            }
            (Op::IAddCarry | Op::ISubBorrow | Op::UMulExtended | Op::SMulExtended, [a, b]) => {
                let [low, high] = self.extended_precision(op, a, b)?;
                let (bits, num) = (a.ty.num()?.with(Uint), a.ty.num()?);
                format!(
                    "{}({}, {})",
                    self.type_name(ty)?,
                    bits.convert(low, num),
                    bits.convert(high, num)
                )
            }
            (
                Op::VectorTimesScalar
                | Op::MatrixTimesScalar
                | Op::VectorTimesMatrix
                | Op::MatrixTimesVector
                | Op::MatrixTimesMatrix,
                [a, b],
            ) => format!("({a} * {b})"),
            (Op::OuterProduct, [column, row]) => {
                self.assemble(ty, |_, at| Ok(format!("{column} * {row}{}", at.selector(&row.ty))))?
            }
            (Op::Transpose, [a]) => format!("transpose({a})"),
            (Op::Dot, [a, b]) => format!("dot({a}, {b})"),
            _ => return Err(damaged()),
        })
    }

    /// The low and the high half of a result of twice the width, both unsigned.
    fn extended_precision(&mut self, op: Op, a: &Value, b: &Value) -> Result<[String; 2]> {
        let (a, b) = (a.read_as(Kind::Uint)?, b.read_as(Kind::Uint)?);
        let num = a.ty.num()?;
        if num.bits != 32 {
            return Err(super::refusal::misuse(op, "on integers of this size"));
        }
        if matches!(op, Op::IAddCarry) {
            return Ok([format!("({a} + {b})"), format!("{num}(({a} + {b}) < {a})")]);
        }
        if matches!(op, Op::ISubBorrow) {
            return Ok([format!("({a} - {b})"), format!("{num}(({a}) < ({b}))")]);
        }
        // Long multiplication, with digits of 16 bits.
        let high = self.helper(
            "high_product",
            &format!(
                "(a: {num}, b: {num}) -> {num} {{ let by = {num}(16); let low = {num}(0xffff); \
                 let middle = (a >> by) * (b & low) + (((a & low) * (b & low)) >> by); \
                 let other = (a & low) * (b >> by) + (middle & low); \
                 return (a >> by) * (b >> by) + (middle >> by) + (other >> by); }}"
            ),
        );
        let mut high = format!("{high}({a}, {b})");
        if op == Op::SMulExtended {
            // A negative factor was taken as 2^32 more than it is.
            let sign = num.splat(31);
            high = format!("({high} - ({a} >> {sign}) * {b} - ({b} >> {sign}) * {a})");
        }
        Ok([format!("({a} * {b})"), high])
    }

    /// A dot product of integer vectors, or of words of four bytes, in the result's width.
    fn integer_dot(&mut self, op: Op, ty: Id, ids: [Id; 2]) -> Result<String> {
        let result = self.module.ty(ty)?.num()?;
        let signs =
            [op != Op::UDot, op == Op::SDot].map(|it| if it { Kind::Sint } else { Kind::Uint });
        let values = self.operands(&ids)?;
        if result.bits == 32 && signs[0] == signs[1] && values[0].ty.num()?.len == 1 {
            let name = if op == Op::SDot { "dot4I8Packed" } else { "dot4U8Packed" };
            let dot = format!("{name}({}, {})", values[0].to(Num::U32)?, values[1].to(Num::U32)?);
            return Ok(result.with(signs[0]).convert(dot, result));
        }
        let widened = values.iter().zip(signs).map(|(value, kind)| {
            let mut value = value.read_as(kind)?;
            if value.ty.num()?.len == 1 {
                let bytes = Num { kind, bits: 8, len: 4 };
                value = Value { text: value.ty.num()?.bitcast(&value, bytes), ty: bytes.into() };
            }
            value.to(result.times(value.ty.num()?.len))
        });
        let widened: Vec<String> = widened.collect::<Result<_>>()?;
        Ok(result.wrap(format!("dot({}, {})", widened[0], widened[1])))
    }
}
