//! Everything that the commands print, and the exit code that follows from it.

mod json;
pub mod log;
pub mod progress;
mod strays;

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

use cera_compiler::{Diagnostic, Diagnostics, Severity};

use self::strays::Strays;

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
    strays: Option<Strays>,
    deny_warnings: bool,
    errors: usize,
    warnings: usize,
}

impl Reporter {
    pub fn new(format: MessageFormat) -> Self {
        let unwanted = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
        let is_dumb = std::env::var_os("TERM").is_some_and(|term| term == "dumb");
        let colour = io::stderr().is_terminal() && !unwanted && !is_dumb;
        progress::start(format == MessageFormat::Human);
        let strays = (format == MessageFormat::Json).then(Strays::catch).and_then(Result::ok);
        Reporter { format, colour, strays, deny_warnings: false, errors: 0, warnings: 0 }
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
            MessageFormat::Human => self.write(&format!("{}\n", diagnostic.render(self.colour))),
            MessageFormat::Json => self.write(&json::finding(diagnostic).to_string()),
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
            self.write(line);
        }
    }

    /// Tells a person or a tool something that is no finding.
    pub fn note(&self, line: &str) {
        match self.format {
            MessageFormat::Human => self.write(line),
            MessageFormat::Json => self.write(&json::note(line).to_string()),
        }
    }

    /// Starts the tally again.
    pub fn forget(&mut self) {
        (self.errors, self.warnings) = (0, 0);
    }

    /// The findings so far, in words: `1 error, 2 warnings`.
    pub fn tally(&self) -> String {
        format!("{}, {}", count(self.errors, "error"), count(self.warnings, "warning"))
    }

    pub fn exit_code(&self) -> ExitCode {
        let failed = self.errors > 0 || (self.deny_warnings && self.warnings > 0);
        ExitCode::from(u8::from(failed))
    }

    fn write(&self, line: &str) {
        let line = format!("{line}\n");
        // With stderr gone there is nowhere left to complain.
        let _ = match &self.strays {
            Some(strays) => strays.real_stderr().write_all(line.as_bytes()),
            None => progress::suspend(|| io::stderr().write_all(line.as_bytes())),
        };
    }
}

impl Drop for Reporter {
    fn drop(&mut self) {
        let text = self.strays.take().map(Strays::release).unwrap_or_default();
        text.lines().filter(|line| !line.trim().is_empty()).for_each(|line| self.note(line));
    }
}

/// `1 kernel`, `2 kernels`.
pub fn count(n: usize, noun: &str) -> String {
    format!("{n} {noun}{}", if n == 1 { "" } else { "s" })
}

/// Writes a command's result to stdout, with a final line end.
pub fn output(text: &str) -> io::Result<()> {
    verbatim(&format!("{}\n", text.trim_end()))
}

/// Writes `text` to stdout as it is. A reader may stop early, as `head` does.
pub fn verbatim(text: &str) -> io::Result<()> {
    match io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        other => other,
    }
}
