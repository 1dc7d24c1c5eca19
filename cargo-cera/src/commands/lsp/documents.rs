//! The texts that the editor has open, and the protocol's names for files and places.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cera_compiler::Span;
use cera_compiler::internal::overlay::{Overlay, identity};
use cera_compiler::internal::source::SourceFile;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde_json::{Value, json};

const BOM: char = '\u{feff}';
const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b':').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

/// A line and a UTF-16 unit in it, both from 0.
pub type Position = (usize, usize);

pub struct Document {
    pub path: PathBuf,
    pub text: Arc<str>,
    pub version: Value,
}

/// The open files, by the URIs that the editor gave them.
#[derive(Default)]
pub struct Documents(pub BTreeMap<String, Document>);

impl Documents {
    /// The texts as they are now.
    pub fn overlay(&self) -> Overlay {
        Overlay::new(self.0.values().map(|it| (it.path.as_path(), Arc::clone(&it.text))))
    }

    fn find(&self, path: &Path) -> Option<(&String, &Document)> {
        self.0.iter().find(|(_, it)| it.path == path).or_else(|| {
            let file = identity(path);
            self.0.iter().find(|(_, it)| identity(&it.path) == file)
        })
    }

    /// The URI of a file: the editor's own, if it has the file open.
    pub fn uri(&self, path: &Path) -> String {
        self.find(path).map_or_else(|| uri_of(&identity(path)), |(uri, _)| uri.clone())
    }

    /// `text` with the line ends of the file at `path`.
    pub fn with_line_ends(&self, path: &Path, text: &str) -> String {
        let is_crlf = match self.find(path) {
            Some((_, document)) => document.text.contains("\r\n"),
            None => std::fs::read(path).is_ok_and(|it| it.windows(2).any(|it| it == b"\r\n")),
        };
        if is_crlf { text.replace('\n', "\r\n") } else { text.to_owned() }
    }

    /// The compiler drops a byte-order mark, but an editor that sends one counts it.
    fn marks(&self, file: &SourceFile, line: usize) -> usize {
        let document = (line == 0).then(|| self.find(file.path())).flatten();
        document.map_or(0, |(_, it)| it.text.chars().take_while(|&c| c == BOM).count())
    }

    /// Where `span` starts and ends.
    pub fn ends(&self, span: &Span) -> [Position; 2] {
        let file = span.file();
        [span.range().start, span.range().end].map(|at| {
            let line = file.span(at..at).line() - 1;
            let before = file.text()[..at].rsplit('\n').next().unwrap_or_default();
            (line, self.marks(file, line) + before.encode_utf16().count())
        })
    }

    pub fn range(&self, span: &Span) -> Value {
        let [start, end] = self
            .ends(span)
            .map(|(line, character)| json!({ "line": line, "character": character }));
        json!({ "start": start, "end": end })
    }

    /// The empty span at a position of `file`. One beyond a line's end is at that end.
    pub fn span_at(&self, file: &Arc<SourceFile>, (line, unit): Position) -> Option<Span> {
        let start: usize = file.text().split_inclusive('\n').take(line).map(str::len).sum();
        let text = file.text().split('\n').nth(line)?;
        let mut units = self.marks(file, line);
        let within = text.char_indices().find(|(_, c)| {
            units += c.len_utf16();
            units > unit
        });
        let at = start + within.map_or(text.len(), |(at, _)| at);
        Some(file.span(at..at))
    }
}

pub fn position(value: &Value) -> Option<Position> {
    let number = |key: &str| usize::try_from(value[key].as_u64()?).ok();
    number("line").zip(number("character"))
}

/// The path of a `file:` URI.
pub fn path_of(uri: &str) -> Option<PathBuf> {
    let rest = percent_decode_str(uri.strip_prefix("file:")?).decode_utf8().ok()?;
    let local = rest.strip_prefix("//localhost/").or_else(|| rest.strip_prefix("///"));
    let path = PathBuf::from(match local {
        Some(path) if cfg!(windows) => path.to_owned(),
        Some(path) => format!("/{path}"),
        None => rest.to_string(),
    });
    path.is_absolute().then_some(path)
}

fn uri_of(path: &Path) -> String {
    let mut path = path.to_string_lossy().into_owned();
    if cfg!(windows) {
        path = path.replace(r"\\?\UNC\", r"\\").replace(r"\\?\", "/").replace('\\', "/");
    }
    let host = if path.starts_with("//") { "" } else { "//" };
    format!("file:{host}{}", utf8_percent_encode(&path, ESCAPED))
}
