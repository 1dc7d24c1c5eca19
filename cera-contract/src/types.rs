//! The types of params and buffer elements, with the shader's layout.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A scalar type. An atomic is the scalar that it holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scalar {
    /// Only overrides can be `bool`. It is packed as a 32-bit 0 or 1.
    Bool,
    /// `u8`, which only GLSL and Slang have.
    U8,
    /// `i8`, which only GLSL and Slang have.
    I8,
    /// `u16`
    U16,
    /// `i16`
    I16,
    /// `f16`
    F16,
    /// `u32`
    U32,
    /// `i32`
    I32,
    /// `f32`
    F32,
    /// `u64`
    U64,
    /// `i64`
    I64,
    /// `f64`
    F64,
}

impl Scalar {
    /// Its size in bytes, which is also its alignment.
    pub fn size(self) -> u32 {
        match self {
            Scalar::U8 | Scalar::I8 => 1,
            Scalar::U16 | Scalar::I16 | Scalar::F16 => 2,
            Scalar::Bool | Scalar::U32 | Scalar::I32 | Scalar::F32 => 4,
            Scalar::U64 | Scalar::I64 | Scalar::F64 => 8,
        }
    }

    /// Its name in WGSL and in Rust.
    pub fn name(self) -> &'static str {
        match self {
            Scalar::Bool => "bool",
            Scalar::U8 => "u8",
            Scalar::I8 => "i8",
            Scalar::U16 => "u16",
            Scalar::I16 => "i16",
            Scalar::F16 => "f16",
            Scalar::U32 => "u32",
            Scalar::I32 => "i32",
            Scalar::F32 => "f32",
            Scalar::U64 => "u64",
            Scalar::I64 => "i64",
            Scalar::F64 => "f64",
        }
    }

    /// The values that it can hold, or `None` for a float.
    pub fn integer_range(self) -> Option<std::ops::RangeInclusive<i128>> {
        let values = 1i128 << (8 * self.size());
        match self {
            Scalar::Bool => Some(0..=1),
            Scalar::U8 | Scalar::U16 | Scalar::U32 | Scalar::U64 => Some(0..=values - 1),
            Scalar::I8 | Scalar::I16 | Scalar::I32 | Scalar::I64 => {
                Some(-values / 2..=values / 2 - 1)
            }
            Scalar::F16 | Scalar::F32 | Scalar::F64 => None,
        }
    }

    /// The integer that starts `bytes`, or `None` for a float or too few bytes.
    pub fn read_integer(self, bytes: &[u8]) -> Option<i128> {
        let range = self.integer_range()?;
        let bytes = bytes.get(..self.size() as usize)?;
        let unsigned = bytes.iter().rev().fold(0, |value, &byte| value << 8 | i128::from(byte));
        Some(match self {
            Scalar::Bool => (unsigned != 0).into(),
            _ if unsigned > *range.end() => unsigned - (1 << (8 * self.size())),
            _ => unsigned,
        })
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// A type of fixed size that host and shader share. It prints as WGSL spells it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Type {
    /// `vecN<scalar>`
    Vector {
        /// The type of each component.
        scalar: Scalar,
        /// 2, 3 or 4.
        len: u32,
    },
    /// `matCxR<scalar>`, stored column by column. A column of three takes the room of four.
    Matrix {
        /// The type of each component.
        scalar: Scalar,
        /// 2, 3 or 4.
        columns: u32,
        /// 2, 3 or 4.
        rows: u32,
    },
    /// `array<element, len>`
    Array {
        /// The type of each element.
        element: Box<Type>,
        /// How many there are.
        len: u32,
        /// The bytes from one to the next.
        stride: u32,
    },
    /// A struct.
    Struct(Struct),
    /// A scalar.
    #[serde(untagged)]
    Scalar(Scalar),
}

impl Type {
    /// Its size in bytes. That of a `vec3<f32>` is 12: a scalar can follow in the same 16.
    pub fn size(&self) -> u32 {
        match *self {
            Type::Scalar(scalar) => scalar.size(),
            Type::Vector { scalar, len } => scalar.size() * len,
            Type::Matrix { scalar, columns, rows } => {
                columns * rows.next_power_of_two() * scalar.size()
            }
            Type::Array { len, stride, .. } => len * stride,
            Type::Struct(Struct { size, .. }) => size,
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Type::Scalar(scalar) => write!(f, "{scalar}"),
            Type::Vector { scalar, len } => write!(f, "vec{len}<{scalar}>"),
            Type::Matrix { scalar, columns, rows } => write!(f, "mat{columns}x{rows}<{scalar}>"),
            Type::Array { element, len, .. } => write!(f, "array<{element}, {len}>"),
            Type::Struct(Struct { name, .. }) => f.write_str(name),
        }
    }
}

/// A shader struct with its layout.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Struct {
    /// Its name in the user's source.
    pub name: String,
    /// Its size in bytes, padding included.
    pub size: u32,
    /// Its members, by rising offset.
    pub fields: Vec<Field>,
}

/// A named value at a fixed place: a struct member or a param.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Field {
    /// Its name.
    pub name: String,
    /// Its type.
    #[serde(rename = "type")]
    pub ty: Type,
    /// Its first byte.
    pub offset: u32,
}

impl Field {
    /// The type and offset of the scalar that a symbol names in this field.
    ///
    /// `n` names a scalar field itself, `size.x` a vector's component, `grid.rows` a member.
    ///
    /// ```
    /// use cera_contract::{Field, Scalar, Type};
    ///
    /// let ty = Type::Vector { scalar: Scalar::U32, len: 2 };
    /// let size = Field { name: "size".into(), ty, offset: 8 };
    /// assert_eq!(size.locate("size.y"), Some((Scalar::U32, 12)));
    /// ```
    pub fn locate(&self, symbol: &str) -> Option<(Scalar, u32)> {
        let rest = symbol.strip_prefix(self.name.as_str())?;
        let (scalar, offset) = match &self.ty {
            Type::Scalar(scalar) if rest.is_empty() => (*scalar, 0),
            Type::Vector { scalar, len } => {
                let components = (0..*len).zip([".x", ".y", ".z", ".w"]);
                let (index, _) = components.into_iter().find(|(_, name)| *name == rest)?;
                (*scalar, index * scalar.size())
            }
            Type::Struct(inner) => {
                let member = rest.strip_prefix('.')?;
                inner.fields.iter().find_map(|field| field.locate(member))?
            }
            _ => return None,
        };
        Some((scalar, self.offset + offset))
    }
}
