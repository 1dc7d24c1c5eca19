//! From a kernel to its verdicts.

use std::sync::mpsc::Sender;

use cera_contract::{Expr, Property};
use cera_interp::{Fault, Random, Site, Trial};

use crate::budget::{Budget, Progress};
use crate::judge::{Goal, judge};
use crate::logic::{FindSolver, Solver};
use crate::replay::Replay;
use crate::report::{Error, Finding, Report};
use crate::search::Search;
use crate::subject::{Code, Subject};
use crate::suggest::suggest;
use crate::symbolic::Slice;

/// What to prove, and how hard to try.
#[derive(Clone, Debug, Default)]
pub struct Request {
    /// Values for some integer params, host fields and overrides. The proof covers only these.
    pub pinned: Vec<(String, i128)>,
    /// The properties to judge. If it is empty, all are.
    pub properties: Vec<Property>,
    /// Whether to look for a header line that mends a kernel.
    pub suggest: bool,
    /// The work allowed, as a multiple of the usual budget.
    pub budget: Option<f64>,
    /// Is told how far the proof has come.
    pub progress: Option<Sender<Progress>>,
}

/// Proves or refutes the properties of `code`.
///
/// It is an error, and no verdict, when the solver is needed and cannot be run.
pub fn prove(code: Code, request: &Request, solver: FindSolver) -> Result<Report, Error> {
    let (factor, watcher) = (request.budget.unwrap_or(1.0), request.progress.clone());
    let mut solver = Solver::new(solver, Budget::new(factor, code.label.to_owned(), watcher));
    let subject = &Subject::new(code, &request.pinned)?;
    let _span = tracing::info_span!("prove", kernel = code.contract.name).entered();
    let is_asked = |it: &Property| request.properties.is_empty() || request.properties.contains(it);
    let properties: Vec<Property> = Property::ALL.into_iter().filter(is_asked).collect();

    let report = match cera_ir::lift(code.module) {
        Ok(nest) => {
            let goal = Goal { nest: &nest, slice: &Slice::new(&nest), properties: &properties };
            let mut judged = judge(subject, goal, true, &mut solver);
            if request.suggest
                && let Some((line, mended)) = suggest(subject, goal, &judged, &mut solver)
            {
                (judged.report.suggestion, judged.report.mended) = (Some(line), mended);
            }
            judged.report
        }
        Err(error) => not_lifted(&error, &properties),
    };
    solver.health().map(|()| Report { solver: solver.version(), properties, ..report })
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
    let subject = &Subject::new(code, &[])?;
    let wanted = |site: Site| counts(site.property) && !subject.allows(site);
    let mut properties = Property::ALL.into_iter().filter(|&it| counts(it));
    let (mut random, mut tried) = (Random(7), Vec::new());
    Ok(properties.find_map(|property| {
        let replay = Replay::of(property);
        (!tried.contains(&replay)).then(|| tried.push(replay.clone()))?;
        let mut search = Search { subject, wanted: &wanted, replay: &replay, limits, fuel: 0 };
        [&search.landmarks()[..], &[1, 2, 3], &HUGE].into_iter().find_map(|large| {
            search.fuel = replay.fuel() * 2 / 3;
            search.explore(&mut random, large)
        })
    }))
}

fn not_lifted(error: &cera_ir::Error, properties: &[Property]) -> Report {
    let reason = match error {
        cera_ir::Error::TooLarge => "the kernel is too large once its calls are written out".into(),
        other => other.to_string(),
    };
    let findings = properties.iter().map(|&it| Finding::unknown(it, reason.clone(), error.span()));
    Report { findings: findings.collect(), ..Report::default() }
}
