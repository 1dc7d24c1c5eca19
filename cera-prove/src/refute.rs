//! Turns an open obligation into a launch that really faults, and suggests a cure.

use cera_contract::{ArgumentKind, Expr, Op, Scope};
use cera_interp::{Fault, Property, Random, Site, Trial};
use cera_ir::index::{Cond, Poly, Range};

use crate::logic::{Effort, Solver};
use crate::report::Counterexample;
use crate::search::Search;
use crate::subject::Subject;
use crate::symbolic::{Analysis, Task};

/// The interpreter's steps for a blind search, and again for replays and for shrinking.
const FUEL: usize = 300_000;
/// The bounds on the params under which the solver is asked for a counterexample, in turn.
const SIZES: [i128; 4] = [4, 16, 1100, 1 << 32];
/// The most conditions that are tried as a suggestion.
const MOST_SUGGESTIONS: usize = 5;

/// A launch that breaks `property` at a site that `analysis` left open.
pub fn refute(
    subject: &Subject,
    analysis: &mut Analysis,
    property: Property,
) -> Option<(Trial, Fault)> {
    let Analysis { logic, launch, open, .. } = analysis;
    let open: Vec<_> =
        open.iter().filter(|it| it.site.property == property && it.doubt.is_none()).collect();
    open.first()?;
    let wanted = |site: Site| open.iter().any(|it| it.site == site);
    let mut search = Search { subject, wanted: &wanted, limits: &[], fuel: FUEL };
    let mut found = search.explore(&mut Random(0), &search.landmarks());

    let ids = (0..3).map(|i| &launch.group_id[i] * &launch.size[i] + &launch.local_id[i]);
    let asked: Vec<Poly> = launch.slots.iter().chain(&launch.lens).cloned().chain(ids).collect();
    let attempts = SIZES.iter().flat_map(|&size| open.iter().take(2).map(move |it| (size, it)));
    for (size, obligation) in attempts {
        if found.is_some() {
            break;
        }
        let free = subject.slots.iter().zip(&launch.slots);
        let free = free.filter(|(slot, _)| {
            subject.pin(&slot.name).is_none() && !slot.is_derived(subject.contract)
        });
        let small: Vec<Cond> =
            free.map(|(_, value)| logic.terms.within(value, Range::new(-size, size))).collect();
        let context = obligation.context.with(small);
        let Some(model) = logic.counterexample(&context, obligation.goal, &asked) else { continue };
        let (values, rest) = model.split_at(launch.slots.len());
        let (lens, id) = rest.split_at(launch.lens.len());
        let lens = lens.iter().map(|&len| len as u64).collect();
        search.fuel = FUEL;
        found = [None, Some(lens)].into_iter().find_map(|lens| {
            let trial = search.launch(values, lens)?;
            search.replay(Trial { id: [0, 1, 2].map(|axis| id[axis] as u32), ..trial })
        });
    }
    search.fuel = FUEL;
    Some(search.shrink(found?))
}

/// The counterexample as a person reads it.
pub fn describe(subject: &Subject, trial: &Trial, fault: &Fault) -> Counterexample {
    let search = Search { subject, wanted: &|_| true, limits: &[], fuel: 0 };
    let slots = subject.slots.iter().zip(search.values(trial));
    let values = slots.filter(|(slot, _)| !slot.is_derived(subject.contract));
    let buffers =
        subject.contract.bindings.iter().zip(&trial.lens).filter(|pair| pair.0.buffer().is_some());
    let flat = trial.plan.dispatch[1..] == [1, 1] && trial.plan.workgroup_size[1..] == [1, 1];
    let [x, y, z] = trial.id;
    let invocation = if flat { x.to_string() } else { format!("({x}, {y}, {z})") };
    let values: Vec<(String, i128)> =
        values.map(|(slot, value)| (slot.name.clone(), value)).collect();

    let mut shown: Vec<String> =
        values.iter().map(|(name, value)| format!("{name}={value}")).collect();
    let unshaped = buffers.clone().filter(|pair| pair.0.shape().is_none());
    shown.extend(unshaped.map(|(binding, len)| format!("len({})={len}", binding.name)));
    let with =
        if shown.is_empty() { String::new() } else { format!("with {}, ", shown.join(", ")) };
    Counterexample {
        message: format!("{with}invocation {invocation} {}", fault.what),
        values,
        lens: buffers.map(|(binding, &len)| (binding.name.clone(), len)).collect(),
        invocation: trial.id,
        other_invocation: None,
        element: None,
    }
}

/// A simple `Requires:` condition that rules `trial` out, and with which everything is proved.
pub fn suggest(task: Task, trial: &Trial, solver: &mut Solver) -> Option<Expr> {
    let subject = task.subject;
    let scope = Scope::new(subject.contract, &trial.arguments, &trial.lens);
    let anywhere = Search { subject, wanted: &|_| true, limits: &[], fuel: FUEL / 6 };
    let (landmarks, mut fuel, mut proofs) = (anywhere.landmarks(), 3 * FUEL, MOST_SUGGESTIONS);
    for candidate in candidates(subject).into_iter().filter(|it| it.eval(&scope) == Ok(0)) {
        // Most candidates leave another fault that is easy to find.
        let extra = std::slice::from_ref(&candidate);
        let mut search = Search { limits: extra, ..anywhere };
        let plausible = search.explore(&mut Random(1), &landmarks).is_none();
        if plausible
            && is_possible(subject, extra)
            && !task.ceiling.would_cut(subject, &candidate, solver)
        {
            let analysis = Task { extra, fail_fast: true, ..task }.run(solver);
            if analysis.open.is_empty() && analysis.stop.is_none() {
                return Some(candidate);
            }
            proofs = proofs.checked_sub(1)?;
        }
        fuel = fuel.checked_sub(anywhere.fuel - search.fuel)?;
    }
    None
}

/// Whether a valid launch that meets `limits` and runs something is easy to find.
fn is_possible(subject: &Subject, limits: &[Expr]) -> bool {
    let mut search = Search { subject, wanted: &|_| true, limits, fuel: 0 };
    let (mut random, landmarks) = (Random(1), search.landmarks());
    (0..20).any(|_| search.draw(&mut random, &landmarks).is_some())
}

/// Whether no launch with an invocation meets the assumptions.
pub fn is_vacuous(subject: &Subject, analysis: &mut Analysis) -> bool {
    !is_possible(subject, &analysis.launch.limits)
        && analysis.logic.proves(&Default::default(), Cond::FALSE, Effort::Nonlinear)
}

/// The usual omissions, the likeliest first.
fn candidates(subject: &Subject) -> Vec<Expr> {
    let named = subject
        .slots
        .iter()
        .filter(|slot| slot.kind != ArgumentKind::Workgroups && !slot.name.contains('['));
    let symbols: Vec<Expr> = named.take(16).map(|slot| Expr::symbol(&slot.name)).collect();
    let sizes = subject.module.types.iter().filter_map(|(_, ty)| match ty.inner {
        naga::TypeInner::Array { size: naga::ArraySize::Constant(len), .. } => {
            Some(Expr::from(len.get()))
        }
        _ => None,
    });
    let sizes: Vec<Expr> = sizes.collect();
    let factors: Vec<Expr> = [2, 4, 8, 16, 32].map(Expr::Int).into();
    let pairs = |others: &[Expr]| -> Vec<(Expr, Expr)> {
        let pairs = symbols.iter().flat_map(|a| others.iter().map(move |b| (a.clone(), b.clone())));
        pairs.filter(|(a, b)| a != b).collect()
    };
    let divides = |(a, b)| Expr::binary(Op::Eq, Expr::binary(Op::Rem, a, b), Expr::Int(0));
    let at_most = |(a, b)| Expr::binary(Op::Le, a, b);

    let mut all: Vec<Expr> =
        pairs(&[Expr::Int(0)]).into_iter().map(|(a, b)| Expr::binary(Op::Gt, a, b)).collect();
    all.extend(pairs(&sizes).into_iter().map(at_most));
    all.extend(pairs(&symbols).into_iter().map(divides));
    all.extend(pairs(&symbols).into_iter().map(at_most));
    all.extend(pairs(&factors).into_iter().map(divides));
    all
}
