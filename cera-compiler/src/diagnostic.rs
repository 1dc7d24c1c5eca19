//! Findings: what is wrong, where, the other place involved, and what to type next.

use std::collections::HashMap;
use std::fmt;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};

use crate::source::{ReadError, Span};
use crate::{Fix, Warning};

/// A place whose lines are longer is named but not shown.
const MAX_SHOWN_BYTES: usize = 64 << 10;

/// Whether a finding stops the build.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    /// It stops the build only under `--deny-warnings`.
    Warning,
    /// It stops the build.
    Error,
}

/// One finding. It prints with its snippets, as rustc's do.
///
/// ```
/// use cera_compiler::internal::source::SourceFile;
/// use cera_compiler::Diagnostic;
///
/// let file = SourceFile::new("a.wgsl", "const A = 1;\nconst B = C;");
/// let finding = Diagnostic::error("unknown name").label(file.span(23..24), "").help("declare it");
/// assert!(finding.to_string().starts_with("error: unknown name\n --> a.wgsl:2:11"));
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Diagnostic {
    /// Whether it stops the build.
    pub severity: Severity,
    /// The name by which a shader can silence it, if it is a warning that has one.
    pub name: Option<Warning>,
    /// What is wrong.
    pub message: String,
    /// The places involved, the main one first.
    pub labels: Vec<Label>,
    /// What to do about it.
    pub help: Vec<String>,
    /// The advice that an editor can carry out, the best first.
    pub fixes: Vec<Fix>,
}

/// A place that a [`Diagnostic`] points at.
#[derive(Clone, Debug, PartialEq)]
pub struct Label {
    /// The place.
    pub span: Span,
    /// What stands there. It may be empty.
    pub message: String,
}

impl Diagnostic {
    /// An error with no place yet.
    pub fn error(message: impl Into<String>) -> Self {
        Diagnostic {
            severity: Severity::Error,
            name: None,
            message: message.into(),
            labels: Vec::new(),
            help: Vec::new(),
            fixes: Vec::new(),
        }
    }

    /// A warning with no place yet.
    pub fn warning(message: impl Into<String>) -> Self {
        Diagnostic { severity: Severity::Warning, ..Self::error(message) }
    }

    /// Gives a warning the name by which a shader can silence it.
    pub fn named(self, name: Warning) -> Self {
        Diagnostic { name: Some(name), ..self }
    }

    /// Adds a place, if it is known.
    pub fn label(mut self, span: impl Into<Option<Span>>, message: impl Into<String>) -> Self {
        let Some(span) = span.into() else { return self };
        // Any stage can trip over such a byte, and none of them can tell what it stood for.
        if self.severity == Severity::Error && self.labels.is_empty() && span.is_near_stray_byte() {
            self.help.push("`\u{fffd}` is a byte that is not UTF-8: save the file as UTF-8".into());
        }
        self.labels.push(Label { span, message: message.into() });
        self
    }

    /// Adds a line of advice.
    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help.push(help.into());
        self
    }

    /// Adds a way to follow the advice.
    pub fn fix(mut self, fix: impl Into<Option<Fix>>) -> Self {
        self.fixes.extend(fix.into());
        self
    }

    /// Advises writing `text` in place of `span`.
    pub(crate) fn write(self, span: &Span, text: impl fmt::Display) -> Self {
        self.help(format!("write `{text}`")).fix(Fix::replace(span, text.to_string()))
    }

    /// Advises adding `line` to the comment that holds `place`.
    pub(crate) fn add_line(self, place: &Span, line: &str) -> Self {
        self.help(format!("add `{line}`")).fix(Fix::add_line(place, line))
    }

    /// The finding as a person reads it, with ANSI colours if `colour`.
    pub fn render(&self, colour: bool) -> String {
        let level = match self.severity {
            Severity::Warning => Level::WARNING,
            Severity::Error => Level::ERROR,
        };
        let mut group = Group::with_title(level.primary_title(self.message.as_str()));
        let mut kind = AnnotationKind::Primary;
        for labels in self.labels.chunk_by(|a, b| a.span.file().path() == b.span.file().path()) {
            let file = labels[0].span.file();
            if labels.iter().any(|label| label.span.whole_lines().len() > MAX_SHOWN_BYTES) {
                let (path, place) = (file.path().display().to_string(), &labels[0].span);
                group = group
                    .element(Origin::path(path).line(place.line()).char_column(place.column()));
                continue;
            }
            // The renderer takes time for every line that it is given, shown or not.
            let lines = labels.iter().map(|label| label.span.whole_lines());
            let shown = lines.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end));
            let shown = file.span(shown.unwrap_or_default());
            // At the very end of a file, it shows the line before.
            let shown = match shown.range() {
                range if range.is_empty() => file.span(0..range.end),
                _ => shown,
            };
            let (start, line) = (shown.range().start, shown.line());
            let mut snippet = Snippet::source(&file.text()[shown.range()])
                .line_start(line)
                .path(file.path().display().to_string());
            for label in labels {
                let message = Some(label.message.as_str()).filter(|message| !message.is_empty());
                let range = label.span.range();
                snippet = snippet
                    .annotation(kind.span(range.start - start..range.end - start).label(message));
                kind = AnnotationKind::Context;
            }
            group = group.element(snippet);
        }
        group = group.elements(self.help.iter().map(|help| Level::HELP.message(help.as_str())));
        group = group.elements(self.name.map(|name| {
            Level::NOTE
                .message(format!("`// cera: allow({name}) REASON` in the shader silences this"))
        }));
        let renderer = if colour { Renderer::styled() } else { Renderer::plain() };
        renderer.render(&[group])
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(false))
    }
}

impl std::error::Error for Diagnostic {}

impl From<ReadError> for Diagnostic {
    fn from(error: ReadError) -> Self {
        Diagnostic::error(error.to_string())
    }
}

/// All the findings of one run, in the order they were made.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Diagnostics {
    all: Vec<Diagnostic>,
    /// The places in `all` of the findings with each message and main place.
    alike: HashMap<u64, Vec<usize>>,
}

impl Diagnostics {
    /// Adds a finding, unless the same one is here already, as when entry points share a header.
    pub fn push(&mut self, diagnostic: Diagnostic) {
        if !self.like(&diagnostic).any(|known| *known == diagnostic) {
            self.alike.entry(key(&diagnostic)).or_default().push(self.all.len());
            self.all.push(diagnostic);
        }
    }

    /// The findings with the message and places of `diagnostic`, whatever their advice.
    pub(crate) fn like(&self, diagnostic: &Diagnostic) -> impl Iterator<Item = &Diagnostic> {
        let alike = self.alike.get(&key(diagnostic)).into_iter().flatten().map(|&at| &self.all[at]);
        alike.filter(|it| it.message == diagnostic.message && it.labels == diagnostic.labels)
    }

    /// Whether any finding is an error.
    pub fn has_errors(&self) -> bool {
        self.iter().any(|diagnostic| diagnostic.severity == Severity::Error)
    }
}

fn key(diagnostic: &Diagnostic) -> u64 {
    let place = diagnostic.labels.first().map(|it| (it.span.file().path(), it.span.range()));
    BuildHasherDefault::<DefaultHasher>::default().hash_one((&diagnostic.message, place))
}

impl std::ops::Deref for Diagnostics {
    type Target = [Diagnostic];

    fn deref(&self) -> &[Diagnostic] {
        &self.all
    }
}

impl From<Diagnostic> for Diagnostics {
    fn from(diagnostic: Diagnostic) -> Self {
        std::iter::once(diagnostic).collect()
    }
}

impl From<ReadError> for Diagnostics {
    fn from(error: ReadError) -> Self {
        Diagnostic::from(error).into()
    }
}

impl Extend<Diagnostic> for Diagnostics {
    fn extend<I: IntoIterator<Item = Diagnostic>>(&mut self, diagnostics: I) {
        diagnostics.into_iter().for_each(|diagnostic| self.push(diagnostic));
    }
}

impl FromIterator<Diagnostic> for Diagnostics {
    fn from_iter<I: IntoIterator<Item = Diagnostic>>(diagnostics: I) -> Self {
        let mut all = Self::default();
        all.extend(diagnostics);
        all
    }
}

impl IntoIterator for Diagnostics {
    type Item = Diagnostic;
    type IntoIter = std::vec::IntoIter<Diagnostic>;

    fn into_iter(self) -> Self::IntoIter {
        self.all.into_iter()
    }
}

impl fmt::Display for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rendered: Vec<String> = self.iter().map(Diagnostic::to_string).collect();
        f.write_str(&rendered.join("\n\n"))
    }
}

impl std::error::Error for Diagnostics {}
