//! The proof record of one kernel.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::Options;
use crate::prove::record::{FORMAT, Record};
use crate::prove::{self, Need, Verdict};
use crate::{CheckedKernel, Diagnostic, Diagnostics, store};

/// How one kernel stands with the prover.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Standing {
    name: String,
    variant: Option<String>,
    /// The worst verdict, if there is one on every property.
    pub verdict: Option<Verdict>,
    reasons: Vec<String>,
    pub needs: Vec<Need>,
}

impl Standing {
    /// The error of `--deny-unknown`, for a kernel of `source` that is not proved or allowed.
    pub fn denial(&self, source: &Path) -> Option<Diagnostic> {
        let variant = self.variant.as_ref().map(|name| format!(", variant `{name}`,"));
        let kernel =
            format!("{} in {}{}", self.name, source.display(), variant.unwrap_or_default());
        match self.verdict {
            Some(Verdict::Proved | Verdict::Allowed) => None,
            Some(verdict) => Some(
                Diagnostic::error(format!("{kernel} is {verdict}: {}", self.reasons.join("; ")))
                    .help("`cargo cera prove` on that file shows the lines"),
            ),
            None => Some(
                Diagnostic::error(format!("{kernel} has no verdict on some property"))
                    .help("build it with the prover, and without `--no-prove`"),
            ),
        }
    }
}

/// What the record at `path` must hold, if there is to be one. A newer format is an error.
pub(super) fn record(
    path: &Path,
    kernel: &CheckedKernel,
    variant: Option<&str>,
    options: &Options,
    findings: &mut Diagnostics,
) -> Result<(Option<Vec<u8>>, Standing), Diagnostic> {
    store::read_json(path, FORMAT)?;
    let stored = Record::read(path, kernel);
    let new =
        (!options.no_prove).then(|| prove(kernel, stored.as_ref(), options, findings)).flatten();
    let best = new.as_ref().or(stored.as_ref());
    let standing = Standing {
        name: kernel.contract().name.clone(),
        variant: variant.map(str::to_owned),
        verdict: best.and_then(|record| record.proof.verdict()),
        reasons: best.map(|record| record.reasons.clone()).unwrap_or_default(),
        needs: prove::needs(kernel, best.map_or(&[], |record| &record.spare_allowances)),
    };
    let kept =
        stored.as_ref().filter(|old| options.check && new.iter().all(|new| agrees(old, new)));
    Ok((kept.or(best).map(Record::to_bytes), standing))
}

/// Whether `old` is no drift from `new`. Another version that reaches the same verdicts is none, as
/// both records are true. Nor is what an earlier format left open.
fn agrees(old: &Record, new: &Record) -> bool {
    let is_open = |verdict| old.format < FORMAT && matches!(verdict, None | Some(Verdict::Unknown));
    let mut pairs = old.proof.verdicts().into_iter().zip(new.proof.verdicts());
    pairs.all(|(old, new)| old == new || is_open(old))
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
    use crate::prove::z3;

    let tool = |solver: Option<&str>| {
        let tools = [Some(concat!("cera ", env!("CARGO_PKG_VERSION"))), solver];
        tools.into_iter().flatten().collect::<Vec<_>>().join(", ")
    };
    let will_do = |stored: &Record| {
        let by_current_tools = || match z3::current_version() {
            Some(solver) => stored.tool == tool(Some(solver)),
            // A solver that does not run can do no better.
            None => stored.tool.starts_with(&tool(Some(""))),
        };
        let has = |verdict| stored.proof.verdicts().contains(&Some(verdict));
        // A kernel with a warning is proved again, so that every build repeats it.
        !(has(Verdict::Refuted) || stored.has_warnings)
            && (options.budget.is_none() || !has(Verdict::Unknown))
            // An upgrade alone does not make a committed folder stale.
            && (stored.format == FORMAT || (options.check && !options.deny_unknown))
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
            let refutations = report.findings.iter().filter(|it| it.verdict() == Verdict::Refuted);
            findings.extend(refutations.map(|it| prove::diagnostic(kernel, &report, it)));
            findings.extend(prove::warnings(kernel, &report));
            Record::new(kernel, &report, tool(report.solver.as_deref()))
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
