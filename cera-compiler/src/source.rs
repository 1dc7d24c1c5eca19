//! The user's files, and places in them.

use std::fmt;
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A file's text, with no byte-order mark and with `\n` for every line end.
#[derive(Debug, PartialEq, Eq)]
pub struct SourceFile {
    path: PathBuf,
    text: String,
    line_starts: Vec<usize>,
    /// The folder of its generated files, if that is not `generated/` beside it.
    pub(crate) outputs: Option<PathBuf>,
}

/// Why a file gives no text.
#[derive(Debug, thiserror::Error)]
#[error("cannot read {}: {cause}", path.display())]
pub struct ReadError {
    path: PathBuf,
    cause: String,
}

impl SourceFile {
    /// The size of the largest file that is read.
    pub const MAX_BYTES: u64 = 4 << 20;

    /// Reads the file at `path`: UTF-8 or UTF-16, with any other byte taken for Latin-1.
    pub fn read(path: &Path) -> Result<Arc<Self>, ReadError> {
        let text = read_bytes(path).map_err(|error| error.to_string()).and_then(|it| decode(&it));
        let text = text.map_err(|cause| ReadError { path: path.to_owned(), cause })?;
        Ok(Self::new(path, &text))
    }

    /// A file that holds `text`. Nothing is read from `path`.
    pub fn new(path: impl Into<PathBuf>, text: &str) -> Arc<Self> {
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
        let ends = text.match_indices('\n').map(|(at, _)| at + 1);
        let line_starts = std::iter::once(0).chain(ends).collect();
        Arc::new(SourceFile { path: path.into(), text, line_starts, outputs: None })
    }

    /// The path, as the user gave it.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The text.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The place of some bytes of the text, widened to whole characters and cut to the text's end.
    pub fn span(self: &Arc<Self>, bytes: Range<usize>) -> Span {
        let start = self.text.floor_char_boundary(bytes.start);
        let end = self.text.ceil_char_boundary(bytes.end).max(start);
        Span { file: Arc::clone(self), range: start..end }
    }

    /// The place of the 1-based `line`, without the white space around it.
    pub fn line_span(self: &Arc<Self>, line: usize) -> Option<Span> {
        let start = *self.line_starts.get(line.checked_sub(1)?)?;
        let text = self.text[start..].lines().next().unwrap_or_default().trim_end();
        let end = start + text.len();
        Some(self.span(end - text.trim_start().len()..end))
    }
}

fn read_bytes(path: &Path) -> io::Result<Vec<u8>> {
    // Opening a pipe would wait for ever, and a device may have no end.
    let metadata = std::fs::metadata(path)?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a file"));
    }
    if metadata.len() > SourceFile::MAX_BYTES {
        let limit = SourceFile::MAX_BYTES >> 20;
        return Err(io::Error::other(format!("it is larger than the limit of {limit} MiB")));
    }
    std::fs::read(path)
}

fn decode(bytes: &[u8]) -> Result<String, String> {
    let utf16 = |unit: fn([u8; 2]) -> u16| {
        let (pairs, rest) = bytes.as_chunks();
        let text = char::decode_utf16(pairs.iter().map(|&pair| unit(pair)));
        let text = text.collect::<Result<String, _>>().ok().filter(|_| rest.is_empty());
        text.ok_or("it starts as UTF-16 but is not valid UTF-16")
    };
    let text = match bytes {
        [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => {
            return Err("it is UTF-32; save it as UTF-8".to_owned());
        }
        // Without a mark, UTF-16 shows by the zero byte of its first, ASCII, character.
        [0xff, 0xfe, ..] | [1..=0x7f, 0, ..] => utf16(u16::from_le_bytes)?,
        [0xfe, 0xff, ..] | [0, 1..=0x7f, ..] => utf16(u16::from_be_bytes)?,
        _ => bytes.utf8_chunks().fold(String::with_capacity(bytes.len()), |mut text, chunk| {
            text.push_str(chunk.valid());
            text.extend(chunk.invalid().iter().copied().map(char::from));
            text
        }),
    };
    if text.contains('\0') { Err("it is not text".to_owned()) } else { Ok(text) }
}

/// A place in one of the user's files. It prints as `file:line:col`.
#[derive(Clone)]
pub struct Span {
    file: Arc<SourceFile>,
    range: Range<usize>,
}

impl Span {
    /// The file.
    pub fn file(&self) -> &Arc<SourceFile> {
        &self.file
    }

    /// The bytes of the file's text.
    pub fn range(&self) -> Range<usize> {
        self.range.clone()
    }

    /// The text there.
    pub fn text(&self) -> &str {
        &self.file.text[self.range()]
    }

    /// The line where it starts, from 1.
    pub fn line(&self) -> usize {
        self.file.line_starts.partition_point(|&start| start <= self.range.start)
    }

    /// The bytes of the lines that it touches, with the last one's end.
    pub(crate) fn whole_lines(&self) -> Range<usize> {
        let starts = &self.file.line_starts;
        let next = starts.get(starts.partition_point(|&start| start <= self.range.end));
        starts[self.line() - 1]..next.copied().unwrap_or(self.file.text.len())
    }

    /// The character of that line where it starts, from 1.
    pub fn column(&self) -> usize {
        let start = self.file.line_starts[self.line() - 1];
        self.file.text[start..self.range.start].chars().count() + 1
    }
}

impl PartialEq for Span {
    fn eq(&self, other: &Self) -> bool {
        self.range == other.range && self.file.path == other.file.path
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file.path.display(), self.line(), self.column())
    }
}

impl fmt::Debug for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
