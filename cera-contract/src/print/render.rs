//! Writes values as C's `printf` does, but for a NaN, which has no sign: devices differ in that.

use super::{Conversion, Format};
use crate::Scalar;

/// A scalar that is printed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Value {
    /// Its type.
    pub ty: Scalar,
    /// Its bits, from the lowest. Those beyond its size do not count.
    pub bits: u64,
}

impl Value {
    fn float(self) -> f64 {
        match self.ty {
            Scalar::F16 => {
                let (exponent, fraction) = ((self.bits >> 10 & 31) as i32, self.bits & 1023);
                let size = match (exponent, fraction) {
                    (31, 0) => f64::INFINITY,
                    (31, _) => f64::NAN,
                    (0, _) => fraction as f64 / f64::from(1 << 24),
                    _ => ((1024 + fraction) << exponent) as f64 / f64::from(1 << 25),
                };
                if self.bits & 0x8000 == 0 { size } else { -size }
            }
            Scalar::F32 => f32::from_bits(self.bits as u32).into(),
            _ => f64::from_bits(self.bits),
        }
    }
}

impl Format {
    /// The text for `values`, which has each component of each argument.
    pub fn render(&self, values: impl IntoIterator<Item = Value>) -> String {
        let (mut text, mut values) = (String::new(), values.into_iter());
        // Vulkan's manual spells `%lu` as `%ul` too. Only the value's size tells that from `%u`, `l`.
        let mut may_be_ul = false;
        let plain = |text: &mut String, plain: &str, may_be_ul: bool| {
            text.push_str(plain.strip_prefix('l').filter(|_| may_be_ul).unwrap_or(plain));
        };
        for (before, conversion) in &self.pieces {
            plain(&mut text, before, may_be_ul);
            for (at, value) in values.by_ref().take(conversion.components).enumerate() {
                text += if at == 0 { "" } else { ", " };
                text += &conversion.render(value);
                may_be_ul = value.ty.size() == 8
                    && conversion.letter == 'u'
                    && !conversion.text.contains('l');
            }
        }
        plain(&mut text, &self.end, may_be_ul);
        text
    }
}

/// A number's text, cut where zeros may pad it.
struct Number {
    /// Its sign and `0x`.
    prefix: String,
    digits: String,
    takes_zeros: bool,
}

impl Conversion {
    fn has(&self, flag: char) -> bool {
        self.flags.contains(flag)
    }

    fn render(&self, value: Value) -> String {
        let Number { prefix, digits, takes_zeros } =
            if self.takes_floats() { self.float(value.float()) } else { self.integer(value) };
        let width = self.width;
        let text = if self.has('-') {
            format!("{:<width$}", prefix + &digits)
        } else if self.has('0') && takes_zeros {
            format!("{prefix}{digits:0>0$}", width.saturating_sub(prefix.len()))
        } else {
            format!("{:>width$}", prefix + &digits)
        };
        if self.letter.is_ascii_uppercase() { text.to_ascii_uppercase() } else { text }
    }

    fn sign(&self, is_negative: bool) -> String {
        let asked = ['+', ' '].into_iter().find(|&flag| self.has(flag));
        if is_negative { Some('-') } else { asked }.into_iter().collect()
    }

    /// The letter says whether the bits are signed, whatever their type.
    fn integer(&self, value: Value) -> Number {
        let unused = 64 - self.bits.unwrap_or(8 * value.ty.size());
        let top = value.bits << unused;
        let (signed, unsigned) = (top.cast_signed() >> unused, top >> unused);
        let marked = |mark: &str| if self.has('#') && unsigned != 0 { mark } else { "" }.to_owned();
        let (prefix, digits) = match self.letter {
            'd' | 'i' => (self.sign(signed < 0), signed.unsigned_abs().to_string()),
            'u' => (String::new(), unsigned.to_string()),
            'o' => (String::new(), format!("{}{unsigned:o}", marked("0"))),
            _ => (marked("0x"), format!("{unsigned:x}")),
        };
        let digits = match self.precision {
            Some(0) if unsigned == 0 && !(self.letter == 'o' && self.has('#')) => String::new(),
            least => format!("{digits:0>0$}", least.unwrap_or(0)),
        };
        Number { prefix, digits, takes_zeros: self.precision.is_none() }
    }

    fn float(&self, value: f64) -> Number {
        let (mut prefix, size) =
            (self.sign(value.is_sign_negative() && !value.is_nan()), value.abs());
        if !value.is_finite() {
            let digits = if value.is_nan() { "nan" } else { "inf" }.to_owned();
            return Number { prefix, digits, takes_zeros: false };
        }
        let precision = self.precision.unwrap_or(6);
        let fixed = |places: usize| (format!("{size:.places$}"), String::new());
        let with_exponent = |(digits, power): (String, i32)| (digits, format!("e{power:+03}"));
        let letter = self.letter.to_ascii_lowercase();
        let (mut digits, exponent) = match letter {
            'f' => fixed(precision),
            'e' => with_exponent(scientific(size, precision)),
            'g' => {
                let places = precision.max(1) - 1;
                match scientific(size, places) {
                    (_, power) if (-4..=places as i32).contains(&power) => {
                        fixed((places as i32 - power) as usize)
                    }
                    other => with_exponent(other),
                }
            }
            _ => {
                prefix += "0x";
                hexadecimal(size, self.precision)
            }
        };
        let is_shortest =
            (letter == 'g' && !self.has('#')) || (letter == 'a' && self.precision.is_none());
        if is_shortest && digits.contains('.') {
            digits.truncate(digits.trim_end_matches('0').len());
        }
        digits.truncate(digits.trim_end_matches('.').len());
        if self.has('#') && !digits.contains('.') {
            digits.push('.');
        }
        Number { prefix, digits: digits + &exponent, takes_zeros: true }
    }
}

/// `size` as one digit and so many `places`, and its power of ten.
fn scientific(size: f64, places: usize) -> (String, i32) {
    let text = format!("{size:.places$e}");
    let (digits, power) = text.split_once('e').expect("Rust writes an exponent");
    (digits.to_owned(), power.parse().expect("an exponent is a number"))
}

/// `size` as `1.8` and `p+1`.
fn hexadecimal(size: f64, places: Option<usize>) -> (String, String) {
    const PLACES: usize = 13;
    let (biased, fraction) = (size.to_bits() >> 52, size.to_bits() & ((1 << 52) - 1));
    let power = if size == 0.0 { 0 } else { biased.max(1) as i32 - 1023 };
    let places = places.unwrap_or(PLACES);
    let kept = places.min(PLACES);
    let whole = (biased.min(1) << 52 | fraction) as f64;
    let rounded = (whole / (1u64 << (4 * (PLACES - kept))) as f64).round_ties_even() as u64;
    let digits = format!("{rounded:00$x}", kept + 1);
    let (first, rest) = digits.split_at(1);
    (format!("{first}.{rest:0<places$}"), format!("p{power:+}"))
}
