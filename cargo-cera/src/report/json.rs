//! The lines of `--message-format json`.

use cera_compiler::{Diagnostic, Severity};
use serde_json::{Value, json};

/// Text that is no finding. It has a finding's keys, so that one reader serves both.
pub fn note(text: &str) -> Value {
    let mut note = finding(&Diagnostic::warning(text));
    note["level"] = "note".into();
    note["rendered"] = text.into();
    note
}

pub fn finding(diagnostic: &Diagnostic) -> Value {
    let spans = diagnostic.labels.iter().map(|label| {
        let (span, end) = (&label.span, label.span.range().end);
        let end = span.file().span(end..end);
        json!({
            "file": span.file().path().to_string_lossy(),
            "line": span.line(),
            "column": span.column(),
            "end_line": end.line(),
            "end_column": end.column(),
            "label": label.message,
        })
    });
    let main = diagnostic.labels.first().map(|label| &label.span);
    json!({
        "level": if diagnostic.severity == Severity::Error { "error" } else { "warning" },
        "name": diagnostic.name.map(|name| name.to_string()),
        "message": diagnostic.message,
        "file": main.map(|span| span.file().path().to_string_lossy()),
        "line": main.map(|span| span.line()),
        "column": main.map(|span| span.column()),
        "spans": spans.collect::<Vec<_>>(),
        "help": diagnostic.help,
        "rendered": diagnostic.to_string(),
    })
}
