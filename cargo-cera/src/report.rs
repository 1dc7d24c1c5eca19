//! Everything that the commands print, and the exit code that follows from it.

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

use cera_compiler::{Diagnostic, Diagnostics, Severity};
use serde_json::{Value, json};

/// The forms that findings are written in.
#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum MessageFormat {
    /// With source snippets.
    Human,
    /// One JSON object a line.
    Json,
}

/// Writes findings to stderr and counts them.
pub struct Reporter {
    format: MessageFormat,
    colour: bool,
    deny_warnings: bool,
    errors: usize,
    warnings: usize,
}

impl Reporter {
    pub fn new(format: MessageFormat) -> Self {
        let unwanted = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
        let colour = io::stderr().is_terminal() && !unwanted;
        Reporter { format, colour, deny_warnings: false, errors: 0, warnings: 0 }
    }

    /// Makes warnings fail the command.
    pub fn deny_warnings(&mut self, deny: bool) {
        self.deny_warnings = deny;
    }

    pub fn finding(&mut self, diagnostic: &Diagnostic) {
        match diagnostic.severity {
            Severity::Error => self.errors += 1,
            Severity::Warning => self.warnings += 1,
        }
        match self.format {
            MessageFormat::Human => to_stderr(&format!("{}\n", diagnostic.render(self.colour))),
            MessageFormat::Json => to_stderr(&to_json(diagnostic).to_string()),
        }
    }

    pub fn findings(&mut self, diagnostics: &[Diagnostic]) {
        diagnostics.iter().for_each(|diagnostic| self.finding(diagnostic));
    }

    /// Reports the error that ended a command.
    pub fn failure(&mut self, error: anyhow::Error) {
        if let Some(diagnostics) = error.downcast_ref::<Diagnostics>() {
            self.findings(diagnostics);
        } else if let Some(diagnostic) = error.downcast_ref::<Diagnostic>() {
            self.finding(diagnostic);
        } else {
            self.finding(&Diagnostic::error(format!("{error:#}")));
        }
    }

    /// Tells a person how the work goes. Tools that read JSON get findings only.
    pub fn status(&self, line: &str) {
        if self.format == MessageFormat::Human {
            to_stderr(line);
        }
    }

    /// The findings so far, in words: `1 error, 2 warnings`.
    pub fn tally(&self) -> String {
        format!("{}, {}", count(self.errors, "error"), count(self.warnings, "warning"))
    }

    pub fn exit_code(&self) -> ExitCode {
        let failed = self.errors > 0 || (self.deny_warnings && self.warnings > 0);
        ExitCode::from(u8::from(failed))
    }
}

/// `1 kernel`, `2 kernels`.
pub fn count(n: usize, noun: &str) -> String {
    format!("{n} {noun}{}", if n == 1 { "" } else { "s" })
}

/// Writes a command's result to stdout, with a final line end. A reader may stop early, as `head` does.
pub fn output(text: &str) -> io::Result<()> {
    match writeln!(io::stdout(), "{}", text.trim_end()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        other => other,
    }
}

fn to_stderr(line: &str) {
    // With stderr gone there is nowhere left to complain.
    let _ = writeln!(io::stderr(), "{line}");
}

fn to_json(diagnostic: &Diagnostic) -> Value {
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
        "message": diagnostic.message,
        "file": main.map(|span| span.file().path().to_string_lossy()),
        "line": main.map(|span| span.line()),
        "column": main.map(|span| span.column()),
        "spans": spans.collect::<Vec<_>>(),
        "help": diagnostic.help,
        "rendered": diagnostic.to_string(),
    })
}
