//! From a kernel to its verdicts.

use std::sync::mpsc::Sender;

use super::budget::{Budget, SPENT};
use super::limits::Ceiling;
use super::logic::Solver;
use super::subject::{Site, Subject};
use super::symbolic::{Analysis, Doubt, Task};
use super::{Finding, Progress, Property, Report, Verdict, refute};
use crate::stack::guarded;
use crate::{Diagnostic, Kernel};

/// What sizes are assumed to stay below. The second leaves room to add two in an `i32`.
const CEILINGS: [i128; 2] = [1 << 31, 1 << 30];

/// What to prove. Start from [`Options::default`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// Values for some integer params, host fields and overrides. The proof covers only these.
    pub pinned: Vec<(String, i128)>,
    /// Whether to look for a `Requires:` condition that mends a refuted kernel.
    pub suggest: bool,
    /// The work allowed, as a multiple of the usual budget.
    pub budget: Option<f64>,
    /// Is told how far the proof has come.
    pub progress: Option<Sender<Progress>>,
}

/// Proves or refutes the bounds, divisions and termination of `kernel`.
///
/// It is an error, and no verdict, when the solver is needed and cannot be run.
pub fn prove(kernel: &Kernel, options: &Options) -> Result<Report, Diagnostic> {
    guarded(&kernel.unit().file, || {
        let label =
            format!("{} in {}", kernel.contract().name, kernel.unit().file.path().display());
        let budget = Budget::new(options.budget.unwrap_or(1.0), label, options.progress.clone());
        let mut solver = Solver::new(budget);
        let report = judge(&Subject::new(kernel, &options.pinned)?, options, &mut solver);
        solver.health().map(|()| Report { solver: solver.version(), ..report })
    })
}

fn judge(subject: &Subject, options: &Options, solver: &mut Solver) -> Report {
    let contract = &subject.contract;
    let task = Task { subject, ceiling: &Ceiling::NONE, extra: &[], hasty: false };
    let symbols = task.relevant_symbols(solver);
    let [wide, narrow] = CEILINGS.map(|below| Ceiling::new(contract, below, &symbols));
    let first = wide.clone().sparing_cases(subject, solver);
    let task = Task { ceiling: &first, ..task };

    let mut analysis = task.run(solver);
    let proved = |limits| Report { findings: Vec::new(), limits, suggestion: None, solver: None };
    let mut report = proved(analysis.launch.limits.clone());
    let mut witness = None;
    for property in Property::ALL {
        match refute::refute(subject, &mut analysis, property) {
            Some((trial, fault)) => {
                let counterexample = refute::describe(subject, &trial, &fault);
                let (reason, span) = (counterexample.message.clone(), subject.locate(fault.site));
                report.findings.push(Finding {
                    property,
                    reason,
                    span,
                    counterexample: Some(counterexample),
                });
                witness.get_or_insert(trial);
            }
            None => report.findings.extend(doubts(subject, &mut analysis, property)),
        }
    }
    report.findings.sort_by_key(|finding| finding.counterexample.is_none());
    let hopeful = analysis.stop.is_none() && analysis.open.iter().all(|open| open.doubt.is_none());
    drop(analysis);

    if hopeful && report.verdict() == Verdict::Unknown {
        for ceiling in [wide, narrow] {
            let ceiling = ceiling.without_wrapping(contract).sparing_cases(subject, solver);
            if ceiling == first {
                continue;
            }
            let mut analysis = Task { ceiling: &ceiling, hasty: true, ..task }.run(solver);
            if Property::ALL.iter().all(|&it| doubts(subject, &mut analysis, it).is_empty()) {
                return proved(analysis.launch.limits);
            }
        }
    }
    if let Some(trial) = witness.filter(|_| options.suggest && hopeful) {
        report.suggestion = refute::suggest(task, &trial, solver);
    }
    report
}

/// Everything that keeps `property` from being proved.
fn doubts(subject: &Subject, analysis: &mut Analysis, property: Property) -> Vec<Finding> {
    let finding = |reason: String, span| Finding {
        property,
        reason,
        span: subject.locate(Site { property, span }),
        counterexample: None,
    };
    if let Some((reason, span)) = analysis.stop {
        return vec![finding(reason.to_owned(), span)];
    }
    if refute::is_vacuous(subject, analysis) {
        let reason = "no launch that runs anything meets the header and the limits";
        return vec![finding(reason.to_owned(), naga::Span::UNDEFINED)];
    }
    let is_spent = !analysis.logic.budget().allows_queries();
    let mut findings: Vec<Finding> = Vec::new();
    for open in analysis.open.iter().filter(|open| open.site.property == property) {
        let reason = match (&open.doubt, property) {
            (Some(Doubt::NoLength(name)), _) => format!("the header states no length for {name}"),
            (Some(Doubt::Texture), _) => "texture coordinates are not modelled".to_owned(),
            (Some(Doubt::Data), Property::Bounds) => "the index depends on data".to_owned(),
            (Some(Doubt::Data), Property::Division) => "the divisor depends on data".to_owned(),
            (Some(Doubt::Data), Property::Termination) => {
                "the loop's exit depends on data".to_owned()
            }
            (None, _) if is_spent => SPENT.to_owned(),
            (None, _) => "found neither a proof nor a counterexample that replays".to_owned(),
        };
        // One place for each reason is enough to act on.
        if findings.iter().all(|known| known.reason != reason) {
            findings.push(finding(reason, open.site.span));
        }
    }
    findings
}
