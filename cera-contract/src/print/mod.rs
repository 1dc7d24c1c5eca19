//! What a shader prints and asserts: the statement in naga's IR, and what a launch reports of it.
//!
//! Every front end turns a print and an assert into one statement, `Statement::DebugPrintf`. Its
//! `format` is a whole [`Site`], as [`Site::encode`] writes it, so the statement keeps its place in
//! the source through any pass, and through WGSL and back.
//!
//! | source | `Site::format` | the statement's arguments |
//! |---|---|---|
//! | `debugPrintf("%v2u %d", id.xy, ok)` | `%v2u %d` | `id.x`, `id.y`, `u32(ok)` |
//! | `assert(i < n)` | none | `u32(i < n)`, which is 0 if it fails |
//!
//! Each argument is a scalar: a `u32`, `i32`, `u64`, `i64`, `f16`, `f32` or `f64`.
//!
//! Whatever runs these statements keeps to the same rules, so that all give the same output:
//!
//! - Invocations are in [`order`], and the lines of one invocation in the order of its program.
//! - A launch keeps its first lines, [`LIMIT`] unless told otherwise, and counts the others.
//! - An invocation goes on after a failed assert, as others may wait for it at a barrier. The
//!   launch reports the first failure of the first invocation that has one.

mod format;
pub mod log;
mod render;

use std::fmt::{self, Write};

use serde::{Deserialize, Serialize};

pub use self::format::{Conversion, Format, FormatError};
pub use self::render::Value;
use crate::Scalar;

/// The lines that one launch keeps by default.
pub const LIMIT: usize = 10_000;

/// The key by which invocations are sorted: their global id, with x changing fastest.
pub fn order([x, y, z]: [u32; 3]) -> [u32; 3] {
    [z, y, x]
}

/// One print or assert in the user's source.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Site {
    /// The file, relative to the kernel's own folder.
    pub file: String,
    /// The line, from 1. It is 0 if the compiler kept none.
    pub line: u32,
    /// The text of that line.
    pub source: String,
    /// What it prints. An assert has none.
    pub format: Option<Format>,
    /// The type of each of the statement's arguments.
    pub arguments: Vec<Scalar>,
}

/// The types that a statement's argument may have, and the specifier that naga wants for each. To
/// naga any float will do for any of the last three.
const SPECIFIERS: [(Scalar, &str); 7] = [
    (Scalar::U32, "u"),
    (Scalar::I32, "d"),
    (Scalar::U64, "lu"),
    (Scalar::I64, "ld"),
    (Scalar::F16, "e"),
    (Scalar::F32, "f"),
    (Scalar::F64, "g"),
];

impl Site {
    /// The `format` of its statement: `FILE|LINE|SOURCE|FORMAT|%u%f`, with no `FORMAT|` for an
    /// assert. Only the last field has a `%`, and none has anything that would end a string.
    pub fn encode(&self) -> String {
        let line = self.line.to_string();
        let fields = [&self.file, &line, &self.source].map(String::as_str);
        let mut text = String::new();
        for field in fields.into_iter().chain(self.format.as_ref().map(Format::text)) {
            for byte in field.bytes() {
                if (b' '..b'~').contains(&byte) && !b"%|\"\\".contains(&byte) {
                    text.push(byte.into());
                } else {
                    let _ = write!(text, "~{byte:02x}");
                }
            }
            text.push('|');
        }
        let specifiers =
            self.arguments.iter().filter_map(|ty| SPECIFIERS.iter().find(|it| it.0 == *ty));
        specifiers.fold(text, |text, (_, specifier)| text + "%" + specifier)
    }

    /// The site that [`encode`](Self::encode) wrote as `text`.
    pub fn decode(text: &str) -> Option<Self> {
        let (fields, specifiers) = text.rsplit_once('|')?;
        let mut fields = fields.split('|').map(unescape);
        let (file, line, source) = (fields.next()??, fields.next()??, fields.next()??);
        let format = match fields.next() {
            Some(format) => Some(format?.parse().ok()?),
            None => None,
        };
        let arguments = (specifiers.split('%').skip(1))
            .map(|specifier| Some(SPECIFIERS.iter().find(|it| it.1 == specifier)?.0))
            .collect::<Option<_>>()?;
        Some(Site { file, line: line.parse().ok()?, source, format, arguments })
    }

    /// What `invocation` prints here, given the bits of each argument, low bits first and the rest
    /// zero. An assert prints nothing.
    pub fn print(&self, invocation: [u32; 3], bits: impl IntoIterator<Item = u64>) -> Option<Line> {
        let values = self.arguments.iter().zip(bits).map(|(&ty, bits)| Value { ty, bits });
        let mut text = self.format.as_ref()?.render(values);
        // Slang's formats end in a line break, as C's do, and the other languages' do not.
        text.truncate(text.strip_suffix('\n').map_or(text.len(), str::len));
        Some(Line { invocation, text, file: self.file.clone(), line: self.line })
    }

    /// The report that this assert failed in `invocation`.
    pub fn failed(&self, kernel: &str, invocation: [u32; 3]) -> FailedAssert {
        let Site { file, line, source, .. } = self.clone();
        FailedAssert { kernel: kernel.to_owned(), invocation, file, line, source }
    }
}

fn unescape(field: &str) -> Option<String> {
    let mut parts = field.split('~');
    let mut bytes = parts.next()?.as_bytes().to_vec();
    for part in parts {
        let (digits, rest) = part.split_at_checked(2)?;
        bytes.push(u8::from_str_radix(digits, 16).ok()?);
        bytes.extend(rest.bytes());
    }
    String::from_utf8(bytes).ok()
}

/// What one print gave in one invocation.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Line {
    /// The invocation's global id.
    pub invocation: [u32; 3],
    /// The format with its values, and without a line break at its end.
    pub text: String,
    /// The file of the print, relative to the kernel's own folder.
    pub file: String,
    /// Its line, from 1.
    pub line: u32,
}

/// What one launch printed. It displays as lines of `kernel: invocation 3: text`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Printed {
    /// The kernel's name.
    pub kernel: String,
    /// The first lines: by invocation, with x changing fastest, and then in the program's order.
    pub lines: Vec<Line>,
    /// How many more there were.
    pub dropped: u64,
}

impl Printed {
    /// Keeps the first `limit` of `lines`, out of the `total` that the launch printed. Those of
    /// each invocation must be in order already.
    pub fn new(kernel: &str, mut lines: Vec<Line>, total: u64, limit: usize) -> Self {
        lines.sort_by_key(|line| order(line.invocation));
        lines.truncate(limit);
        let dropped = total.saturating_sub(lines.len() as u64);
        Printed { kernel: kernel.to_owned(), lines, dropped }
    }
}

impl fmt::Display for Printed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Printed { kernel, lines, dropped } = self;
        for Line { invocation, text, .. } in lines {
            let who = who(*invocation);
            text.split('\n').try_for_each(|text| writeln!(f, "{kernel}: {who}: {text}"))?;
        }
        match dropped {
            0 => Ok(()),
            1 => writeln!(f, "{kernel}: 1 more line was dropped"),
            _ => writeln!(f, "{kernel}: {dropped} more lines were dropped"),
        }
    }
}

/// An assert whose condition was false.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct FailedAssert {
    /// The kernel's name.
    pub kernel: String,
    /// The global id of the first invocation in which one failed.
    pub invocation: [u32; 3],
    /// The file, relative to the kernel's own folder.
    pub file: String,
    /// The line, from 1.
    pub line: u32,
    /// The text of that line.
    pub source: String,
}

impl fmt::Display for FailedAssert {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let FailedAssert { kernel, invocation, file, line, source } = self;
        write!(f, "{kernel}: {file}:{line}: assert failed in {}\n    {source}", who(*invocation))
    }
}

impl std::error::Error for FailedAssert {}

/// How a message names the invocation with this global id.
fn who(invocation: [u32; 3]) -> String {
    match invocation {
        [x, 0, 0] => format!("invocation {x}"),
        [x, y, z] => format!("invocation ({x}, {y}, {z})"),
    }
}
