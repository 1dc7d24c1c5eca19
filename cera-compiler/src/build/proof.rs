//! The proof record of one kernel.

use std::path::Path;

use super::Options;
use crate::prove::record::{FORMAT, Record};
use crate::{Diagnostic, Diagnostics, Kernel, store};

/// What the record at `path` must hold, if there is to be one. A newer format is an error.
pub(super) fn record(
    path: &Path,
    kernel: &Kernel,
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
    kernel: &Kernel,
    stored: Option<&Record>,
    options: &Options,
    findings: &mut Diagnostics,
) -> Option<Record> {
    use crate::Severity;
    use crate::prove::{self, Verdict, z3};

    let tool = format!("cera {}, z3 {}", env!("CARGO_PKG_VERSION"), z3::VERSION);
    // A refuted kernel is proved again, so that every build repeats the warning.
    let will_do = |Record { tool: by, proof, .. }: &Record| {
        *by == tool
            && ![proof.bounds, proof.division, proof.termination].contains(&Verdict::Refuted)
    };
    if !options.force && stored.is_some_and(will_do) {
        return None;
    }
    match prove::prove(kernel, &prove::Options { suggest: true, ..prove::Options::default() }) {
        Ok(report) => {
            let refutations = report.findings.iter().filter(|it| it.counterexample.is_some());
            findings.extend(refutations.map(|it| report.diagnostic(&kernel.contract().name, it)));
            let record = Record::new(kernel, &report, tool)?;
            // Another version that reaches the same verdicts is no drift.
            let same = stored.is_some_and(|stored| stored.proof == record.proof);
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
fn prove(_: &Kernel, _: Option<&Record>, _: &Options, _: &mut Diagnostics) -> Option<Record> {
    None
}
