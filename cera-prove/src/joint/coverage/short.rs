//! Shows that the dispatch is not short: that one more workgroup would have nothing new to do.
//!
//! It reads a second run, in which the workgroup may lie just beyond the dispatch. An access is
//! *guarded* along an axis if a condition on its way bounds the workgroup's id from above. For each
//! axis, one of these must hold of that workgroup:
//!
//! - it reaches no store, so it has no effect; or, for each guarded access:
//! - it does not reach the access, or only out of range;
//! - the first workgroup makes the same access an iteration later, as in a grid-stride loop;
//! - the launch touches all of that buffer anyway.
//!
//! ```text
//! if 64*g + l < n { x[64*g + l] += 1.0; }       g = ceil(n / 64): not reached
//!                                               g = ceil(n / 256): reached, and open
//! ```

use std::collections::{BTreeMap, BTreeSet, HashMap};

use cera_contract::{Access as Declared, Property};
use cera_ir::index::{Atom, Cond, Definition, Poly, Substitution};
use naga::{GlobalVariable, Handle};

use super::witness::gets_as_far;
use crate::joint::Joint;
use crate::logic::{Context, Effort, Solver};
use crate::symbolic::trace::{Access, Inputs, Memory, Repetition, Trace};
use crate::symbolic::{Analysis, Doubt, Obligation, Task};

/// Makes the second run. It leaves open an access for each axis on which the dispatch may be short.
pub fn short_dispatch<'s>(task: Task, solver: &'s mut Solver) -> Analysis<'s> {
    let _span = tracing::debug_span!("short").entered();
    let mut beyond = Task { is_beyond: true, sought: &[], ..task }.run(solver);
    let (mut joint, mut touched) = (Joint::of(task.subject, &mut beyond), HashMap::new());
    beyond.open = (0..3).flat_map(|axis| joint.short_along(axis, &mut touched)).collect();
    beyond
}

/// Whether no other work can have changed `inputs`: in each buffer that they are loaded from, that
/// load and every store have the index of `access`.
fn is_settled(trace: &Trace, inputs: &Inputs, access: &Access) -> bool {
    fn moving(access: &Access) -> impl Iterator<Item = &Poly> {
        access.indices().filter(|index| index.constant().is_none())
    }
    inputs.changing.iter().all(|(global, loaded)| {
        let mut stores =
            trace.accesses.iter().filter(|it| it.global == *global && it.mode.writes());
        moving(access).eq(loaded) && stores.all(|store| moving(store).eq(loaded))
    })
}

impl<'a> Joint<'a, '_> {
    fn short_along(
        &mut self,
        axis: usize,
        touched: &mut HashMap<Handle<GlobalVariable>, bool>,
    ) -> Vec<Obligation> {
        let (launch, trace, terms) = (self.launch, self.trace, &mut self.logic.terms);
        let id = launch.group_id[axis].as_atom().expect("the second run has an atom for each id");
        let mut extra = launch.is_inside(terms);
        extra[axis] = terms.eq(id, &launch.groups[axis]);

        let accesses = trace.accesses.iter().filter(|it| it.memory != Memory::Workgroup);
        let mut guarded: Vec<&Access> =
            accesses.clone().filter(|it| self.is_guarded(it, id)).collect();
        let mut stores = accesses.filter(|it| it.mode.writes());
        let mut is_reached = |store: &Access| {
            let context = store.context.with(extra.iter().copied());
            let ways: Vec<Cond> = store.context.path.clone();
            !self.is_impossible(&context, ways, id)
        };
        if guarded.is_empty() || !stores.any(&mut is_reached) {
            return Vec::new();
        }

        guarded.sort_by_key(|access| !access.mode.writes());
        let mut open: Vec<Obligation> = Vec::new();
        for access in guarded {
            let Some((index, binding)) = self.subject.binding(access.global) else { continue };
            let context = access.known().with(extra.iter().copied());
            // That a `write` buffer is written whole is an obligation already.
            let is_whole = binding.access == Declared::Write && binding.buffer().is_some();
            if is_whole
                || open.iter().any(|it| it.site.span == access.span)
                || self.is_made_later(access, &context, axis)
                || self.is_impossible(&context, access.known().path, id)
                || *touched.entry(access.global).or_insert_with(|| {
                    let all = trace.accesses.iter().filter(|it| it.global == access.global);
                    self.cover(access.global, index, &all.collect::<Vec<_>>()).is_ok()
                })
            {
                continue;
            }
            let obligation = Obligation::new(Property::Coverage, access.span, Cond::FALSE);
            let is_allowed = self.subject.allows(obligation.site);
            let is_unstated = access.memory == Memory::Texture && binding.any_shape().is_none();
            let doubt = is_unstated.then(|| Doubt::NoShape(binding.name.clone()));
            let (binding, axis) = (Some(index), Some(axis));
            open.push(Obligation { context, doubt, binding, axis, is_allowed, ..obligation });
            if !is_allowed {
                break;
            }
        }
        open
    }

    /// Whether `context` cannot hold, by what `path` says of `id`.
    fn is_impossible(&mut self, context: &Context, mut path: Vec<Cond>, id: Atom) -> bool {
        let terms = &mut self.logic.terms;
        path = path.into_iter().flat_map(|cond| terms.conjuncts(cond)).collect();
        let (ours, others): (Vec<Cond>, Vec<Cond>) =
            path.iter().partition(|&&cond| terms.support(cond).contains(&id));
        // What is wanted of the solver is stated as its goal, which its lemmas are chosen for.
        let goal = !terms.all(ours);
        let given = context.path.iter().flat_map(|&cond| terms.conjuncts(cond));
        let given = given.filter(|cond| !path.contains(cond)).chain(others).collect();
        let context = Context { path: given, facts: context.facts.clone() };
        let effort = if goal == Cond::FALSE { Effort::Linear } else { Effort::Nonlinear };
        self.logic.proves(&context, goal, effort)
    }

    fn is_guarded(&self, access: &Access, id: Atom) -> bool {
        let comparisons = self.logic.terms.comparisons(&access.context.path);
        comparisons.iter().any(|margin| self.grows(&-margin, id, &mut BTreeSet::new()))
    }

    /// Whether a term of `poly` has no upper bound as `id` grows.
    fn grows(&self, poly: &Poly, id: Atom, seen: &mut BTreeSet<Atom>) -> bool {
        let rising = poly.terms().iter().filter(|term| term.1 > 0);
        rising.flat_map(|term| &term.0).any(|&atom| match self.logic.terms.definition(atom) {
            _ if atom == id => true,
            _ if !seen.insert(atom) => false,
            Definition::Quotient(dividend, _) => self.grows(dividend, id, seen),
            Definition::Remainder(dividend, by) => {
                by.constant() >= Some(1 << 32) && self.grows(dividend, id, seen)
            }
            Definition::Choice(_, a, b) => {
                [a, b].into_iter().all(|arm| self.grows(arm, id, &mut seen.clone()))
            }
            Definition::Free(_) => {
                let start = self.trace.starts.get(&atom);
                start.is_some_and(|start| self.grows(start, id, seen))
            }
            Definition::Function(..) | Definition::Element(..) => false,
        })
    }

    /// Whether the first workgroup makes `access` in the next iteration of a loop around it, on
    /// the same conditions, and leaves no loop before it gets there.
    fn is_made_later(&mut self, access: &Access, context: &Context, axis: usize) -> bool {
        let (launch, trace, path) = (self.launch, self.trace, access.known().path);
        let Some(id) = launch.group_id[axis].as_atom() else { return false };
        let loops = || access.loops.iter().map(|&it| &trace.loops[it]);
        loops().any(|stride| {
            let (terms, count) = (&mut self.logic.terms, stride.count);
            let moved = [(id, 0.into()), (count, Poly::from(count) + 1)];
            let mut extra = Substitution::of([(id, launch.groups[axis].clone())]);
            let mut first = Substitution::of(moved.clone());
            let mut goals = first.conds(terms, &path);
            // Another loop that goes on under the same conditions for both gets as far in both.
            let (alike, unlike): (Vec<&Repetition>, Vec<&Repetition>) = loops().partition(|it| {
                it.count != count
                    && extra.conds(terms, it.onward()) == first.conds(terms, it.onward())
            });

            let mut values: Vec<&Poly> = access.indices().collect();
            // A variable with no formula keeps its atom. That is right if it starts the same, and
            // so cannot be for one of this loop. An unknown keeps its own if its inputs are the same.
            let mut atoms: BTreeSet<Atom> =
                values.iter().flat_map(|it| terms.poly_support(it)).collect();
            let conds = goals.iter().chain(alike.iter().flat_map(|it| it.onward()));
            conds.for_each(|&cond| atoms.extend(terms.support(cond).iter()));
            let mut kept = BTreeMap::new();
            while let Some(atom) = atoms.pop_last() {
                kept.extend(trace.moves(atom).then(|| (atom, Poly::from(atom))));
                if let Some(inputs) = trace.unknowns.get(&atom) {
                    let Some(inputs) = inputs.as_ref().filter(|it| is_settled(trace, it, access))
                    else {
                        return false;
                    };
                    atoms.extend(inputs.integers.iter().flat_map(|it| terms.poly_support(it)));
                    values.extend(&inputs.integers);
                }
                let Some(start) = trace.starts.get(&atom) else { continue };
                if (stride.atoms.start..count).contains(&atom) {
                    return false;
                }
                atoms.extend(terms.poly_support(start));
                values.push(start);
            }
            for value in values {
                let (ours, theirs) = (extra.poly(terms, value), first.poly(terms, value));
                goals.push(terms.eq(ours, theirs));
            }
            kept.extend(loops().map(|it| (it.count, it.count.into())).chain(moved));
            let arrivals: Vec<Cond> =
                unlike.iter().map(|it| gets_as_far(terms, trace, it, &kept)).collect();
            let (goal, arrives) = (terms.all(goals), terms.all(arrivals));
            let context = context.with(extra.conds(terms, &context.path));
            self.logic.proves_each(&context, goal, Effort::Linear)
                && self.logic.proves_each(&context, arrives, Effort::Nonlinear)
        })
    }
}
