//! A barrier under a condition that differs within a workgroup.
//!
//! It is an error if two invocations of a valid launch are seen to part there. Otherwise the kernel
//! may well be right, as `if id.x >= n { return; }` is under `Requires: n % 64 == 0`, and it is a
//! warning that a browser will refuse it all the same.

use cera_contract::Property;
use cera_ir::{Def, Kind, Nest, OpId};

use super::launches::{Launch, Launches};
use super::run::{Runner, Trace};
use super::standard::{self, Refusal, Source};
use super::{Hazards, Subject};
use crate::{Diagnostic, Warning, allowance};

/// The most invocations of a workgroup that any device runs, and so that are tried.
const MOST_INVOCATIONS: u32 = 1024;

/// Two invocations of one workgroup that part.
struct Parting {
    barrier: OpId,
    /// The `If` at which they do.
    branch: Option<OpId>,
    /// In words: the launch, who reaches the barrier, and who does not.
    story: String,
}

pub(super) fn find(subject: Subject<'_>, hazards: &mut Hazards) {
    let mut refusals = standard::refusals(&subject.lowered.module);
    if refusals.is_empty() {
        return;
    }
    let excuses =
        |span| allowance::excuses(subject.allowances, Property::Barriers, &[subject.locate(span)]);
    if let Ok(nest) = subject.lowered.nest()
        && let Some(first) = search(subject, nest, &|_| true)
    {
        let is_held = |barrier: OpId| excuses(nest[barrier].span).is_empty();
        hazards.needed.extend(refusals.iter().flat_map(|it| excuses(it.barrier)));
        let parting =
            if is_held(first.barrier) { Some(first) } else { search(subject, nest, &is_held) };
        if let Some(parting) = parting {
            return hazards.errors.push((Property::Barriers, error(subject, nest, parting)));
        }
        refusals.retain(|it| excuses(it.barrier).is_empty());
    }
    // One early return taints every barrier behind it, and the first says it all.
    let mut conditions = Vec::new();
    for refusal in &refusals {
        if !conditions.contains(&refusal.condition) {
            conditions.push(refusal.condition);
            hazards.warnings.push(warning(subject, refusal));
        }
    }
}

/// Looks for a parting at one of the barriers that `counts`.
fn search(subject: Subject<'_>, nest: &Nest, counts: &dyn Fn(OpId) -> bool) -> Option<Parting> {
    let (launches, mut runner) = (Launches::new(subject.contract), Runner::for_barriers(nest));
    let extents = nest.workgroup_size().map(|extent| i128::from(extent.unwrap_or(64)));
    let large = extents.iter().product::<i128>() + 1;
    let mut tried =
        vec![launches.arguments(1, 1, |_| false), launches.arguments(1, large, |_| true)];
    for small in [1, 3, 0] {
        let one_large =
            launches.sizes().map(|name| launches.arguments(small, large, |it| it == name));
        tried.extend(one_large.chain([launches.arguments(small, 2, |_| false)]));
    }
    // A few invocations tell most. The last launch tries them all.
    let last = tried.len();
    tried.push(tried[0].clone());
    let valid = tried.into_iter().enumerate().filter_map(|(at, it)| Some((at, launches.near(it)?)));
    for (at, launch) in valid.filter(|(_, launch)| !launch.plan.dispatch.contains(&0)) {
        let [x, y, z] = launch.plan.workgroup_size;
        let size = x.checked_mul(y)?.checked_mul(z).filter(|&size| size <= MOST_INVOCATIONS)?;
        let mut lanes = vec![1, size - 1, x, x * y, size / 2];
        lanes.extend((2..size).filter(|_| at == last));
        lanes.retain(|lane| (1..size).contains(lane));
        let mut groups = vec![[0; 3], launch.plan.dispatch.map(|count| count - 1)];
        groups.dedup();
        for group in groups {
            let mut run = |lane: u32| {
                let mut trace = runner.run(&launch, group, [lane % x, lane / x % y, lane / x / y]);
                trace.barriers.retain(|(barrier, _)| counts(*barrier));
                trace
            };
            let first = run(0);
            for &lane in &lanes {
                let other = run(lane);
                for (a, b, lanes) in [(&first, &other, [0, lane]), (&other, &first, [lane, 0])] {
                    if let Some((barrier, branch)) = parts(a, b) {
                        let story = story(&launches, &launch, group, lanes);
                        return Some(Parting { barrier, branch, story });
                    }
                }
            }
        }
        if runner.is_spent() {
            break;
        }
    }
    None
}

/// The barrier at which `a` waits for `b` in vain, and the branch to blame.
fn parts(a: &Trace, b: &Trace) -> Option<(OpId, Option<OpId>)> {
    let met = a.barriers.iter().zip(&b.barriers).take_while(|(a, b)| a.0 == b.0).count();
    let (barrier, ours) = a.barriers.get(met)?;
    let theirs = match b.barriers.get(met) {
        // If `b` comes here later, it is `a` that has passed a barrier by.
        Some(_) if b.barriers[met..].iter().any(|it| it.0 == *barrier) && is_skipped(b, a, met) => {
            return None;
        }
        Some((_, theirs)) => theirs,
        None if b.is_whole => &b.branches,
        None => return None,
    };
    let alike = ours.iter().zip(theirs).take_while(|(a, b)| a == b).count();
    let branch = theirs.get(alike).or(ours.get(alike)).or(theirs.last());
    Some((*barrier, branch.map(|branch| branch.0)))
}

/// Whether the barrier that `a` reaches after `met` others is one that `b` never comes to again.
fn is_skipped(a: &Trace, b: &Trace, met: usize) -> bool {
    b.barriers[met..].iter().all(|it| it.0 != a.barriers[met].0)
}

fn story(
    launches: &Launches<'_>,
    launch: &Launch<'_>,
    group: [u32; 3],
    [a, b]: [u32; 2],
) -> String {
    let group = match group {
        [x, 0, 0] => x.to_string(),
        [x, y, z] => format!("({x}, {y}, {z})"),
    };
    let values = launches.describe(launch);
    format!("{values}invocation {a} of workgroup {group} waits here, and invocation {b} does not")
}

fn error(
    subject: Subject<'_>,
    nest: &Nest,
    Parting { barrier, branch, story }: Parting,
) -> Diagnostic {
    let condition = branch.and_then(|branch| {
        let Kind::If { condition, .. } = nest[branch].kind else { return None };
        let computed = if let Def::Result(op) = nest[condition].def {
            subject.locate(nest[op].span)
        } else {
            None
        };
        computed.or_else(|| subject.locate(nest[branch].span))
    });
    let place = subject.locate(nest[barrier].span).or(subject.entry.span.clone());
    Diagnostic::error("not every invocation of a workgroup reaches this barrier")
        .label(place, story)
        .label(condition, "this condition depends on the invocation's own id")
        .help("let every invocation reach the barrier, and guard only the loads and stores around it")
        .help("if the condition is the same for a whole workgroup in every launch, add the `Requires:` line that makes it so")
}

fn warning(subject: Subject<'_>, refusal: &Refusal) -> Diagnostic {
    let (source, help) = match refusal.source {
        Source::Id => (
            "an invocation's own id".to_owned(),
            "compute it from `workgroup_id` and params alone, in variables that hold nothing else",
        ),
        Source::Memory(global) => {
            let global = &subject.lowered.module.global_variables[global];
            let help = match global.space {
                naga::AddressSpace::Private => {
                    "pass the value as an argument, in place of a module's variable"
                }
                _ => "read the value with `workgroupUniformLoad`, from workgroup memory",
            };
            (
                format!("`{}`, which can be written", global.name.as_deref().unwrap_or("memory")),
                help,
            )
        }
        Source::Result => (
            "the result of an atomic or a subgroup operation".to_owned(),
            "store that in workgroup memory, and read it with `workgroupUniformLoad`",
        ),
    };
    let place = subject.locate(refusal.barrier).or(subject.entry.span.clone());
    let condition = refusal.condition.and_then(|condition| subject.locate(condition));
    Diagnostic::warning(format!(
        "a browser refuses this barrier, as by WGSL's rules it depends on {source}"
    ))
    .named(Warning::NonUniformBarrier)
    .label(place, "")
    .label(condition, "this condition is not uniform by those rules")
    .help(help)
}
