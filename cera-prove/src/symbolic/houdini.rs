//! Finds a loop's invariants by Houdini (Flanagan and Leino): guess many, and drop those that fail
//! until the rest hold together. The terms are those of [`loops`](super::loops).
//!
//! A *candidate* is a polynomial in the variables and `count`, and claims that it is never negative
//! at the head.
//!
//! 1. **Guess** from each variable's start and step, and from the tests on the way to the back edge.
//! 2. **Initiation.** Drop those that fail on entry, where `count` is 0.
//! 3. **Consecution.** Assume all that are left at the probe's head, and drop those that fail on its
//!    back edge. Repeat until none does. What is left is inductive, however poor the guesses were.
//!
//! ```text
//! var best = 0u;                          i = count, i - 1 < n      kept
//! for (var i = 0u; i < n; i++) {          best >= 0, best < n       kept, given n > 0
//!     if x[i] > top { best = i; }         best >= 1                 fails on entry
//! }                                       best <= 0                 fails on the back edge
//! ```

use std::collections::BTreeSet;

use cera_ir::index::{Atom, Cond, Definition, Poly};

use super::Executor;
use super::loops::{Loop, Variable};
use super::value::{State, Sym};
use crate::logic::Context;

/// The most candidates for one loop.
const MOST_CANDIDATES: usize = 64;

/// A variable that candidates speak of, and the number that it starts as.
type Tracked<'a> = (&'a Variable, &'a Poly);

impl Executor<'_, '_> {
    /// The position and the start of each variable that is tracked, and the invariants. The
    /// current state is the loop's entry, and `back` is the probe's back edge.
    pub(super) fn houdini(
        &mut self,
        code: &Loop,
        variables: &[Variable],
        count: Atom,
        back: &State,
    ) -> (Vec<(usize, Poly)>, Vec<Poly>) {
        // An induction variable that decides nothing needs no invariant: it stays a formula.
        let is_tracked = |it: &Variable| {
            it.is_live && it.step.as_ref().is_none_or(|step| it.controls_exit && *step != 0.into())
        };
        let starts = variables.iter().enumerate().filter(|pair| is_tracked(pair.1));
        let starts: Vec<(usize, Poly)> =
            starts.map(|(index, it)| (index, self.number(&it.start))).collect();
        let tracked: Vec<Tracked> =
            starts.iter().map(|(i, start)| (&variables[*i], start)).collect();

        let mut candidates = self.candidates(code, &tracked, count, back);
        let guessed = candidates.len();
        let mut onward = back.context.clone();
        for variable in variables.iter().filter(|it| it.step == Some(0.into()) && it.is_live) {
            let start = self.number(&variable.start);
            onward.facts.push(self.logic.terms.eq(variable.atom, start));
        }
        self.initiation(&mut candidates, &tracked, count);
        self.consecution(&mut candidates, &tracked, count, &onward);
        tracing::debug!(variables = tracked.len(), guessed, kept = candidates.len(), "ran Houdini");
        (starts, candidates)
    }

    fn candidates(&self, code: &Loop, tracked: &[Tracked], count: Atom, back: &State) -> Vec<Poly> {
        let mut candidates = Vec::new();
        for &(variable, start) in tracked {
            // With a step it does not wrap. Without one it stays on one side of its start, or of 0.
            let moved = variable.step.as_ref().map_or(0.into(), |step| step * count);
            let gap = start + moved - variable.atom;
            candidates.extend([-&gap, gap]);
            if variable.step.is_none() && matches!(variable.start, Sym::Int(_)) {
                candidates.extend([variable.atom.into(), Poly::from(variable.atom) - 1]);
            }
        }
        let terms = &self.logic.terms;
        let variable = |atom| tracked.iter().map(|pair| pair.0).find(|it| it.atom == atom);
        let mut tests = back.context.path.get(code.fork.depth..).unwrap_or_default().to_vec();
        // A test that picks a variable's next value often guards its step.
        for (variable, _) in tracked {
            if let Sym::Int(next) = &variable.next
                && let Some(Definition::Choice(test, ..)) =
                    next.poly.as_atom().map(|atom| terms.definition(atom))
            {
                tests.extend([*test, !*test]);
            }
        }
        for guard in terms.comparisons(&tests) {
            let Some(guard) = guard.substitute(&|atom| terms.unwrapped(atom).cloned()) else {
                continue;
            };
            let atoms: BTreeSet<Atom> = guard.atoms().collect();
            let tested: Vec<&Variable> = atoms.iter().filter_map(|&atom| variable(atom)).collect();
            let mut others = atoms.iter().filter(|&&atom| variable(atom).is_none());
            if tested.is_empty() || !others.all(|&atom| self.is_invariant(&atom.into(), code)) {
                continue;
            }
            // The iteration before this one passed the guard.
            let earlier = |atom| Some(Poly::from(atom) - variable(atom)?.step.as_ref()?);
            candidates.extend(guard.substitute(&earlier));
            if tested.iter().any(|it| it.step.is_none()) {
                candidates.push(&guard + 1);
            }
            // A variable that remembers an earlier value of the counter passed it too.
            if let [counter] = tested[..] {
                for (other, _) in tracked.iter().filter(|pair| pair.0.step.is_none()) {
                    let swap = |atom| (atom == counter.atom).then(|| other.atom.into());
                    let is_integer = matches!(other.start, Sym::Int(_));
                    candidates.extend(guard.substitute(&swap).filter(|_| is_integer));
                }
            }
        }
        let mut seen = BTreeSet::new();
        candidates.retain(|candidate| candidate.is_tame() && seen.insert(candidate.clone()));
        candidates.truncate(MOST_CANDIDATES);
        candidates
    }

    fn initiation(&mut self, candidates: &mut Vec<Poly>, tracked: &[Tracked], count: Atom) {
        let starts = tracked.iter().map(|&(it, start)| (it.atom, start.clone()));
        let starts: Vec<(Atom, Poly)> = starts.chain([(count, 0.into())]).collect();
        let entry = self.state.context.clone();
        while !self.drop_failing(candidates, &entry, &starts) {}
    }

    fn consecution(
        &mut self,
        candidates: &mut Vec<Poly>,
        tracked: &[Tracked],
        count: Atom,
        onward: &Context,
    ) {
        loop {
            let assumed = candidates.iter().map(|it| self.logic.terms.not_negative(it));
            let context = onward.with(assumed.collect::<Vec<_>>());
            // What is assumed may show that a next value does not wrap.
            let entry = std::mem::replace(&mut self.state.context, context);
            let mut nexts: Vec<(Atom, Poly)> = self.probe(|this| {
                tracked.iter().map(|(it, _)| (it.atom, this.number(&it.next))).collect()
            });
            nexts.push((count, Poly::from(count) + 1));
            let context = std::mem::replace(&mut self.state.context, entry);
            if self.drop_failing(candidates, &context, &nexts) {
                return;
            }
        }
    }

    /// Drops some candidates that are not shown to hold of `values`. Returns whether all were.
    fn drop_failing(
        &mut self,
        candidates: &mut Vec<Poly>,
        context: &Context,
        values: &[(Atom, Poly)],
    ) -> bool {
        let value = |atom| values.iter().find(|pair| pair.0 == atom).map(|pair| pair.1.clone());
        let goals = candidates.iter().map(|candidate| {
            let goal = candidate.substitute(&value);
            goal.map_or(Cond::FALSE, |goal| self.logic.terms.not_negative(&goal))
        });
        let goals: Vec<Cond> = goals.collect();
        let mut survives = self.logic.survivors(context, &goals).into_iter();
        candidates.retain(|_| survives.next() == Some(true));
        candidates.len() == goals.len()
    }
}
