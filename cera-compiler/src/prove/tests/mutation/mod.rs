//! Breaks working kernels in small ways, and checks that nothing that faults is proved.
//!
//! The judge is the concrete interpreter, over many small launches and some huge ones. It knows
//! nothing of the prover's encoding. `CERA_MUTANTS` sets how many mutants are tried, and
//! `CERA_MUTANTS_SEED` which. They are shared among the [`FAMILIES`]. Within one, the kinds take
//! their [`TURNS`], and so do the kernels.

mod edits;
mod parents;
mod tally;

use std::fs;

use cera_contract::Expr;
use cera_interp::Random;

use self::edits::Kind;
use self::parents::{FAMILIES, Mutant, copy_kernels, parents};
use self::tally::{Outcome, Tally};
use super::{compile, kernels};
use crate::prove::prover::with_code;
use crate::prove::{Property, Request, Verdict, prove};
use crate::{CheckedKernel, Severity};

const SAMPLE: usize = 16;

const TURNS: [Kind; 8] = [
    Kind::Formula,
    Kind::BarrierDropped,
    Kind::StoreIndex,
    Kind::ShortDispatch,
    Kind::BarrierMoved,
    Kind::Formula,
    Kind::BarrierKind,
    Kind::BarrierGuarded,
];

/// The share of the usual budget for each mutant. The largest tuned kernels would take minutes.
const BUDGET: f64 = 0.1;

/// A fault that the interpreter finds within the limits, of a property for which `counts` holds.
fn fault(
    kernel: &CheckedKernel,
    limits: &[Expr],
    counts: &(dyn Fn(Property) -> bool + Sync),
) -> Option<String> {
    let found = with_code(kernel, |code| cera_prove::find_fault(code, limits, counts)).unwrap();
    found.map(|(trial, fault)| format!("{fault:?} in {trial:?}"))
}

/// What becomes of a mutant. Each claim about it that the judge shows to be false goes to `wrong`.
fn judge(Mutant { place, checked }: Mutant, wrong: &mut Vec<String>) -> Outcome {
    let kernel = match checked {
        Ok(kernel) => kernel,
        Err(errors) => {
            let reason = errors
                .iter()
                .find(|it| it.severity == Severity::Error)
                .map(|it| it.message.as_str());
            println!("refused  {place}\n           {}", reason.unwrap_or_default());
            return Outcome::Refused;
        }
    };
    let report = prove(&kernel, &Request { budget: Some(BUDGET), ..Request::default() }).unwrap();
    println!("{:8} {place}", report.verdict());
    if report.verdict() == Verdict::Unknown {
        for finding in report.findings.iter().filter(|it| it.verdict() == Verdict::Unknown) {
            println!("           {}: {}", finding.property, finding.reason);
        }
    }
    // Each verdict must hold by itself.
    let proved = |property| report.verdict_on(property) == Verdict::Proved;
    let found = fault(&kernel, &report.limits, &proved);
    wrong.extend(found.map(|fault| format!("proved, and yet it faults: {place}\n{fault}")));
    // So must the claim that the fast path gets with no solver.
    if let Some(conditions) = kernel.lowered.loops_end_if(kernel.contract()) {
        let found = fault(&kernel, &conditions, &|it| it == Property::Termination);
        wrong.extend(
            found.map(|fault| format!("said to end, and yet it does not: {place}\n{fault}")),
        );
    }
    match report.verdict() {
        Verdict::Refuted => Outcome::Refuted,
        Verdict::Unknown => Outcome::Unknown,
        Verdict::Proved | Verdict::Allowed => Outcome::Proved,
    }
}

#[test]
fn no_proved_mutant_faults() {
    let count = std::env::var("CERA_MUTANTS").map_or(SAMPLE, |count| count.parse().unwrap());
    let seed = std::env::var("CERA_MUTANTS_SEED").map_or(0, |seed| seed.parse().unwrap());
    let root = tempfile::tempdir().unwrap();
    copy_kernels(root.path());
    let (mut tally, mut wrong) = (Tally::default(), Vec::new());
    let mut turns = TURNS.into_iter().cycle();
    for family in FAMILIES.iter().filter(|family| family.is_built) {
        let mut random = Random(seed);
        let mut parents = parents(root.path(), family, &mut random);
        assert!(!parents.is_empty(), "there is no {} kernel", family.name);
        for kind in turns.by_ref().take((count * family.share).div_ceil(8)) {
            // The first kernel that has one goes to the back. If none has, the turn is lost.
            let mut waiting = parents.iter_mut().enumerate();
            let next = waiting.find_map(|(at, it)| Some((at, it.next(kind, &mut random)?)));
            let Some((at, mutant)) = next else { continue };
            parents[at..].rotate_left(1);
            tally.add(family.name, kind, judge(mutant, &mut wrong));
        }
    }
    println!("\n{tally}");
    assert!(wrong.is_empty(), "{}", wrong.join("\n\n"));
    assert!(tally.count(Outcome::Refuted) > 0 && tally.count(Outcome::Proved) > 0);
}

#[test]
fn the_judge_sees_each_kind_of_fault() {
    let path = kernels().join("covering_frames.wgsl");
    let source = fs::read_to_string(&path).unwrap();
    assert_eq!(fault(&compile(&path, &source).unwrap(), &[], &|_| true), None);
    for (property, old, new) in [
        (Property::Bounds, "id.x >= p.count", "id.x > p.count"),
        (Property::Division, "(id.x - p.size) / p.hop", "(id.x - p.size) / p.size"),
        (Property::Termination, "frame++", "frame *= 2u"),
    ] {
        let kernel = compile(&path, &source.replace(old, new)).unwrap();
        assert!(fault(&kernel, &[], &|it| it == property).is_some(), "{property}");
    }
}
