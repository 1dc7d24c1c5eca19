//! The built-in functions of `GLSL.std.450`, which Slang uses too.

use spirv::GlslStd450Op as Function;

use super::Translator;
use super::arithmetic::is_nan;
use super::refusal::{self, Result, damaged};
use super::text::Id;
use super::types::{Kind, Num, Ty, Type};
use super::values::{Value, list};

/// The WGSL function that does the same to floats.
fn same_on_floats(function: Function) -> Option<&'static str> {
    use Function::*;
    Some(match function {
        // Which way `Round` takes a half is left open.
        Round | RoundEven => "round",
        Trunc => "trunc",
        FAbs => "abs",
        FSign => "sign",
        Floor => "floor",
        Ceil => "ceil",
        Fract => "fract",
        Radians => "radians",
        Degrees => "degrees",
        Sin => "sin",
        Cos => "cos",
        Tan => "tan",
        Asin => "asin",
        Acos => "acos",
        Atan => "atan",
        Sinh => "sinh",
        Cosh => "cosh",
        Tanh => "tanh",
        Asinh => "asinh",
        Acosh => "acosh",
        Atanh => "atanh",
        Atan2 => "atan2",
        Pow => "pow",
        Exp => "exp",
        Log => "log",
        Exp2 => "exp2",
        Log2 => "log2",
        Sqrt => "sqrt",
        InverseSqrt => "inverseSqrt",
        Determinant => "determinant",
        FMin => "min",
        FMax => "max",
        FClamp => "clamp",
        FMix => "mix",
        Step => "step",
        SmoothStep => "smoothstep",
        Fma => "fma",
        Length => "length",
        Distance => "distance",
        Cross => "cross",
        _ => return None,
    })
}

/// The WGSL function on integers, and how it must read them.
fn on_integers(function: Function) -> Option<(&'static str, Kind)> {
    use Function::*;
    Some(match function {
        SAbs => ("abs", Kind::Sint),
        SSign => ("sign", Kind::Sint),
        SMin => ("min", Kind::Sint),
        UMin => ("min", Kind::Uint),
        SMax => ("max", Kind::Sint),
        UMax => ("max", Kind::Uint),
        SClamp => ("clamp", Kind::Sint),
        UClamp => ("clamp", Kind::Uint),
        FindILsb => ("firstTrailingBit", Kind::Sint),
        FindSMsb => ("firstLeadingBit", Kind::Sint),
        FindUMsb => ("firstLeadingBit", Kind::Uint),
        _ => return None,
    })
}

/// The WGSL function that takes only vectors.
fn on_vectors(function: Function) -> Option<&'static str> {
    Some(match function {
        Function::Normalize => "normalize",
        Function::FaceForward => "faceForward",
        Function::Reflect => "reflect",
        Function::Refract => "refract",
        _ => return None,
    })
}

/// What follows `pack` or `unpack` in WGSL's name, and which of the two it is.
fn packing(function: Function) -> Option<(&'static str, bool)> {
    use Function::*;
    let format = match function {
        PackSnorm4x8 | UnpackSnorm4x8 => "4x8snorm",
        PackUnorm4x8 | UnpackUnorm4x8 => "4x8unorm",
        PackSnorm2x16 | UnpackSnorm2x16 => "2x16snorm",
        PackUnorm2x16 | UnpackUnorm2x16 => "2x16unorm",
        PackHalf2x16 | UnpackHalf2x16 => "2x16float",
        _ => return None,
    };
    Some((format, format!("{function:?}").starts_with("Pack")))
}

impl Translator<'_> {
    /// Translates `OpExtInst`.
    pub(super) fn extended(&mut self, operands: &[u32]) -> Result<()> {
        let &[ty, id, set, number, ref ids @ ..] = operands else { return Err(damaged()) };
        let function = match self.module.sets.get(&set).ok_or_else(damaged)?.as_str() {
            "GLSL.std.450" => Function::from_u32(number).ok_or_else(damaged)?,
            super::print::SET => return self.print(ids),
            set if set.starts_with("NonSemantic.Shader.DebugInfo") => return Ok(()),
            set => return Err(refusal::instruction(format_args!("ExtInst {set}"))),
        };
        let ty = self.module.ty(ty)?;
        let expression = match (function, ids) {
            (Function::Modf | Function::Frexp, &[value, pointer]) => {
                let place = self.place(pointer)?;
                let [first, second] = self.split(function, value, place.ty.num()?)?;
                self.store(&place, &second)?;
                first
            }
            (Function::ModfStruct | Function::FrexpStruct, &[value]) => {
                let parts = self.split(function, value, ty.part(Some(1))?.num()?)?;
                format!("{}({})", self.type_name(&ty)?, list(parts))
            }
            _ => {
                let values = self.operands(ids)?;
                self.call_built_in(function, &ty, &values)?
            }
        };
        self.define(id, &ty, expression)
    }

    /// The two results of `modf` or `frexp`, the second as a `second`.
    fn split(&mut self, function: Function, value: Id, second: Num) -> Result<[String; 2]> {
        let value = self.operands(&[value])?.remove(0);
        Ok(if matches!(function, Function::Modf | Function::ModfStruct) {
            let parts = self.body.hold(format_args!("modf({value})"));
            [format!("{parts}.fract"), format!("{parts}.whole")]
        } else {
            let parts = self.body.hold(format_args!("frexp({value})"));
            let exponent = Num::I32.times(second.len).convert(format_args!("{parts}.exp"), second);
            [format!("{parts}.fract"), exponent]
        })
    }

    fn call_built_in(&mut self, function: Function, ty: &Ty, values: &[Value]) -> Result<String> {
        let kind = ty.num().map(|num| num.kind).ok();
        Ok(match (function, values) {
            // slangc writes these two for any type.
            (Function::Fma, [a, b, c]) if kind != Some(Kind::Float) => {
                ty.num()?.wrap(format!("({a} * {b} + {c})"))
            }
            (Function::SAbs, [a]) if self.is_slang && kind == Some(Kind::Uint) => a.to_string(),
            _ if let Some(name) = same_on_floats(function) => format!("{name}({})", list(values)),
            (_, [first, ..]) if let Some((name, kind)) = on_integers(function) => {
                let read: Vec<Value> =
                    values.iter().map(|it| it.read_as(kind)).collect::<Result<_>>()?;
                let held = first.ty.num()?.with(kind).held();
                held.convert(format_args!("{name}({})", list(read)), ty.num()?)
            }
            _ if let Some(name) = on_vectors(function) => match ty.num()?.len {
                1 => {
                    let is_ratio = |at| function == Function::Refract && at == 2;
                    let widened = (0..).zip(values).map(|(at, it)| {
                        if is_ratio(at) { it.to_string() } else { format!("vec2({it}, 0)") }
                    });
                    format!("{name}({}).x", list(widened))
                }
                _ => format!("{name}({})", list(values)),
            },
            (_, [a]) if let Some((format, packs)) = packing(function) => match packs {
                true => Num::U32.convert(format_args!("pack{format}({a})"), ty.num()?),
                false => format!("unpack{format}({})", a.to(Num::U32)?),
            },
            (Function::PackDouble2x32 | Function::UnpackDouble2x32, [a]) => {
                a.ty.num()?.bitcast(a, ty.num()?)
            }
            (Function::Ldexp, [a, by]) => {
                format!("ldexp({a}, {})", by.to(Num::I32.times(ty.num()?.len))?)
            }
            (Function::NMin, [a, b]) => ignoring_nan("min", a, b)?.text,
            (Function::NMax, [a, b]) => ignoring_nan("max", a, b)?.text,
            (Function::NClamp, [a, low, high]) => {
                let raised = self.body.hold(ignoring_nan("max", a, low)?);
                ignoring_nan("min", &Value { text: raised, ty: ty.clone() }, high)?.text
            }
            (Function::MatrixInverse, [a]) => format!("{}({a})", self.inverse(ty)?),
            _ => return Err(refusal::instruction(format_args!("ExtInst {function:?}"))),
        })
    }

    /// The function that inverts a matrix of type `ty`: its adjugate over its determinant.
    fn inverse(&mut self, ty: &Ty) -> Result<String> {
        let Type::Matrix { columns: n, column } = **ty else { return Err(damaged()) };
        let cofactor = |(of_column, of_row): (u32, u32)| {
            let others = |left_out: u32| (0..n).filter(move |&at| at != left_out);
            let minor =
                others(of_column).flat_map(|c| others(of_row).map(move |r| format!("m[{c}][{r}]")));
            let (minor, sign) = (list(minor), if (of_column + of_row) % 2 == 0 { "" } else { "-" });
            match n {
                2 => format!("{sign}{minor}"),
                _ => format!("{sign}determinant(mat{0}x{0}({minor}))", n - 1),
            }
        };
        let adjugate = list((0..n).flat_map(|c| (0..n).map(move |r| (r, c))).map(cofactor));
        let (name, one) = (self.type_name(ty)?, column.times(1).splat(1));
        let text = format!(
            "(m: {name}) -> {name} {{ return {name}({adjugate}) * ({one} / determinant(m)); }}"
        );
        Ok(self.helper("inverse", &text))
    }
}

/// `min` or `max` that gives the other operand where one is NaN.
fn ignoring_nan(name: &str, a: &Value, b: &Value) -> Result<Value> {
    let text =
        format!("select(select({name}({a}, {b}), {a}, {}), {b}, {})", is_nan(b)?, is_nan(a)?);
    Ok(Value { text, ty: a.ty.clone() })
}
