//! Looks for one header line that mends a kernel.
//!
//! Candidates are the usual omissions. The interpreter weeds out those that leave a fault which is
//! easy to find, and the few that remain are proved like any header.

use cera_contract::{ArgumentKind, Assumption, Contract, Expr, Op, Property, Scope};
use cera_interp::{Random, Site, Trial};

use crate::judge::{Goal, Judged, judge};
use crate::logic::Solver;
use crate::refute::is_possible;
use crate::replay::Replay;
use crate::report::Suggestion;
use crate::search::Search;
use crate::subject::{Code, Subject};
use crate::symbolic::Doubt;

/// The most candidates that the prover is given.
const MOST_PROOFS: usize = 5;

/// A line with which the first refuted property is proved, or else the first that depends on data.
/// With it come all the properties that it mends.
pub fn suggest(
    subject: &Subject,
    goal: Goal,
    judged: &Judged,
    solver: &mut Solver,
) -> Option<(Suggestion, Vec<Property>)> {
    let (property, lines) = match &judged.witness {
        Some((property, trial)) => {
            let (requires, dispatches) = (conditions(subject, trial), dispatches(subject, trial));
            let is_short = *property == Property::Coverage;
            (*property, if is_short { [dispatches, requires] } else { [requires, dispatches] })
        }
        None => {
            let (property, _) = judged.doubts.iter().find(|it| it.1 == Some(Doubt::Data))?;
            (*property, [assumptions(subject.contract), Vec::new()])
        }
    };
    let (replay, wanted) =
        (&Replay::of(property), |site: Site| site.property == property && !subject.allows(site));
    let landmarks = Search { subject, wanted: &wanted, replay, limits: &[], fuel: 0 }.landmarks();

    lines.into_iter().find_map(|lines| {
        let (mut fuel, mut proofs) = (3 * replay.fuel(), MOST_PROOFS);
        for line in lines {
            let contract = &amended(subject.contract, &line);
            let other = || Subject::new(Code { contract, ..subject.code }, &subject.pinned).ok();
            // A condition needs no interpreter of its own.
            let (own, limits) = match &line {
                Suggestion::Requires(condition) => (None, std::slice::from_ref(condition)),
                _ => (Some(other()?), [].as_slice()),
            };
            let (tried, given) = (own.as_ref().unwrap_or(subject), replay.fuel() / 6);
            let mut search =
                Search { subject: tried, wanted: &wanted, replay, limits, fuel: given };
            let witness =
                judged.witness.as_ref().map(|(_, trial)| (subject.values(trial), trial.id));
            let again = witness
                .and_then(|(values, id)| Some(Trial { id, ..search.launch(&values, None)? }));
            if again.and_then(|trial| search.replay(trial)).is_none()
                && search.explore(&mut Random(1), &landmarks).is_none()
                && is_possible(tried, limits)
            {
                let after = judge(&other()?, goal, false, solver).report;
                let holds = |it: &Property| after.holds(*it);
                let (held, open): (Vec<Property>, Vec<Property>) =
                    goal.properties.iter().partition(|&&it| judged.report.holds(it));
                if holds(&property) && held.iter().all(holds) {
                    return Some((line, open.into_iter().filter(holds).collect()));
                }
                proofs = proofs.checked_sub(1)?;
            }
            fuel = fuel.checked_sub(given - search.fuel)?;
        }
        None
    })
}

fn amended(contract: &Contract, line: &Suggestion) -> Contract {
    let mut contract = contract.clone();
    match line.clone() {
        Suggestion::Requires(condition) => contract.requires.push(condition),
        Suggestion::Dispatch(counts) => contract.dispatch = Some(counts),
        Suggestion::Assumes(assumption) => contract.assumes.push(assumption),
    }
    contract
}

fn symbols(subject: &Subject) -> Vec<Expr> {
    let slots = subject.slots.iter();
    let named = slots.filter(|it| it.kind != ArgumentKind::Workgroups && !it.name.contains('['));
    named.take(16).map(|slot| Expr::symbol(&slot.name)).collect()
}

fn distinct<T: PartialEq>(all: impl IntoIterator<Item = T>) -> Vec<T> {
    all.into_iter().fold(Vec::new(), |mut kept, it| {
        kept.extend((!kept.contains(&it)).then_some(it));
        kept
    })
}

/// Conditions that rule `trial` out, the likeliest first.
fn conditions(subject: &Subject, trial: &Trial) -> Vec<Suggestion> {
    let (symbols, contract) = (symbols(subject), subject.contract);
    let arrays = subject.module.types.iter().filter_map(|(_, ty)| match ty.inner {
        naga::TypeInner::Array { size: naga::ArraySize::Constant(len), .. } => {
            Some(Expr::from(len.get()))
        }
        _ => None,
    });
    let group = contract.workgroup_size.iter().filter(|it| **it != Expr::Int(1)).cloned();
    // Above 2²⁴, not every integer is an `f32`.
    let sizes = distinct(arrays.chain(group.clone()).chain([Expr::Int(1 << 24)]));
    let factors = distinct([2, 4, 8, 16, 32].map(Expr::Int).into_iter().chain(group));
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
    let scope = Scope::new(contract, &trial.arguments, &trial.lens);
    all.into_iter().filter(|it| it.eval(&scope) == Ok(0)).map(Suggestion::Requires).collect()
}

/// Other dispatches than that of `trial`, the smallest first.
fn dispatches(subject: &Subject, trial: &Trial) -> Vec<Suggestion> {
    let contract = subject.contract;
    let (one, sizes) = (Expr::Int(1), &contract.workgroup_size);
    let now = contract.dispatch.clone().unwrap_or([(); 3].map(|()| one.clone()));
    let per = |amount: &Expr, share: &Expr| match share {
        Expr::Int(1) => amount.clone(),
        _ => Expr::binary(Op::CeilDiv, amount.clone(), share.clone()),
    };
    let divisions = now.iter().flat_map(Expr::parts).filter_map(|part| match part {
        Expr::Binary(Op::Div | Op::CeilDiv, amount, share) => {
            Some([amount, share].map(|it| (**it).clone()))
        }
        _ => None,
    });
    let (dividends, divisors): (Vec<Expr>, Vec<Expr>) = divisions.map(|[a, b]| (a, b)).unzip();
    let shapes = contract.bindings.iter().filter_map(|it| Some(&it.any_shape()?.axes));
    let runs = shapes.clone().flat_map(|axes| (1..=axes.len()).flat_map(|len| axes.windows(len)));
    let amounts = runs.map(|axes| Expr::product(axes.iter().cloned()));
    let amounts = dividends.into_iter().chain(amounts).chain(symbols(subject));
    let amounts = distinct(amounts.filter(|amount| amount.constant().is_none()));

    let mut all = Vec::new();
    for axis in 0..3 {
        let multiples = sizes[axis]
            .constant()
            .into_iter()
            .flat_map(|size| [2, 4, 8].map(|by| Expr::Int(size * by)));
        let shares = [sizes[axis].clone(), one.clone()].into_iter().chain(multiples);
        for share in distinct(shares.chain(divisors.iter().cloned())) {
            all.extend(amounts.iter().map(|amount| {
                let mut counts = now.clone();
                counts[axis] = per(amount, &share);
                counts
            }));
        }
    }
    for axes in shapes.filter(|axes| (2..=3).contains(&axes.len())) {
        for order in [axes.iter().rev().collect::<Vec<_>>(), axes.iter().collect()] {
            all.push(
                [0, 1, 2].map(|it| order.get(it).map_or(one.clone(), |axis| per(axis, &sizes[it]))),
            );
        }
    }

    // Sizes are compared where no two symbols are equal, and none is small.
    let values: Vec<i128> = (0..subject.slots.len() as i128).map(|it| 4001 + 2 * it).collect();
    let (arguments, lens) = (subject.arguments(&values), &trial.lens);
    let (typical, here) =
        (Scope::new(contract, &arguments, lens), Scope::new(contract, &trial.arguments, lens));
    let counts =
        |it: &[Expr; 3], scope: &Scope| it.each_ref().map(|it| it.eval(scope).unwrap_or(i128::MAX));
    let mut all = distinct(all);
    all.retain(|it| counts(it, &here) != trial.plan.dispatch.map(i128::from));
    all.sort_by_key(|it| counts(it, &typical).into_iter().fold(1, i128::saturating_mul));
    all.into_iter().map(Suggestion::Dispatch).collect()
}

/// Upper bounds on the inputs of integers that the header says nothing of, the loosest first.
fn assumptions(contract: &Contract) -> Vec<Suggestion> {
    let shapes = contract.bindings.iter().filter_map(|it| it.shape());
    let ends = distinct(shapes.flat_map(|shape| shape.axes.iter().cloned()));
    let inputs = contract.bindings.iter().filter(|binding| {
        let element = binding.buffer().map(|layout| &layout.element);
        !binding.access.writes()
            && element
                .is_some_and(|ty| ty.scalars().all(|it| it.scalar == cera_contract::Scalar::U32))
            && contract.assumes.iter().all(|known| known.buffer != binding.name)
    });
    let bounds = inputs.flat_map(|input| {
        let pairs =
            [Op::Le, Op::Lt].into_iter().flat_map(|op| ends.iter().map(move |end| (op, end)));
        pairs.map(|(op, end)| Assumption {
            buffer: input.name.clone(),
            condition: Expr::binary(op, Expr::symbol(&input.name), end.clone()),
        })
    });
    bounds.map(Suggestion::Assumes).collect()
}
