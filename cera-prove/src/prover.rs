//! From a kernel to its verdicts.

use std::sync::mpsc::Sender;

use cera_contract::{Contract, Expr, Verdict};
use cera_interp::{Fault, Property, Random, Site, Trial};
use cera_ir::Nest;
use naga::valid::ModuleInfo;
use naga::{Module, Span};

use crate::budget::{Budget, Progress, SPENT};
use crate::limits::Ceiling;
use crate::logic::{FindSolver, Solver};
use crate::refute;
use crate::report::{Error, Finding, Report, Suggestion};
use crate::search::Search;
use crate::subject::Subject;
use crate::symbolic::{Analysis, Doubt, Slice, Task};

/// What sizes are assumed to stay below. The second leaves room to add two in an `i32`.
const CEILINGS: [i128; 2] = [1 << 31, 1 << 30];

/// What to prove, and how hard to try.
#[derive(Clone, Debug, Default)]
pub struct Request {
    /// Values for some integer params, host fields and overrides. The proof covers only these.
    pub pinned: Vec<(String, i128)>,
    /// The properties to judge. If it is empty, all are.
    pub properties: Vec<Property>,
    /// Whether to look for a header line that mends a refuted kernel.
    pub suggest: bool,
    /// The work allowed, as a multiple of the usual budget.
    pub budget: Option<f64>,
    /// Is told how far the proof has come.
    pub progress: Option<Sender<Progress>>,
}

/// A kernel, as the prover takes it.
#[derive(Clone, Copy)]
pub struct Code<'a> {
    /// The IR that runs. It has one entry point.
    pub module: &'a Module,
    /// The types of its expressions.
    pub info: &'a ModuleInfo,
    /// What every launch meets.
    pub contract: &'a Contract,
    /// Whether a `cera: allow` comment excuses this property at this span of the module.
    pub allows: &'a (dyn Fn(Property, Span) -> bool + Sync),
    /// What to call it in a [`Progress`].
    pub label: &'a str,
}

/// Proves or refutes the bounds, divisions and termination of `code`.
///
/// It is an error, and no verdict, when the solver is needed and cannot be run.
pub fn prove(code: Code, request: &Request, solver: FindSolver) -> Result<Report, Error> {
    let (factor, watcher) = (request.budget.unwrap_or(1.0), request.progress.clone());
    let mut solver = Solver::new(solver, Budget::new(factor, code.label.to_owned(), watcher));
    let subject = Subject::new(code.module, code.info, code.contract, &request.pinned)?;
    let _span = tracing::info_span!("prove", kernel = code.contract.name).entered();
    let report = match cera_ir::lift(code.module) {
        Ok(nest) => judge(&subject, &nest, request, &mut solver),
        Err(error) => not_lifted(&error),
    };
    solver.health().map(|()| {
        let asked =
            |it: &Property| request.properties.is_empty() || request.properties.contains(it);
        let properties = Property::ALL.into_iter().filter(asked).collect();
        Report { solver: solver.version(), properties, ..report }
    })
}

/// Runs many launches that meet `limits`, small ones and huge ones, until one breaks a property
/// that `counts`. No reasoning of the prover's has a part in it, so it can test a proof.
pub fn find_fault(
    code: Code,
    limits: &[Expr],
    counts: &dyn Fn(Property) -> bool,
) -> Result<Option<(Trial, Fault)>, Error> {
    const HUGE: [i128; 8] =
        [65_535, 65_536, 65_537, 1 << 24, (1 << 30) - 1, 1 << 30, (1 << 31) - 1, (1 << 32) - 1];
    let subject = Subject::new(code.module, code.info, code.contract, &[])?;
    let wanted = |site: Site| counts(site.property);
    let mut search = Search { subject: &subject, wanted: &wanted, limits, fuel: 0 };
    let mut random = Random(7);
    Ok([&search.landmarks()[..], &[1, 2, 3], &HUGE].into_iter().find_map(|large| {
        search.fuel = 200_000;
        search.explore(&mut random, large)
    }))
}

fn not_lifted(error: &cera_ir::Error) -> Report {
    let reason = match error {
        cera_ir::Error::TooLarge => "the kernel is too large once its calls are written out".into(),
        other => other.to_string(),
    };
    let findings = Property::ALL.map(|it| Finding::unknown(it, reason.clone(), error.span()));
    Report { findings: findings.into(), ..Report::default() }
}

/// The stages of a proof:
///
/// 1. Find the symbols that bear on a verdict, and choose limits for them.
/// 2. Run the code on symbols, proving what can be.
/// 3. Look for a launch that breaks what is left open.
/// 4. If there is none, try again under tighter limits. If there is one, look for a cure.
fn judge(subject: &Subject, nest: &Nest, request: &Request, solver: &mut Solver) -> Report {
    let (contract, slice) = (subject.contract, &Slice::new(nest));
    let task = Task { subject, nest, slice, ceiling: &Ceiling::NONE, extra: &[], fail_fast: false };
    let symbols = task.relevant_symbols(solver);
    let [wide, narrow] = CEILINGS.map(|below| Ceiling::new(contract, below, &symbols));
    let first = wide.clone().sparing_cases(subject, solver);
    let task = Task { ceiling: &first, ..task };

    let mut analysis = task.run(solver);
    let proved = |limits| Report { limits, ..Report::default() };
    let mut report = proved(analysis.launch.limits.clone());
    let mut witness = None;
    for property in Property::ALL {
        match refute::refute(subject, &mut analysis, property) {
            Some((trial, fault)) => {
                let counterexample = refute::describe(subject, &trial, &fault);
                let (reason, span) = (counterexample.message.clone(), fault.site.span);
                report.findings.push(Finding {
                    counterexample: Some(counterexample),
                    ..Finding::unknown(property, reason, span)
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
            let mut analysis = Task { ceiling: &ceiling, fail_fast: true, ..task }.run(solver);
            if Property::ALL.iter().all(|&it| doubts(subject, &mut analysis, it).is_empty()) {
                return proved(analysis.launch.limits);
            }
        }
    }
    if let Some(trial) = witness.filter(|_| request.suggest && hopeful) {
        report.suggestion = refute::suggest(task, &trial, solver).map(Suggestion::Requires);
    }
    report
}

/// Everything that keeps `property` from being proved.
fn doubts(subject: &Subject, analysis: &mut Analysis, property: Property) -> Vec<Finding> {
    let finding = |reason: String, span| Finding::unknown(property, reason, span);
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
            (Some(Doubt::Data), _) => "it depends on data".to_owned(),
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
