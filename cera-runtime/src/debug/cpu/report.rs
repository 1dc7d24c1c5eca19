//! The interpreter's outcome, in the user's lines.

use cera_contract::print::{FailedAssert, Printed};
use cera_interp::{Kind, Outcome};

use super::trace::{TracedLine, by_line};
use crate::debug::print::Printer;
use crate::error::{Error, Finding, Result};
use crate::launch::Code;

/// All that one launch on the interpreter has shown.
#[derive(Debug)]
pub struct Report {
    /// Its fault, if it has one.
    pub verdict: Result<()>,
    /// What may be meant: a read of an atomic in a buffer that others still update.
    pub warning: Option<Finding>,
    /// The lines that the traced invocation ran.
    pub trace: Vec<TracedLine>,
    /// The statements that it ran after those.
    pub untraced: u64,
    /// What it printed, and its failed assert, until they are handed on.
    speech: Option<(Printed, Option<FailedAssert>)>,
}

impl Report {
    pub(super) fn new(code: &Code, outcome: Outcome) -> Self {
        let Outcome { fault, warning, failed_assert, prints, trace, dropped_steps, .. } = outcome;
        let (kept, total) = (prints.len(), prints.len() as u64 + outcome.dropped_prints);
        Report {
            verdict: fault.map_or(Ok(()), |it| Err(Error::Cpu(Box::new(located(code, it))))),
            warning: warning.map(|it| located(code, it)),
            trace: by_line(code, trace),
            untraced: dropped_steps,
            speech: Some((Printed::new(&code.contract.name, prints, total, kept), failed_assert)),
        }
    }

    /// Hands the lines to `printer`, if prints are on. A failed assert then takes the place of a
    /// fault, as it stops nothing and may be the cause.
    pub(crate) fn spoken(mut self, printer: Option<&Printer>) -> Self {
        if let Some((printer, speech)) = printer.zip(self.speech.take()) {
            self.verdict = printer.report(speech).and(self.verdict);
        }
        self
    }

    /// Logs the warning, and gives the verdict.
    pub(crate) fn conclude(self) -> Result<()> {
        self.warning.iter().for_each(|warning| tracing::warn!("{warning}"));
        self.verdict
    }
}

fn located(code: &Code, finding: cera_interp::Finding) -> Finding {
    let cera_interp::Finding { kind, span, invocation, other, variable, what, .. } = finding;
    let assumption = || {
        let all = code.contract.assumes.iter().zip(&code.map.assumptions);
        let mut about = all.filter(|(it, _)| Some(&it.buffer) == variable.as_ref());
        let (_, &place) = about.find(|(it, _)| what.contains(&it.to_string()))?;
        code.map.lines.get(place as usize)
    };
    let line = if kind == Kind::Assumption { assumption() } else { code.line(span) }.cloned();
    let other = other.map(|(invocation, span)| (invocation, code.line(span).cloned()));
    Finding { kernel: code.contract.name.clone(), kind, variable, invocation, line, other, what }
}
