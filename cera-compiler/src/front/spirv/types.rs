//! SPIR-V's types, and how WGSL spells numbers.

use std::fmt;
use std::rc::Rc;

use spirv::{Dim, ImageFormat, StorageClass};

use super::refusal::{Refusal, Result, damaged};
use super::text::Id;

pub(super) type Ty = Rc<Type>;

#[derive(Debug)]
pub(super) enum Type {
    Void,
    Num(Num),
    Matrix {
        columns: u32,
        column: Num,
    },
    Array {
        element: Ty,
        len: Length,
        stride: Option<u32>,
    },
    Struct {
        id: Id,
        members: Vec<Member>,
    },
    Pointer {
        class: StorageClass,
        to: Ty,
    },
    Image(Image),
    Sampler,
    /// An image and a sampler in one.
    Combined(Image),
    /// A type that WGSL lacks. It is refused where it is used, as only there is a line to show.
    Refused(Refusal),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Length {
    Fixed(u32),
    /// A specialisation constant, or an expression of them.
    Specialised(Id),
    Runtime,
}

#[derive(Debug)]
pub(super) struct Member {
    pub ty: Ty,
    /// Only what the host sees has one.
    pub offset: Option<u32>,
    /// Of the matrices in it, through any arrays.
    pub matrices: MatrixLayout,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct MatrixLayout {
    pub stride: Option<u32>,
    pub row_major: bool,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Image {
    pub texel: Num,
    pub dim: Dim,
    pub depth: bool,
    pub arrayed: bool,
    pub multisampled: bool,
    /// The format, if it is a storage image.
    pub storage: Option<ImageFormat>,
}

impl Type {
    /// The type, unless it is refused.
    pub fn usable(&self) -> Result<&Self> {
        if let Type::Refused(refusal) = self { Err(refusal.clone()) } else { Ok(self) }
    }

    pub fn num(&self) -> Result<Num> {
        if let Type::Num(num) = self.usable()? { Ok(*num) } else { Err(damaged()) }
    }

    /// How many parts it has, if that is fixed.
    pub fn parts(&self) -> Option<u32> {
        match *self {
            Type::Num(Num { len: len @ 2.., .. })
            | Type::Matrix { columns: len, .. }
            | Type::Array { len: Length::Fixed(len), .. } => Some(len),
            Type::Struct { ref members, .. } => Some(members.len() as u32),
            _ => None,
        }
    }

    /// The type of a part. Only a struct needs to know which.
    pub fn part(&self, index: Option<u32>) -> Result<Ty> {
        Ok(match self.usable()? {
            Type::Num(num) if num.len > 1 => num.times(1).into(),
            Type::Matrix { column, .. } => (*column).into(),
            Type::Array { element, .. } => Rc::clone(element),
            Type::Struct { members, .. } => Rc::clone(
                &index.and_then(|index| members.get(index as usize)).ok_or_else(damaged)?.ty,
            ),
            _ => return Err(damaged()),
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Bool,
    Sint,
    Uint,
    Float,
}

/// A scalar or a vector. It prints as the WGSL type that holds it.
///
/// WGSL has no 8-bit integers, and a browser no 16-bit ones. These *narrow* integers are held in 32
/// bits, extended by their own sign.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Num {
    pub kind: Kind,
    pub bits: u32,
    /// 1 for a scalar.
    pub len: u32,
}

impl Num {
    pub const BOOL: Num = Num { kind: Kind::Bool, bits: 32, len: 1 };
    pub const U32: Num = Num { kind: Kind::Uint, ..Num::BOOL };
    pub const I32: Num = Num { kind: Kind::Sint, ..Num::BOOL };
    pub const F32: Num = Num { kind: Kind::Float, ..Num::BOOL };

    pub fn with(self, kind: Kind) -> Num {
        Num { kind, bits: if kind == Kind::Bool { 32 } else { self.bits }, ..self }
    }

    pub fn times(self, len: u32) -> Num {
        Num { len, ..self }
    }

    pub fn is_integer(self) -> bool {
        matches!(self.kind, Kind::Sint | Kind::Uint)
    }

    pub fn is_narrow(self) -> bool {
        self.is_integer() && self.bits < 32
    }

    /// The type that holds it.
    pub fn held(self) -> Num {
        if self.is_narrow() { Num { bits: 32, ..self } } else { self }
    }

    /// The bytes of one component.
    pub fn bytes(self) -> u32 {
        self.bits / 8
    }

    /// A value with `scalar` in each component.
    pub fn splat(self, scalar: impl fmt::Display) -> String {
        format!("{self}({scalar})")
    }

    /// `value`, of the type that holds this one, cut to this one's bits.
    pub fn wrap(self, value: String) -> String {
        match self.kind {
            _ if !self.is_narrow() => value,
            Kind::Uint => format!("({value} & {})", self.splat((1 << self.bits) - 1)),
            _ => format!("extractBits({value}, 0u, {}u)", self.bits),
        }
    }

    /// `value` as a `to`. An integer is extended by its own sign, and then cut.
    pub fn convert(self, value: impl fmt::Display, to: Num) -> String {
        if self.held() == to.held() && self.bits <= to.bits {
            return value.to_string();
        }
        to.wrap(format!("{to}({value})"))
    }

    /// The bits of `value` as a `to` of the same size, the lowest first. `value` is repeated.
    pub fn bitcast(self, value: impl fmt::Display, to: Num) -> String {
        let is_half_pair = |a: Num, b: Num| a.kind == Kind::Float && a.bits == 16 && b.bits == 32;
        if self.bits == to.bits && self.is_integer() == to.is_integer() {
            return self.convert(value, to);
        }
        if self.bits == to.bits && self.bits > 16
            || is_half_pair(self, to)
            || is_half_pair(to, self)
        {
            return format!("bitcast<{to}>({value})");
        }
        // WGSL has no other cast between widths, so the bits are shifted within an integer.
        let wide = Num { bits: self.bits.max(to.bits).max(32), ..Num::U32 };
        let piece = |at: u32| {
            let component =
                if self.len == 1 { value.to_string() } else { format!("{value}[{at}]") };
            self.times(1).bits_in(&component, wide)
        };
        let components = (0..to.len).map(|at| {
            let first = at * to.bits;
            let bits = if to.bits < self.bits {
                format!("({} >> {}u)", piece(first / self.bits), first % self.bits)
            } else {
                let pieces = (0..to.bits / self.bits)
                    .map(|k| format!("({} << {}u)", piece(first / self.bits + k), k * self.bits));
                format!("({})", pieces.collect::<Vec<_>>().join(" | "))
            };
            to.times(1).of_bits(&bits, wide)
        });
        to.splat(components.collect::<Vec<_>>().join(", "))
    }

    /// The bits of the scalar `value`, at the low end of an unsigned `wide`.
    pub fn bits_in(self, value: &str, wide: Num) -> String {
        let own = self.with(Kind::Uint);
        match (self.kind, self.bits) {
            (Kind::Float, 16) => {
                Num::U32.convert(format_args!("bitcast<u32>(vec2({value}, 0.0h))"), wide)
            }
            _ => own.convert(self.bitcast(value, own), wide),
        }
    }

    /// The scalar whose bits are at the low end of `bits`, an unsigned `wide`.
    pub fn of_bits(self, bits: &str, wide: Num) -> String {
        let own = self.with(Kind::Uint);
        match (self.kind, self.bits) {
            (Kind::Float, 16) => format!("bitcast<vec2<f16>>({}).x", wide.convert(bits, Num::U32)),
            _ => own.bitcast(wide.convert(bits, own), self),
        }
    }

    /// The literal of a scalar with these `bits`. WGSL has none for infinities and NaN.
    pub fn literal(self, bits: u64) -> Option<String> {
        let unsigned = bits & (u64::MAX >> (64 - self.bits));
        let signed = self.signed(bits);
        Some(match (self.kind, self.bits) {
            (Kind::Bool, _) => (bits != 0).to_string(),
            (Kind::Uint, 64) => format!("{unsigned}lu"),
            (Kind::Uint, _) => format!("{unsigned}u"),
            // The lowest value is no negated literal, as its opposite does not fit.
            (Kind::Sint, _) if signed < 0 => format!("{self}({} - 1)", signed + 1),
            (Kind::Sint, 64) => format!("{signed}li"),
            (Kind::Sint, _) => format!("{signed}i"),
            (Kind::Float, _) if !self.float(bits).is_finite() => return None,
            (Kind::Float, 16) => format!("{:?}h", self.float(bits)),
            (Kind::Float, 32) => format!("{:?}f", self.float(bits) as f32),
            (Kind::Float, _) => format!("{:?}lf", self.float(bits)),
        })
    }

    /// The value of a signed integer with these `bits`.
    pub fn signed(self, bits: u64) -> i64 {
        (bits << (64 - self.bits)).cast_signed() >> (64 - self.bits)
    }

    /// The value of a float with these `bits`.
    pub fn float(self, bits: u64) -> f64 {
        match self.bits {
            16 => half::f16::from_bits(bits as u16).into(),
            32 => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(bits),
        }
    }
}

impl fmt::Display for Num {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bits = self.held().bits;
        match self.kind {
            _ if self.len > 1 => write!(f, "vec{}<{}>", self.len, self.times(1)),
            Kind::Bool => f.write_str("bool"),
            Kind::Sint => write!(f, "i{bits}"),
            Kind::Uint => write!(f, "u{bits}"),
            Kind::Float => write!(f, "f{bits}"),
        }
    }
}

impl From<Num> for Ty {
    fn from(num: Num) -> Ty {
        Rc::new(Type::Num(num))
    }
}
