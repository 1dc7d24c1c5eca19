//! The stages of a proof.

use cera_contract::{Property, Verdict};
use cera_interp::Trial;
use cera_ir::Nest;

use crate::budget::SPENT;
use crate::limits::Ceiling;
use crate::logic::Solver;
use crate::report::{Finding, Report};
use crate::subject::Subject;
use crate::symbolic::{Analysis, Doubt, Obligation, Slice, Task};
use crate::{joint, refute};

/// What sizes are assumed to stay below. The second leaves room to add two in an `i32`.
const CEILINGS: [i128; 2] = [1 << 31, 1 << 30];

/// The code, and what is asked of it.
#[derive(Clone, Copy)]
pub struct Goal<'a> {
    pub nest: &'a Nest,
    pub slice: &'a Slice,
    pub properties: &'a [Property],
}

/// The verdicts, and what a suggestion starts from.
#[derive(Default)]
pub struct Judged {
    pub report: Report,
    /// The launch of the first refutation.
    pub witness: Option<(Property, Trial)>,
    /// What stands in the way of properties that tighter limits would not help.
    pub doubts: Vec<(Property, Option<Doubt>)>,
}

/// 1. Find the symbols that bear on a verdict, and choose limits for them.
/// 2. [`attempt`] the proofs. If it `refutes`, look for a launch that breaks what is left open.
/// 3. Try what is still unknown under tighter limits.
/// 4. See whether termination holds without the `Assumes:` lines, as the fast path needs.
pub fn judge(subject: &Subject, goal: Goal, refutes: bool, solver: &mut Solver) -> Judged {
    let (contract, Goal { nest, slice, properties }) = (subject.contract, goal);
    let (ceiling, sought) = (&Ceiling::NONE, &[]);
    let task = Task { subject, nest, slice, ceiling, sought, assumes: true, is_beyond: false };
    let symbols = task.relevant_symbols(solver);
    let [wide, narrow] = CEILINGS.map(|below| Ceiling::new(contract, below, &symbols));
    let mut chosen = wide.clone().sparing_cases(subject, solver);
    let mut judged = attempt(Task { ceiling: &chosen, ..task }, properties, refutes, solver)
        .expect("a run that seeks nothing is not cut short");

    for ceiling in [wide, narrow] {
        let verdict = |property: &Property| judged.report.verdict_on(*property);
        let is_hopeful = |it: &Property| {
            verdict(it) == Verdict::Unknown && judged.doubts.iter().all(|doubt| doubt.0 != *it)
        };
        let sought: Vec<Property> = properties.iter().copied().filter(is_hopeful).collect();
        if sought.is_empty() || verdict(&Property::Bounds) == Verdict::Refuted {
            break;
        }
        let ceiling = ceiling.without_wrapping(contract).sparing_cases(subject, solver);
        let held = properties.iter().copied().filter(|&it| judged.report.holds(it));
        let (held, is_new): (Vec<Property>, _) = (held.collect(), ceiling != chosen);
        let (task, again) =
            (Task { ceiling: &ceiling, sought: &sought, ..task }, [&held[..], &sought].concat());
        let Some(tighter) = is_new.then(|| attempt(task, &again, false, solver)).flatten() else {
            continue;
        };
        let holds = |it: &Property| tighter.report.holds(*it);
        if held.iter().all(holds) && sought.iter().any(holds) {
            let findings = &mut judged.report.findings;
            findings.retain(|it| !(again.contains(&it.property) && holds(&it.property)));
            findings
                .extend(tighter.report.findings.iter().filter(|it| holds(&it.property)).cloned());
            (judged.report.limits, chosen) = (tighter.report.limits, ceiling);
        }
    }

    if !contract.assumes.is_empty() {
        let sought = &[Property::Termination];
        let task = Task { ceiling: &chosen, sought, assumes: false, ..task };
        let stands = properties.contains(&sought[0]) && {
            let analysis = task.run(solver);
            analysis.stop.is_none() && analysis.open.iter().all(|it| it.site.property != sought[0])
        };
        judged.report.assumed.extend(properties.iter().filter(|&&it| !(stands && it == sought[0])));
    }
    judged.report.findings.sort_by_key(|it| (it.counterexample.is_none(), it.property));
    judged
}

/// The verdicts under one set of limits, or `None` if the task was cut short.
///
/// 1. Run the code on symbols, proving each index, division and loop.
/// 2. From its trace, prove barriers, races, and that `write` buffers are written.
/// 3. For coverage, also take one workgroup too many, and a launch with none.
fn attempt(
    task: Task,
    properties: &[Property],
    refutes: bool,
    solver: &mut Solver,
) -> Option<Judged> {
    let (subject, mut judged) = (task.subject, Judged::default());
    let mut analysis = tracing::debug_span!("run").in_scope(|| task.run(solver));
    if analysis.is_cut_short {
        return None;
    }
    let unfenced = joint::prove(subject, &mut analysis, properties);
    let reason =
        "an atomic is read while another invocation may update it, with no barrier between";
    judged.report.warnings = unfenced.iter().map(|it| finding(it, reason.to_owned())).collect();
    judged.report.warnings.retain(|it| properties.contains(&it.property));
    judged.report.limits = analysis.launch.limits.clone();
    if analysis.stop.is_none() && refute::is_vacuous(subject, &mut analysis) {
        let reason = "no launch that runs anything meets the header and the limits";
        analysis.stop = Some((reason, naga::Span::UNDEFINED));
    }
    for &property in properties {
        judged.conclude(subject, &mut analysis, property, refutes);
    }
    drop(analysis);

    let coverage = Property::Coverage;
    for stage in [joint::short_dispatch, joint::idle_launch] {
        if properties.contains(&coverage) && judged.report.holds(coverage) {
            judged.conclude(subject, &mut stage(task, solver), coverage, refutes);
        }
    }
    Some(judged)
}

impl Judged {
    /// Turns what `analysis` has left open of `property` into findings.
    fn conclude(
        &mut self,
        subject: &Subject,
        analysis: &mut Analysis,
        property: Property,
        refutes: bool,
    ) {
        let findings = &mut self.report.findings;
        if let Some((reason, span)) = analysis.stop {
            self.doubts.push((property, None));
            return findings.push(Finding::unknown(property, reason.to_owned(), span));
        }
        let refuted = refutes.then(|| refute::refute(subject, analysis, property)).flatten();
        let is_spent = !analysis.logic.budget().allows_queries();
        let mut reasons = Vec::new();
        for open in analysis.open.iter().filter(|open| open.site.property == property) {
            let reason = reason(open, is_spent);
            // One place for each reason is enough to act on.
            if open.is_allowed {
                findings.push(finding(open, reason));
            } else if refuted.is_none() && !reasons.contains(&reason) {
                self.doubts.extend(open.doubt.clone().map(|doubt| (property, Some(doubt))));
                reasons.push(reason.clone());
                findings.push(finding(open, reason));
            }
        }
        if let Some((trial, fault)) = refuted {
            findings.push(refute::describe(subject, &trial, &fault));
            self.witness.get_or_insert((property, trial));
        }
    }
}

fn finding(open: &Obligation, reason: String) -> Finding {
    let finding = Finding::unknown(open.site.property, reason, open.site.span);
    Finding { other_span: open.other, is_allowed: open.is_allowed, ..finding }
}

fn reason(open: &Obligation, is_spent: bool) -> String {
    match (&open.doubt, open.site.property) {
        (Some(Doubt::NoLength(name)), _) => format!("the header states no length for {name}"),
        (Some(Doubt::NoShape(name)), _) => format!("the header states no shape for {name}"),
        (Some(Doubt::SharedWord(name)), _) => {
            format!("two invocations may use one word of {name}, whose parts are not told apart")
        }
        (Some(Doubt::Needs(other)), _) => format!("it rests on `{other}`, which is not proved"),
        (Some(Doubt::Data), Property::Division) => "the divisor depends on data".to_owned(),
        (Some(Doubt::Data), Property::Termination) => "the loop's exit depends on data".to_owned(),
        (Some(Doubt::Data), _) => "the index depends on data".to_owned(),
        (None, _) if open.is_allowed => "it is not proved".to_owned(),
        (None, _) if is_spent => SPENT.to_owned(),
        (None, _) => "found neither a proof nor a counterexample that replays".to_owned(),
    }
}
