//! The text of a stored output: a marked first line, a checksum, a record, and the code.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::sha256;

/// The format that is written, and the newest that is read.
pub(crate) const FORMAT: u32 = 1;
const MARK: &str = "// cera-generated ";

/// What a compiler made of one shader, under one set of defines.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Compiled {
    pub record: Record,
    /// SPIR-V, one instruction a line, or the WGSL that slangc wrote.
    pub code: String,
}

/// A reader passes over keys that it does not know, so adding one needs no new format.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Record {
    /// The compiler and its version.
    pub tool: String,
    /// The shader, then its includes and imports.
    pub inputs: Vec<Input>,
    pub defines: BTreeMap<String, String>,
    /// Group, index and name of each declared binding, as far as the code may lack them.
    pub bindings: Vec<(u32, u32, String)>,
    /// The source's name of each entry point that has another in the code.
    pub renamed: BTreeMap<String, String>,
    /// For each line of the code: `input:line`, `line` in the same input as before, or `-`.
    pub lines: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<Remark>,
}

/// One of the compiler's warnings.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Remark {
    pub message: String,
    pub place: SourceLine,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Input {
    /// With `/`, from the shader's folder or else from an include folder.
    pub path: String,
    /// Of the text as UTF-8, with `\n` line ends and no byte-order mark.
    pub sha256: String,
}

/// An input's place in [`Record::inputs`], and a line of it.
pub(crate) type SourceLine = Option<(usize, usize)>;

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Unreadable {
    Newer(u32),
    Damaged,
}

impl Record {
    pub fn source_lines(&self) -> impl Iterator<Item = SourceLine> {
        let mut input = 0;
        self.lines.split(' ').map(move |mut line| {
            if let Some((named, rest)) = line.split_once(':') {
                (input, line) = (named.parse().ok()?, rest);
            }
            Some((input, line.parse().ok()?))
        })
    }

    pub fn write_lines(lines: impl Iterator<Item = SourceLine>) -> String {
        let mut current = 0;
        let words = lines.map(|line| match line {
            Some((input, line)) if std::mem::replace(&mut current, input) == input => {
                line.to_string()
            }
            Some((input, line)) => format!("{input}:{line}"),
            None => "-".to_owned(),
        });
        words.collect::<Vec<_>>().join(" ")
    }
}

impl Compiled {
    #[cfg(feature = "slang")]
    pub fn to_text(&self) -> String {
        // Sorted here, since a feature of serde_json that any crate may turn on changes its order.
        let json = serde_json::to_value(&self.record).and_then(serde_json::from_value);
        let fields: BTreeMap<String, serde_json::Value> = json.unwrap_or_default();
        let record: String =
            fields.iter().map(|(key, value)| format!("// {key}: {value}\n")).collect();
        let body = format!("{record}\n{}", self.code);
        let checksum = sha256(body.as_bytes());
        format!(
            "{MARK}{FORMAT}: written by `cargo cera build`; do not edit.\n// {checksum}\n{body}"
        )
    }

    /// Reads a text whose line ends are `\n`.
    pub fn parse(text: &str) -> Result<Self, Unreadable> {
        let marked = text.strip_prefix(MARK).and_then(|rest| rest.split_once(':'));
        match marked.and_then(|(format, _)| format.parse().ok()) {
            Some(FORMAT) => Self::parse_current(text).ok_or(Unreadable::Damaged),
            Some(format) if format > FORMAT => Err(Unreadable::Newer(format)),
            _ => Err(Unreadable::Damaged),
        }
    }

    fn parse_current(text: &str) -> Option<Self> {
        let (checksum, body) = text.split_once("\n// ")?.1.split_once('\n')?;
        let (record, code) =
            body.split_once("\n\n").filter(|_| checksum == sha256(body.as_bytes()))?;
        let fields = record.lines().map(|line| {
            let (key, value) = line.strip_prefix("// ")?.split_once(": ")?;
            Some((key.to_owned(), serde_json::from_str(value).ok()?))
        });
        let fields = fields.collect::<Option<serde_json::Map<_, _>>>()?;
        let record: Record = serde_json::from_value(fields.into()).ok()?;
        (!record.inputs.is_empty()).then(|| Compiled { record, code: code.to_owned() })
    }
}
