//! Hands a kernel to the prover, and shows its findings in the user's source.

use cera_prove::{Code, Error, Finding, Report, Request, SolverProgram};

use super::z3;
use crate::source::Span;
use crate::stack::guarded;
use crate::{CheckedKernel, Diagnostic, ir};

/// Proves or refutes the bounds, divisions and termination of `kernel`.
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

/// The place in the source of `kernel` that `finding` is about.
pub fn locate(kernel: &CheckedKernel, finding: &Finding) -> Option<Span> {
    kernel.unit().line_map.locate(finding.span)
}

/// One finding of `report` as a warning.
pub fn diagnostic(kernel: &CheckedKernel, report: &Report, finding: &Finding) -> Diagnostic {
    let Finding { property, reason, counterexample, .. } = finding;
    let message = format!("{}: {property} {}: {reason}", kernel.contract().name, finding.verdict());
    let diagnostic = Diagnostic::warning(message).label(locate(kernel, finding), "");
    match report.suggestion.as_ref().filter(|_| counterexample.is_some()) {
        Some(line) => diagnostic.help(format!("it is proved once the header has `{line}`")),
        None => diagnostic,
    }
}
