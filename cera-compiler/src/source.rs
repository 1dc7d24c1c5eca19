//! The user's files, and places in them.

use std::fmt;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use encoding_rs::UTF_8;

/// A file's text, with no byte-order mark and with `\n` for every line end.
#[derive(Debug, PartialEq, Eq)]
pub struct SourceFile {
    path: PathBuf,
    text: String,
    line_starts: Vec<usize>,
    /// The folder of its generated files, if that is not `generated/` beside it.
    pub(crate) outputs: Option<PathBuf>,
    /// Its bytes, if some of them are not UTF-8.
    pub(crate) undecodable: Option<Vec<u8>>,
}

/// Why a file gives no text.
#[derive(Debug, thiserror::Error)]
#[error("cannot read {}: {cause}", path.display())]
pub struct ReadError {
    path: PathBuf,
    cause: String,
}

impl ReadError {
    fn new(path: &Path, cause: impl ToString) -> Self {
        ReadError { path: path.to_owned(), cause: cause.to_string() }
    }
}

impl SourceFile {
    /// The size of the largest file that is read.
    pub const MAX_BYTES: u64 = 4 << 20;

    /// Reads the file at `path`: UTF-8, or UTF-16 with a byte-order mark. A stray byte in UTF-8
    /// becomes U+FFFD, which a comment can hold.
    pub fn read(path: &Path) -> Result<Arc<Self>, ReadError> {
        Self::decode(path, read_bytes(path).map_err(|error| ReadError::new(path, error))?)
    }

    /// As [`read`](Self::read), if the file held `bytes`.
    pub(crate) fn decode(path: &Path, bytes: Vec<u8>) -> Result<Arc<Self>, ReadError> {
        let refuse = |cause: &str| ReadError::new(path, cause);
        within_limit(bytes.len() as u64).map_err(|error| ReadError::new(path, error))?;
        let (text, encoding, has_strays) = UTF_8.decode(&bytes);
        if text.contains('\0') {
            return Err(refuse(
                "it holds zero bytes, so it is UTF-32, UTF-16 with no byte-order mark, or not \
                 text; save it as UTF-8",
            ));
        }
        if has_strays && encoding != UTF_8 {
            return Err(refuse("it starts as UTF-16 but is not valid UTF-16"));
        }
        let file = Self::of_text(path.to_owned(), &text);
        Ok(Arc::new(SourceFile { undecodable: has_strays.then_some(bytes), ..file }))
    }

    /// A file that holds `text`. Nothing is read from `path`.
    pub fn new(path: impl Into<PathBuf>, text: &str) -> Arc<Self> {
        Arc::new(Self::of_text(path.into(), text))
    }

    fn of_text(path: PathBuf, text: &str) -> Self {
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
        let ends = text.match_indices('\n').map(|(at, _)| at + 1);
        let line_starts = std::iter::once(0).chain(ends).collect();
        SourceFile { path, text, line_starts, outputs: None, undecodable: None }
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

/// Whether `path` is named as a WGSL or a WESL file is.
pub(crate) fn is_wgsl(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    ["wgsl", "wesl"].iter().any(|it| extension.eq_ignore_ascii_case(it))
}

/// `dir`, unless that is empty, as the folder of a file's bare name is.
pub(crate) fn openable(dir: &Path) -> &Path {
    if dir.as_os_str().is_empty() { Path::new(".") } else { dir }
}

/// The WGSL and WESL files of `dir`, and its folders that may hold more, sorted.
pub(crate) fn modules_and_folders(dir: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(openable(dir)).into_iter().flatten().flatten();
    let names = entries.map(|entry| entry.file_name());
    let names = names.filter(|name| !name.as_encoded_bytes().starts_with(b"."));
    let is_wanted = |path: &PathBuf| match path.is_dir() {
        true => !path.ends_with("generated") && !path.join("CACHEDIR.TAG").exists(),
        false => is_wgsl(path),
    };
    let mut paths: Vec<_> = names.map(|name| dir.join(name)).filter(is_wanted).collect();
    paths.sort();
    paths
}

/// A hash of what an import can find at `path`: a file's bytes, or a folder's modules and folders.
pub fn stamp(path: &Path) -> Option<u64> {
    let mut hasher = DefaultHasher::new();
    match path.is_dir() {
        true => modules_and_folders(path).hash(&mut hasher),
        false => std::fs::read(path).ok()?.hash(&mut hasher),
    }
    Some(hasher.finish())
}

fn read_bytes(path: &Path) -> io::Result<Vec<u8>> {
    // Opening a pipe would wait for ever, and a device may have no end.
    let metadata = std::fs::metadata(path)?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a file"));
    }
    within_limit(metadata.len())?;
    std::fs::read(path)
}

fn within_limit(bytes: u64) -> io::Result<()> {
    if bytes > SourceFile::MAX_BYTES {
        let limit = SourceFile::MAX_BYTES >> 20;
        return Err(io::Error::other(format!("it is larger than the limit of {limit} MiB")));
    }
    Ok(())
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

    /// Whether a byte in the lines that it touches is not UTF-8.
    pub(crate) fn is_near_stray_byte(&self) -> bool {
        self.file.undecodable.is_some()
            && self.file.text[self.whole_lines()].contains(char::REPLACEMENT_CHARACTER)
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
