//! Findings as the protocol's diagnostics and quick fixes.

use std::sync::Arc;

use cera_compiler::internal::source::SourceFile;
use cera_compiler::{Diagnostic, Fix, Severity, Span, Warning};
use serde_json::{Value, json};

use super::analysis::Analysis;
use super::documents::{Documents, Position};

/// A finding at one place.
pub struct Shown<'a> {
    pub uri: String,
    pub diagnostic: Value,
    place: Span,
    fixes: &'a [Fix],
}

/// Each finding at its main place. If that is in another file, the shader shows it too.
pub fn shown<'a>(analysis: &'a Analysis, documents: &Documents) -> Vec<Shown<'a>> {
    let Some(shader) = &analysis.file else { return Vec::new() };
    let mut all = Vec::new();
    for finding in analysis.all_findings() {
        let mut spans = finding.labels.iter().map(|label| &label.span);
        let main = spans.clone().next();
        let own = spans.find(|span| span.file().path() == shader.path()).cloned();
        let own = own.unwrap_or_else(|| mention(shader, main));
        let elsewhere = main.filter(|main| main.file().path() != shader.path()).cloned();
        all.extend(std::iter::once(own).chain(elsewhere).map(|place| Shown {
            uri: documents.uri(place.file().path()),
            diagnostic: diagnostic(finding, &place, documents),
            place,
            fixes: &finding.fixes,
        }));
    }
    all
}

/// The line of `shader` that most likely leads to the file of `place`, or else the first.
fn mention(shader: &Arc<SourceFile>, place: Option<&Span>) -> Span {
    let stem = place.and_then(|place| place.file().path().file_stem()?.to_str());
    let first = |stem: &str| {
        shader.text().lines().position(|line| {
            let line = line.trim_start_matches(['#', '_', ' ', '\t']);
            (line.starts_with("include") || line.starts_with("import")) && line.contains(stem)
        })
    };
    let line = stem.and_then(|stem| first(stem).or_else(|| first(""))).unwrap_or(0);
    shader.line_span(line + 1).unwrap_or_else(|| shader.span(0..0))
}

fn diagnostic(finding: &Diagnostic, place: &Span, documents: &Documents) -> Value {
    let mut lines = vec![finding.message.clone()];
    match finding.labels.first() {
        Some(main) if main.span != *place => {
            let name = main.span.file().path().file_name().unwrap_or_default().display();
            lines[0] = format!("in {name}:{}: {}", main.span.line(), finding.message);
        }
        Some(main) if !finding.message.contains(&main.message) => lines.push(main.message.clone()),
        _ => {}
    }
    lines.extend(finding.help.iter().map(|help| format!("help: {help}")));
    let related = finding.labels.iter().filter(|label| label.span != *place).map(|label| {
        let uri = documents.uri(label.span.file().path());
        let message = if label.message.is_empty() { "see here" } else { &label.message };
        json!({ "location": { "uri": uri, "range": documents.range(&label.span) }, "message": message })
    });
    let mut diagnostic = json!({
        "range": documents.range(place),
        "severity": match (finding.severity, finding.name) {
            (Severity::Error, _) => 1,
            // The shader may not be meant for cera at all, so this is only a hint.
            (_, Some(Warning::NoHeader)) => 4,
            _ => 2,
        },
        "source": "cera",
        "message": lines.join("\n"),
        "relatedInformation": related.collect::<Vec<_>>(),
    });
    if let Some(name) = finding.name {
        diagnostic["code"] = name.to_string().into();
    }
    diagnostic
}

impl Shown<'_> {
    /// Its quick fixes, if it is on one of the lines from `from` to `to`.
    pub fn actions(&self, [from, to]: [Position; 2], documents: &Documents) -> Vec<Value> {
        let [start, end] = documents.ends(&self.place);
        let action = |Fix { title, span, text }: &Fix| {
            let path = span.file().path();
            let text = documents.with_line_ends(path, text);
            let edit = json!({ "range": documents.range(span), "newText": text });
            json!({
                "title": title,
                "kind": "quickfix",
                "diagnostics": [self.diagnostic],
                "edit": { "changes": { documents.uri(path): [edit] } },
            })
        };
        self.fixes.iter().filter(|_| start.0 <= to.0 && from.0 <= end.0).map(action).collect()
    }
}
