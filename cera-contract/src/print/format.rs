//! Reads a format: C's, with the vectors of Vulkan's `debugPrintfEXT`.
//!
//! ```text
//! % [flags: - + space # 0] [width] [. precision] [v2 | v3 | v4] [hh | h | l | ll] letter
//! ```

use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// The largest width or precision, so that a line's length is bounded as their number is.
const WIDEST: usize = 255;
const INTEGERS: &str = "diuoxX";
const FLOATS: &str = "fFeEgGaA";

/// A format that has been understood.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Format {
    text: String,
    /// Each conversion after the text that comes before it.
    pub(super) pieces: Vec<(String, Conversion)>,
    pub(super) end: String,
}

/// One `%…` that takes an argument.
#[derive(Clone, Debug, PartialEq)]
pub struct Conversion {
    /// As it was written.
    pub text: String,
    /// The components of its argument: 1 for a scalar.
    pub components: usize,
    pub(super) flags: String,
    pub(super) width: usize,
    pub(super) precision: Option<usize>,
    /// The bits that `h` or `hh` keeps of an integer. With no such letter all are kept.
    pub(super) bits: Option<u32>,
    pub(super) letter: char,
}

/// Why a format is not understood.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum FormatError {
    /// It has this, which is no conversion.
    #[error("`{}` is not a conversion that a shader can print", .0.escape_debug())]
    Unknown(String),
    /// This conversion asks for too many characters.
    #[error("`{0}` has a width or a precision of more than {WIDEST}")]
    TooWide(String),
}

impl Format {
    /// As it was written.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// One for each argument.
    pub fn conversions(&self) -> impl ExactSizeIterator<Item = &Conversion> {
        self.pieces.iter().map(|(_, conversion)| conversion)
    }
}

impl Conversion {
    /// Whether it takes floats. Otherwise it takes integers of any size and sign, and `bool`.
    pub fn takes_floats(&self) -> bool {
        FLOATS.contains(self.letter)
    }

    /// Reads the one that starts `text`.
    fn read(text: &str) -> Result<Self, FormatError> {
        let mut rest = &text[1..];
        let flags = take(&mut rest, |c| "-+ #0".contains(c)).to_owned();
        let width = number(&mut rest);
        let precision = eat(&mut rest, ".").then(|| number(&mut rest));
        let components = (2..=4).find(|count| eat(&mut rest, &format!("v{count}"))).unwrap_or(1);
        let lengths = [("hh", Some(8)), ("h", Some(16)), ("ll", None), ("l", None)];
        let bits = lengths.iter().find(|it| eat(&mut rest, it.0)).and_then(|it| it.1);
        let letter = rest.chars().next();
        let text = text[..text.len() - rest.len() + letter.map_or(0, char::len_utf8)].to_owned();
        match letter.filter(|&letter| INTEGERS.contains(letter) || FLOATS.contains(letter)) {
            None => Err(FormatError::Unknown(text)),
            Some(_) if width.max(precision.unwrap_or(0)) > WIDEST => {
                Err(FormatError::TooWide(text))
            }
            Some(letter) => {
                Ok(Conversion { text, components, flags, width, precision, bits, letter })
            }
        }
    }
}

fn eat(rest: &mut &str, start: &str) -> bool {
    rest.strip_prefix(start).map(|after| *rest = after).is_some()
}

fn take<'a>(rest: &mut &'a str, is_part: impl Fn(char) -> bool) -> &'a str {
    let (taken, after) = rest.split_at(rest.find(|c| !is_part(c)).unwrap_or(rest.len()));
    *rest = after;
    taken
}

/// No digits count as 0, as in C.
fn number(rest: &mut &str) -> usize {
    match take(rest, |c| c.is_ascii_digit()) {
        "" => 0,
        digits => digits.parse().unwrap_or(usize::MAX),
    }
}

impl FromStr for Format {
    type Err = FormatError;

    fn from_str(text: &str) -> Result<Self, FormatError> {
        let (mut rest, mut pieces, mut plain) = (text, Vec::new(), String::new());
        loop {
            plain += take(&mut rest, |c| c != '%');
            if rest.is_empty() {
                return Ok(Format { text: text.to_owned(), pieces, end: plain });
            } else if eat(&mut rest, "%%") {
                plain.push('%');
            } else {
                let conversion = Conversion::read(rest)?;
                rest = &rest[conversion.text.len()..];
                pieces.push((std::mem::take(&mut plain), conversion));
            }
        }
    }
}

impl TryFrom<String> for Format {
    type Error = FormatError;

    fn try_from(text: String) -> Result<Self, FormatError> {
        text.parse()
    }
}

impl From<Format> for String {
    fn from(format: Format) -> Self {
        format.text
    }
}
