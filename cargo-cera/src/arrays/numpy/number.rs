//! NumPy's numbers, and their conversion to a shader's.

use std::fmt;
use std::str::FromStr;

use anyhow::{Error, Result, bail};
use cera_contract::Scalar;
use half::f16;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Bool,
    Signed,
    Unsigned,
    Float,
}

/// A dtype such as `<f4`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Number {
    kind: Kind,
    pub size: usize,
    is_big_endian: bool,
}

impl From<Scalar> for Number {
    fn from(scalar: Scalar) -> Self {
        let kind = match scalar.integer_range() {
            Some(range) if *range.start() < 0 => Kind::Signed,
            Some(_) => Kind::Unsigned,
            None => Kind::Float,
        };
        Number { kind, size: scalar.size() as usize, is_big_endian: false }
    }
}

impl FromStr for Number {
    type Err = Error;

    fn from_str(code: &str) -> Result<Self> {
        let (kind, size) = match code.strip_prefix(['<', '>', '|']).unwrap_or(code).as_bytes() {
            b"b1" => (Kind::Bool, b'1'),
            [b'i', size @ (b'1' | b'2' | b'4' | b'8')] => (Kind::Signed, *size),
            [b'u', size @ (b'1' | b'2' | b'4' | b'8')] => (Kind::Unsigned, *size),
            [b'f', size @ (b'2' | b'4' | b'8')] => (Kind::Float, *size),
            [b'O', ..] => bail!("it holds Python objects"),
            [b'c', ..] => bail!("it holds complex numbers; save `np.stack([a.real, a.imag], -1)`"),
            _ => bail!("it holds '{code}', which is no bool, integer or float of up to 64 bits"),
        };
        let size = usize::from(size - b'0');
        Ok(Number { kind, size, is_big_endian: size > 1 && code.starts_with('>') })
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let order = match self.size {
            1 => '|',
            _ if self.is_big_endian => '>',
            _ => '<',
        };
        write!(f, "{order}{}{}", ['b', 'i', 'u', 'f'][self.kind as usize], self.size)
    }
}

/// A number of any dtype.
#[derive(Clone, Copy)]
pub enum Value {
    Integer(i128),
    Float(f64),
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Value::Integer(value) => write!(f, "{value}"),
            Value::Float(value) => write!(f, "{value:?}"),
        }
    }
}

impl Number {
    /// Whether it is `scalar`, in either byte order.
    pub fn is(self, scalar: Scalar) -> bool {
        Number { is_big_endian: false, ..self } == scalar.into()
    }

    /// Converts the number that starts `from` to the `scalar` that starts `to`.
    ///
    /// A float is rounded to a narrower one. Any other change of value is refused, with that value.
    pub fn convert(self, from: &[u8], scalar: Scalar, to: &mut [u8]) -> Result<(), Value> {
        let mut word = [0; 8];
        word[..self.size].copy_from_slice(&from[..self.size]);
        if self.is_big_endian {
            word[..self.size].reverse();
        }
        if !self.is(scalar) {
            let value = self.value(u64::from_le_bytes(word));
            word = bits(value, scalar).ok_or(value)?.to_le_bytes();
        }
        let size = scalar.size() as usize;
        to[..size].copy_from_slice(&word[..size]);
        Ok(())
    }

    fn value(self, bits: u64) -> Value {
        let spare = 64 - 8 * self.size;
        match (self.kind, self.size) {
            (Kind::Bool, _) => Value::Integer((bits != 0).into()),
            (Kind::Unsigned, _) => Value::Integer(bits.into()),
            (Kind::Signed, _) => Value::Integer(((bits << spare).cast_signed() >> spare).into()),
            (Kind::Float, 2) => Value::Float(f16::from_bits(bits as u16).into()),
            (Kind::Float, 4) => Value::Float(f32::from_bits(bits as u32).into()),
            (Kind::Float, _) => Value::Float(f64::from_bits(bits)),
        }
    }
}

/// The bits of `value` as a `scalar`, if it fits.
fn bits(value: Value, scalar: Scalar) -> Option<u64> {
    let rounded = |wide: f64| match scalar {
        Scalar::F16 => (half(wide).to_bits().into(), half(wide).into()),
        Scalar::F32 => ((wide as f32).to_bits().into(), (wide as f32).into()),
        _ => (wide.to_bits(), wide),
    };
    match (value, scalar.integer_range()) {
        (Value::Integer(value), Some(range)) => range.contains(&value).then_some(value as u64),
        (Value::Float(value), Some(_)) if value.fract() == 0.0 => {
            bits(Value::Integer(value as i128), scalar)
        }
        (Value::Float(_), Some(_)) => None,
        (Value::Integer(value), None) => {
            let (bits, held): (u64, f64) = rounded(value as f64);
            (held as i128 == value).then_some(bits)
        }
        (Value::Float(value), None) => {
            let (bits, held) = rounded(value);
            (held.is_finite() == value.is_finite()).then_some(bits)
        }
    }
}

/// The nearest `f16`. The way there is by the odd neighbour among the `f32`s, which is never a
/// tie, so that rounding twice gives what rounding once would.
fn half(wide: f64) -> f16 {
    let near = wide as f32;
    if !near.is_finite() || f64::from(near) == wide {
        return f16::from_f32(near);
    }
    let towards_zero = near.to_bits() - u32::from(f64::from(near).abs() > wide.abs());
    f16::from_f32(f32::from_bits(towards_zero | 1))
}
