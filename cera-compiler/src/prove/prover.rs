//! Hands a kernel to the prover, and shows its findings in the user's source.

use cera_prove::{Code, Error, Finding, Property, Report, Request, SolverProgram};

use super::z3;
use crate::header::Header;
use crate::source::Span;
use crate::stack::guarded;
use crate::{CheckedKernel, Diagnostic, Fix, allowance, ir};

/// Proves or refutes the properties of `kernel` that `request` names.
///
/// It is an error, and no verdict, when the solver is needed and cannot be run.
pub fn prove(kernel: &CheckedKernel, request: &Request) -> Result<Report, Diagnostic> {
    with_code(kernel, |code| cera_prove::prove(code, request, solver))
}

/// Runs `work` on the IR of `kernel` as it is launched.
pub(super) fn with_code<T: Send>(
    kernel: &CheckedKernel,
    work: impl Fn(Code) -> Result<T, Error> + Sync,
) -> Result<T, Diagnostic> {
    let (file, contract) = (&kernel.unit().file, kernel.contract());
    let label = &format!("{} in {}", contract.name, file.path().display());
    guarded(file, || {
        let module = &kernel.lowered.module;
        work(Code {
            module,
            info: &ir::infer_types(module)?,
            contract,
            allows: &|property, span| kernel.allows(property, span),
            label,
        })
        .map_err(|Error { message, help }| Diagnostic { help, ..Diagnostic::error(message) })
    })
}

fn solver() -> Result<SolverProgram, Error> {
    let find = || {
        let path = z3::find()?;
        Ok(SolverProgram { version: z3::version(&path)?, path })
    };
    find().map_err(|Diagnostic { message, help, .. }| Error { message, help })
}

/// The places in the source of `kernel` that `finding` is about: its own, and any second one.
pub fn locate(kernel: &CheckedKernel, finding: &Finding) -> [Option<Span>; 2] {
    [kernel.locate(finding.span), finding.other_span.and_then(|span| kernel.locate(span))]
}

/// One finding of `report` as a warning.
pub fn diagnostic(kernel: &CheckedKernel, report: &Report, finding: &Finding) -> Diagnostic {
    let Finding { property, reason, .. } = finding;
    let message = format!("{}: {property} {}: {reason}", kernel.contract().name, finding.verdict());
    let diagnostic = placed(Diagnostic::warning(message), kernel, finding);
    match report.suggestion.as_ref().filter(|_| report.mended.contains(property)) {
        Some(line) => {
            let header = Header::read(kernel.unit(), kernel.entry());
            diagnostic
                .help(format!("it is proved once the header has `{line}`"))
                .fix(header.with_line(&kernel.unit().file, &line.to_string()))
        }
        None => diagnostic,
    }
}

/// What `report` warns of beside its verdicts, unless a comment allows it.
pub fn warnings(kernel: &CheckedKernel, report: &Report) -> Vec<Diagnostic> {
    let warning = |finding: &Finding| {
        let message = format!("{}: {}", kernel.contract().name, finding.reason);
        let line = format!("cera: allow({}) REASON", finding.property);
        placed(Diagnostic::warning(message), kernel, finding)
            .help(format!("if that is meant, add `// {line}`"))
            .fix(kernel.locate(finding.span).map(|place| Fix::add_comment(&place, &line)))
    };
    report.warnings.iter().filter(|it| !it.is_allowed).map(warning).collect()
}

fn placed(diagnostic: Diagnostic, kernel: &CheckedKernel, finding: &Finding) -> Diagnostic {
    let [place, other] = locate(kernel, finding);
    let other = other.filter(|other| Some(other) != place.as_ref());
    let label = if finding.property == Property::Races { "the other access" } else { "" };
    diagnostic.label(place, "").label(other, label)
}

/// The positions of the allowances of `kernel` that name a judged property, and excuse nothing.
pub fn spare_allowances(kernel: &CheckedKernel, report: &Report) -> Vec<usize> {
    let findings = report.findings.iter().filter(|it| it.is_allowed).chain(&report.warnings);
    let all = kernel.allowances();
    let used = findings.flat_map(|it| allowance::excuses(all, it.property, &locate(kernel, it)));
    let used: Vec<usize> = used.collect();
    let is_spare =
        |at: &usize| report.properties.contains(&all[*at].property) && !used.contains(at);
    (0..all.len()).filter(is_spare).collect()
}
