//! The proof record of one kernel.

use std::path::Path;

use super::Options;
use crate::prove::record::{FORMAT, Record};
use crate::{CheckedKernel, Diagnostic, Diagnostics, store};

/// What the record at `path` must hold, if there is to be one. A newer format is an error.
pub(super) fn record(
    path: &Path,
    kernel: &CheckedKernel,
    options: &Options,
    findings: &mut Diagnostics,
) -> Result<Option<Vec<u8>>, Diagnostic> {
    store::read_json(path, FORMAT)?;
    let stored = Record::read(path, kernel);
    let proved = (!options.no_prove).then(|| prove(kernel, stored.as_ref(), options, findings));
    Ok(proved.flatten().or(stored).map(|record| record.to_bytes()))
}

/// A new record, unless the stored one will do or the solver cannot be run.
#[cfg(feature = "prove")]
fn prove(
    kernel: &CheckedKernel,
    stored: Option<&Record>,
    options: &Options,
    findings: &mut Diagnostics,
) -> Option<Record> {
    use crate::Severity;
    use crate::prove::{self, Proof, Verdict, z3};

    let tool = |solver: Option<&str>| {
        let tools = [Some(concat!("cera ", env!("CARGO_PKG_VERSION"))), solver];
        tools.into_iter().flatten().collect::<Vec<_>>().join(", ")
    };
    let verdicts = |proof: &Proof| [proof.bounds, proof.division, proof.termination];
    let will_do = |stored: &Record| {
        let by_current_tools = || match z3::current_version() {
            Some(solver) => stored.tool == tool(Some(solver)),
            // A solver that does not run can do no better.
            None => stored.tool.starts_with(&tool(Some(""))),
        };
        // A refuted kernel is proved again, so that every build repeats the warning.
        !verdicts(&stored.proof).contains(&Verdict::Refuted)
            && (options.budget.is_none() || !verdicts(&stored.proof).contains(&Verdict::Unknown))
            && stored.caveats.is_empty()
            && (stored.spares_named_values || !cera_prove::names_large_values(kernel.contract()))
            && (stored.tool == tool(None) || by_current_tools())
    };
    if !options.force && stored.is_some_and(will_do) {
        return None;
    }
    let (budget, progress) = (options.budget, options.progress.clone());
    match prove::prove(
        kernel,
        &prove::Request { suggest: true, budget, progress, ..Default::default() },
    ) {
        Ok(report) => {
            let refutations = report.findings.iter().filter(|it| it.counterexample.is_some());
            findings.extend(refutations.map(|it| prove::diagnostic(kernel, &report, it)));
            let record = Record::new(kernel, &report, tool(report.solver.as_deref()))?;
            // Another version that reaches the same verdicts is no drift: both records are true.
            let same = stored.is_some_and(|it| verdicts(&it.proof) == verdicts(&record.proof));
            (!(options.check && same)).then_some(record)
        }
        // A proof changes speed, never what builds.
        Err(error) => {
            let error = error.help("kernels still run without proofs; `--no-prove` skips them");
            findings.push(Diagnostic { severity: Severity::Warning, ..error });
            None
        }
    }
}

#[cfg(not(feature = "prove"))]
fn prove(
    _: &CheckedKernel,
    _: Option<&Record>,
    _: &Options,
    _: &mut Diagnostics,
) -> Option<Record> {
    None
}
