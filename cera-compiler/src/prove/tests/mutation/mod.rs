//! Breaks working kernels in small ways, and checks that nothing that faults is proved.
//!
//! The judge is the concrete interpreter, over many small launches and some huge ones. It knows
//! nothing of the prover's encoding. `CERA_MUTANTS` sets how many mutants are tried, and
//! `CERA_MUTANTS_SEED` which. They are shared among the [`FAMILIES`]. Within one, the kinds take
//! their [`TURNS`], and so do the kernels. Running whole workgroups is slow, so without
//! `CERA_MUTANTS` a mutant is asked only about the properties that it aims at.

mod edits;
mod parents;
mod tally;

use std::fs;

use cera_contract::Expr;
use cera_interp::Random;

use self::edits::Kind;
use self::parents::{Checked, FAMILIES, Mutant, copy_kernels, parents};
use self::tally::{Outcome, Tally};
use super::{compile, kernels};
use crate::CheckedKernel;
use crate::prove::prover::with_code;
use crate::prove::{Property, Request, Verdict, prove};

const SAMPLE: usize = 16;

const TURNS: [Kind; 8] = [
    Kind::Formula,
    Kind::BarrierDropped,
    Kind::StoreIndex,
    Kind::ShortDispatch,
    Kind::BarrierMoved,
    Kind::Formula,
    Kind::BarrierSwapped,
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

/// What becomes of a mutant. Each claim about `properties` that the judge disproves goes to `wrong`.
fn judge(mutant: Mutant, properties: Vec<Property>, wrong: &mut Vec<String>) -> Outcome {
    let Mutant { place, checked: Checked { kernel, refusal } } = mutant;
    if let Some(refusal) = &refusal {
        println!("refused  {place}\n           {refusal}");
    }
    let Some(kernel) = kernel else { return Outcome::Refused };
    let request = Request { budget: Some(BUDGET), properties, ..Request::default() };
    let report = prove(&kernel, &request).unwrap();
    // Each verdict must hold by itself.
    let proved = |it| report.properties.contains(&it) && report.verdict_on(it) == Verdict::Proved;
    let found = fault(&kernel, &report.limits, &proved);
    wrong.extend(found.map(|fault| format!("proved, and yet it faults: {place}\n{fault}")));
    // So must the claim that the fast path gets with no solver.
    if request.properties.contains(&Property::Termination)
        && let Some(conditions) = kernel.lowered.loops_end_if(kernel.contract())
        && let Some(fault) = fault(&kernel, &conditions, &|it| it == Property::Termination)
    {
        wrong.push(format!("said to end, and yet it does not: {place}\n{fault}"));
    }
    if refusal.is_some() {
        return Outcome::Refused;
    }
    println!("{:8} {place}", report.verdict());
    match report.verdict() {
        Verdict::Refuted => Outcome::Refuted,
        Verdict::Proved | Verdict::Allowed => Outcome::Proved,
        Verdict::Unknown => {
            for finding in report.findings.iter().filter(|it| it.verdict() == Verdict::Unknown) {
                println!("           {}: {}", finding.property, finding.reason);
            }
            Outcome::Unknown
        }
    }
}

#[test]
fn no_proved_mutant_faults() {
    let asked: Option<usize> = std::env::var("CERA_MUTANTS").ok().map(|it| it.parse().unwrap());
    let count = asked.unwrap_or(SAMPLE);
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
            let properties =
                Property::ALL.into_iter().filter(|&it| asked.is_some() || kind.aims_at(it));
            tally.add(family.name, kind, judge(mutant, properties.collect(), &mut wrong));
        }
    }
    println!("\n{tally}");
    assert!(wrong.is_empty(), "{}", wrong.join("\n\n"));
    assert!(tally.count(Outcome::Refuted) > 0 && tally.count(Outcome::Proved) > 0);
}

#[test]
fn the_judge_sees_each_kind_of_fault() {
    use Property::*;
    let frames = [
        (Bounds, "id.x >= p.count", "id.x > p.count"),
        (Division, "(id.x - p.size) / p.hop", "(id.x - p.size) / p.size"),
        (Termination, "frame++", "frame *= 2u"),
    ];
    let sums = [
        (Races, "workgroupBarrier", "storageBarrier"),
        (Barriers, "workgroupBarrier();", "if partial[lane] > 0.0 { workgroupBarrier(); }"),
        (Coverage, "lane == 0u", "lane == 0u && row.x != 1u"),
    ];
    for (file, faults) in [("covering_frames.wgsl", frames), ("row_sums.wgsl", sums)] {
        let path = kernels().join(file);
        let source = fs::read_to_string(&path).unwrap();
        let sound = compile(&path, &source).unwrap();
        assert_eq!(fault(&sound, &[], &|it| Kind::Formula.aims_at(it)), None);
        for (property, old, new) in faults {
            let kernel = compile(&path, &source.replace(old, new)).unwrap();
            assert!(fault(&kernel, &[], &|it| it == property).is_some(), "{property}");
        }
    }
}
