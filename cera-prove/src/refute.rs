//! Turns an open obligation into a launch that really faults.

use cera_contract::{Expr, Property};
use cera_interp::{Fault, Random, Site, Trial};
use cera_ir::index::{Cond, Poly, Range};

use crate::logic::Effort;
use crate::replay::{Question, Replay};
use crate::report::{Counterexample, Finding};
use crate::search::Search;
use crate::subject::Subject;
use crate::symbolic::{Analysis, Obligation};

/// The bounds on the params under which the solver is asked for a counterexample, in turn.
const SIZES: [i128; 5] = [4, 16, 1100, 1 << 19, 1 << 32];

/// A launch that breaks `property` at a site that `analysis` left open.
pub fn refute(
    subject: &Subject,
    analysis: &mut Analysis,
    property: Property,
) -> Option<(Trial, Fault)> {
    let Analysis { logic, launch, open, .. } = analysis;
    let is_sought = |it: &&Obligation| it.site.property == property && !it.is_allowed;
    let open: Vec<_> = open.iter().filter(is_sought).filter(|it| it.doubt.is_none()).collect();
    open.first()?;
    let wanted = |site: Site| {
        let is_at = |it: &&Obligation| it.site.span == site.span || it.other == Some(site.span);
        site.property == property && open.iter().any(is_at)
    };
    let questions = open.iter().filter_map(|it| {
        Some(Question { binding: it.binding?, span: it.site.span, axis: it.axis })
    });
    let mut replay = match Replay::of(property) {
        Replay::Launch(_) => Replay::Launch(questions.collect()),
        other => other,
    };
    let fuel = replay.fuel();
    let mut search = Search { subject, wanted: &wanted, replay: &replay, limits: &[], fuel };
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
        let asked: Vec<Poly> =
            asked.iter().chain(obligation.other_group.iter().flatten()).cloned().collect();
        let Some(model) = logic.counterexample(&context, obligation.goal, &asked) else { continue };
        let (values, rest) = model.split_at(launch.slots.len());
        let (lens, ids) = rest.split_at(launch.lens.len());
        let lens = lens.iter().map(|&len| len as u64).collect();
        let mut ids = ids.chunks(3).map(|id| [0, 1, 2].map(|axis| id[axis] as u32));
        let id = ids.next().filter(|_| property != Property::Coverage).unwrap_or_default();
        if let Replay::Workgroups(partner) = &mut replay {
            *partner = ids.next();
        }
        let mut search = Search { subject, wanted: &wanted, replay: &replay, limits: &[], fuel };
        found = [None, Some(lens)].into_iter().find_map(|lens| {
            let trial = search.launch(values, lens)?;
            search.replay(Trial { id, ..trial })
        });
    }
    let mut search = Search { subject, wanted: &wanted, replay: &replay, limits: &[], fuel };
    Some(search.shrink(found?))
}

/// The counterexample as a person reads it.
pub fn describe(subject: &Subject, trial: &Trial, fault: &Fault) -> Finding {
    let slots = subject.slots.iter().zip(subject.values(trial));
    let values = slots.filter(|(slot, _)| !slot.is_derived(subject.contract));
    let values: Vec<(String, i128)> =
        values.map(|(slot, value)| (slot.name.clone(), value)).collect();
    let buffers =
        subject.contract.bindings.iter().zip(&trial.lens).filter(|pair| pair.0.buffer().is_some());
    let mut shown: Vec<String> =
        values.iter().map(|(name, value)| format!("{name}={value}")).collect();
    let unshaped = buffers.clone().filter(|pair| pair.0.shape().is_none());
    shown.extend(unshaped.map(|(binding, len)| format!("len({})={len}", binding.name)));
    let with =
        if shown.is_empty() { String::new() } else { format!("with {}, ", shown.join(", ")) };

    let flat = trial.plan.dispatch[1..] == [1, 1] && trial.plan.workgroup_size[1..] == [1, 1];
    let invocation = match fault.invocation {
        [x, 0, 0] if flat => format!("invocation {x}"),
        [x, y, z] => format!("invocation ({x}, {y}, {z})"),
    };
    let (Fault { what, site, .. }, element) = (fault, fault.element.as_deref().unwrap_or_default());
    let is_unwritten = site.property == Property::Coverage && what.is_empty();
    let message = match site.property {
        _ if is_unwritten => format!("{with}no invocation writes {element}"),
        Property::Coverage if fault.element.is_some() => {
            format!("{with}the dispatch ends before {invocation}, which {what} {element}")
        }
        _ => format!("{with}{invocation} {what}"),
    };
    let counterexample = Counterexample {
        message: message.clone(),
        values,
        lens: buffers.map(|(binding, &len)| (binding.name.clone(), len)).collect(),
        invocation: (!is_unwritten).then_some(fault.invocation),
        other_invocation: fault.other.map(|other| other.0),
        element: fault.element.clone(),
    };
    Finding {
        other_span: fault.other.map(|other| other.1).filter(|_| site.property == Property::Races),
        counterexample: Some(counterexample),
        ..Finding::unknown(site.property, message, site.span)
    }
}

/// Whether a valid launch that meets `limits` and runs something is easy to find.
pub fn is_possible(subject: &Subject, limits: &[Expr]) -> bool {
    let replay = &Replay::Invocation;
    let mut search = Search { subject, wanted: &|_| true, replay, limits, fuel: 0 };
    let (mut random, landmarks) = (Random(1), search.landmarks());
    (0..20).any(|_| search.draw(&mut random, &landmarks).is_some())
}

/// Whether no launch with an invocation meets the assumptions.
pub fn is_vacuous(subject: &Subject, analysis: &mut Analysis) -> bool {
    !is_possible(subject, &analysis.launch.limits)
        && analysis.logic.proves(&Default::default(), Cond::FALSE, Effort::Nonlinear)
}
