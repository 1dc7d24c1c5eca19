//! A dispatch that falls short of the code's own guard.
//!
//! Three things must hold for that to be an error:
//!
//! 1. The guard and the dispatch are about the same sizes. A guard on a capacity, under a dispatch
//!    of a count, is only a safety net.
//! 2. In some valid launch, an invocation of one more workgroup passes the guard and stores to an
//!    element that no invocation of the launch can store to. It stays in bounds as it does so.
//! 3. Under the dispatch that the guards ask for, there is no such launch.

use std::collections::BTreeSet;

use cera_contract::{Access, Binding, Contract, Expr, Op, Property, Scope};
use cera_ir::Nest;

use super::guards::{self, Guard};
use super::launches::{Launch, Launches};
use super::run::{self, Runner, Store};
use super::{Hazards, Subject};
use crate::check::{AXIS_LIMIT, size_text};
use crate::{Diagnostic, Fix, allowance};

/// An element that a launch leaves out.
struct Gap<'a> {
    guard: &'a Guard,
    store: Store,
    /// In words: the launch, and what it leaves out.
    story: String,
}

pub(super) fn find(subject: Subject<'_>, hazards: &mut Hazards) {
    let (contract, Some(stated)) = (subject.contract, subject.dispatch) else { return };
    let (line, is_folded) = (&stated.span, stated.folded);
    let has_output = contract.bindings.iter().any(|it| it.access.writes() && it.buffer().is_some());
    let Some(dispatch) = contract.dispatch.as_ref().filter(|_| has_output) else { return };
    let Ok(nest) = subject.lowered.nest() else { return };
    let guards = guards::guards(nest, contract);
    let mut search = Search { nest, guards: &guards, runner: Runner::for_stores(nest) };
    let Some(gap) = search.gap(contract, true) else { return };

    let mut mended = contract.clone();
    let is_read = guards::axes_read(nest);
    let mut counts =
        [0, 1, 2].map(|at| if is_read[at] { dispatch[at].clone() } else { Expr::Int(1) });
    let mut guard = gap.guard;
    for round in 0.. {
        counts[guard.axis] = guard.count();
        mended.dispatch = Some(if is_folded { folded(&counts[0]) } else { counts.clone() });
        match search.gap(&mended, false) {
            Some(next) if round < guards.len() => guard = next.guard,
            Some(_) => return,
            None => break,
        }
    }

    let [guard, store] = [gap.guard.op, gap.store.op].map(|op| subject.locate(nest[op].span));
    let places = [guard.clone(), store, Some(line.clone())];
    let excuses = allowance::excuses(subject.allowances, Property::Coverage, &places);
    if !excuses.is_empty() {
        return hazards.needed.extend(excuses);
    }
    let size = size_text(&contract.workgroup_size);
    let mend = match is_folded {
        true => format!("{} workgroups of {size}, folded to 2-D", counts[0]),
        false => format!("{} workgroups of {size}", size_text(&counts)),
    };
    let along = ["x", "y", "z"][gap.guard.axis];
    let error =
        Diagnostic::error(format!("the dispatch falls short of the code's guard: {}", gap.story))
            .label(line.clone(), "")
            .label(guard, format!("this asks for {} workgroups along {along}", gap.guard.count()))
            .help(format!("write `Dispatch: {mend}`"))
            .fix(Fix::replace(&stated.statement, mend))
            .help("or, if such sizes never occur, rule them out with a `Requires:` line");
    hazards.errors.push((Property::Coverage, error));
}

fn folded(count: &Expr) -> [Expr; 3] {
    let part = |op| Expr::binary(op, count.clone(), AXIS_LIMIT.into());
    [part(Op::Min), part(Op::CeilDiv), Expr::Int(1)]
}

/// The buffers in which a gap shows that a guard is not merely a safety net.
#[derive(Clone, Copy, PartialEq)]
enum Concern {
    None,
    /// Those of which the header promises every element: `write`, with an exact shape.
    Promised,
    Any,
}

struct Search<'a> {
    nest: &'a Nest,
    guards: &'a [Guard],
    runner: Runner<'a>,
}

impl<'a> Search<'a> {
    /// A gap in the dispatch of `contract`. With `only_related`, its guard meets the first rule.
    fn gap(&mut self, contract: &Contract, only_related: bool) -> Option<Gap<'a>> {
        let (dispatch, launches) = (contract.dispatch.as_ref()?, Launches::new(contract));
        for guard in self.guards {
            let (needs, has) = (guard.count(), &dispatch[guard.axis]);
            let concern = match only_related {
                _ if needs == *has => continue,
                true => self.concern(&launches, guard, dispatch),
                false => Concern::Any,
            };
            let counts = |binding: &Binding| {
                let is_exact = binding.shape().is_some_and(|shape| !shape.at_least);
                concern == Concern::Any || (binding.access == Access::Write && is_exact)
            };
            if concern == Concern::None {
                continue;
            }
            let is_short = |scope: &Scope<'_>| matches!((needs.eval(scope), has.eval(scope)), (Ok(needs), Ok(has)) if needs > has);
            for arguments in tries(contract, &launches, guard, has) {
                let launch = is_short(&Scope::new(contract, &arguments, &[]))
                    .then(|| launches.near(arguments));
                let Some(launch) = launch.flatten().filter(|it| is_short(&it.scope())) else {
                    continue;
                };
                if let Some((store, element)) = self.left_out(&launch, guard.axis, &counts) {
                    let story =
                        format!("{}no invocation stores to {element}", launches.describe(&launch));
                    return Some(Gap { guard, store, story });
                }
            }
        }
        None
    }

    fn concern(&self, launches: &Launches<'_>, guard: &Guard, dispatch: &[Expr; 3]) -> Concern {
        let (count, end) = (&dispatch[guard.axis], launches.sizes_in(&guard.end));
        let own = launches.sizes_in(count);
        let all: BTreeSet<&str> = dispatch.iter().flat_map(|it| launches.sizes_in(it)).collect();
        let is_guarded =
            |size| self.guards.iter().any(|it| launches.sizes_in(&it.count()).contains(size));
        let is_window = !launches.sizes_in(&guard.offset).is_subset(&all);
        let is_related = !end.is_disjoint(&all) && own.iter().all(is_guarded);
        let is_forgotten = guard.axis > 0 && *count == Expr::Int(1);
        let is_capacity = guard.asks_length && !end.is_subset(&all);
        if is_window || !(own.is_empty() || is_related) {
            Concern::None
        } else if is_capacity || (own.is_empty() && !is_forgotten) {
            Concern::Promised
        } else {
            Concern::Any
        }
    }

    /// A store of one more workgroup along `axis`, and its element, which `launch` leaves untouched.
    fn left_out(
        &mut self,
        launch: &Launch<'_>,
        axis: usize,
        counts: &dyn Fn(&Binding) -> bool,
    ) -> Option<(Store, String)> {
        let (groups, size) = (launch.plan.dispatch, launch.plan.workgroup_size);
        if (0..3).any(|other| other != axis && groups[other] == 0) {
            return None;
        }
        size.iter().try_fold(1u32, |all, &extent| all.checked_mul(extent))?;
        let beyond = [0, 1, 2].map(|at| if at == axis { groups[at] } else { 0 });
        // A stencil passes over the border, where the first invocation lies.
        let inner = [0, 1, 2].map(|at| u32::from(at != axis && size[at] > 1));
        let mut traces = [[0; 3], inner].into_iter().map(|it| self.runner.run(launch, beyond, it));
        let trace = traces.find(|it| it.is_whole && !it.overruns && !it.stores.is_empty())?;
        let binding =
            |store: &Store| run::binding(self.nest, launch.contract, store.root).map(|it| it.1);
        let mut stores = trace.stores;
        stores.retain(|store| store.element.is_some() && binding(store).is_some_and(counts));

        for (group, local) in
            points(groups).flat_map(|group| points(size).map(move |it| (group, it)))
        {
            let trace = self.runner.run(launch, group, local);
            stores.retain(|ours| {
                let may_be_same = |it: &Store| {
                    it.root == ours.root && (it.element.is_none() || it.element == ours.element)
                };
                trace.is_whole && !trace.stores.iter().any(may_be_same)
            });
            stores.first()?;
        }
        let store = stores.into_iter().next()?;
        let element = format!("{}[{}]", binding(&store)?.name, store.element?);
        Some((store, element))
    }
}

/// Arguments with which `guard` may ask for more workgroups than the `has` of the dispatch.
fn tries(contract: &Contract, launches: &Launches<'_>, guard: &Guard, has: &Expr) -> Vec<Vec<u8>> {
    let (sizes, mut tries) = (launches.sizes_in(&guard.end), Vec::new());
    for small in [1, 3] {
        let least = launches.arguments(small, small, |_| false);
        let scope = Scope::new(contract, &least, &[]);
        let value = |expr: &Expr| expr.eval(&scope).unwrap_or(1).clamp(1, 1 << 16);
        let covered = value(&guard.step) * value(has);
        for large in [covered + 1, 2 * covered + 2, 4 * covered + 7, 16 * covered + 31] {
            tries.extend(
                sizes.iter().map(|&size| launches.arguments(small, large, |it| it == size)),
            );
        }
        tries.push(least);
    }
    tries
}

/// Every point of a grid, with x running fastest.
fn points([x, y, z]: [u32; 3]) -> impl Iterator<Item = [u32; 3]> {
    (0..z).flat_map(move |k| (0..y).flat_map(move |j| (0..x).map(move |i| [i, j, k])))
}
