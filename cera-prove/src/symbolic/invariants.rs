//! Finds what holds at the start of every iteration of a loop, and why the loop ends.
//!
//! A variable that each iteration moves by the same step is `start + step * count`, with one count
//! for the whole loop. Other facts are guessed, and those that an iteration keeps true are kept.

use std::collections::BTreeSet;

use naga::Span;

use super::loops::leaves_of;
use super::statement::Fork;
use super::value::{Int, State, Value, modulus, range_of};
use super::writes::Writes;
use super::{Executor, Obligation};
use crate::logic::{Atom, Cond, Context, Definition, Effort, Poly, Range, Source};
use cera_interp::Property;

/// The most guesses about one loop.
const MOST_GUESSES: usize = 64;

/// An integer or a `bool` that a loop may change.
pub(super) struct Variable {
    /// Its value at the start of some iteration.
    atom: Atom,
    start: Value,
    /// Its value after that iteration.
    next: Value,
    /// What each iteration adds, modulo the size of its type, if that is always the same.
    pub step: Option<Poly>,
    /// Whether a value is carried from one iteration to the next, or out of the loop.
    pub matters: bool,
    /// Whether it decides if the loop goes on.
    steers: bool,
    /// Whether it is `start + step * count` with no wrap-around.
    counts: bool,
}

impl Executor<'_, '_> {
    /// The value of an integer, or 0 or 1 for a `bool`.
    fn number(&mut self, value: &Value) -> Poly {
        match value {
            Value::Int(int) => self.exact(int),
            Value::Bool(cond) => self.logic.terms.indicator(*cond),
            _ => 0.into(),
        }
    }

    fn support(&mut self, value: &Value) -> BTreeSet<Atom> {
        match value {
            Value::Int(int) => self.logic.terms.poly_support(&int.poly),
            Value::Bool(cond) => (*self.logic.terms.support(*cond)).clone(),
            _ => BTreeSet::new(),
        }
    }

    /// Whether `poly` is the same in every iteration of the loop that began at `fork`.
    fn is_fixed(&self, poly: &Poly, fork: Fork) -> bool {
        let terms = &self.logic.terms;
        !terms.poly_support(poly).range(fork.horizon..).any(|&atom| terms.is_local(atom))
    }

    /// Tells a survey what a loop's variables are made from.
    pub(super) fn note_loop(&mut self, writes: &Writes, entry: &State, head: &State) {
        if self.survey.is_none() {
            return;
        }
        let [start, now, next] = [entry, head, &self.state].map(|state| leaves_of(state, writes));
        for (index, now) in now.iter().enumerate() {
            let sources = start.get(index).into_iter().chain(next.get(index));
            let sources = sources.flat_map(|source| self.support(source)).collect();
            let atom = self.support(now).pop_first();
            if let (Some(survey), Some(atom)) = (&mut self.survey, atom) {
                survey.sources.insert(atom, sources);
            }
        }
        self.note(Cond::TRUE);
    }

    /// The loop's variables, given the probe's first and last states. The current one is the entry.
    pub(super) fn variables(
        &mut self,
        writes: &Writes,
        fork: Fork,
        head: &State,
        back: &State,
    ) -> Vec<Variable> {
        let guards = back.context.path.iter().skip(fork.depth);
        let supports: Vec<_> = guards.map(|&cond| self.logic.terms.support(cond)).collect();
        let cells = writes
            .cells
            .iter()
            .flat_map(|cell| head.cells[*cell].leaves().into_iter().map(move |_| cell));
        let [start, now, next] = [&self.state, head, back].map(|state| leaves_of(state, writes));
        let mut variables = Vec::new();
        for (((cell, start), now), next) in cells.zip(start).zip(now).zip(next) {
            let atom = self.support(&now).pop_first().unwrap_or(fork.horizon);
            let step = match (&now, &next) {
                (Value::Int(now), Value::Int(next)) => {
                    let half = modulus(now.ty) / 2;
                    let step = &next.poly - &now.poly;
                    Some(step.map_coefficients(|by| (by + half).rem_euclid(2 * half) - half))
                }
                _ => (now == next).then(|| 0.into()),
            };
            let step = step.filter(|step| step.is_tame() && self.is_fixed(step, fork));
            let steers = supports.iter().any(|support| support.contains(&atom));
            let matters = steers || self.read.contains(&atom) || !writes.confined.contains(cell);
            let sources = &self.support(&start) | &self.support(&next);
            if self.logic.terms.has_data(&sources) {
                self.logic.terms.taint(atom);
            }
            variables.push(Variable { atom, start, next, step, matters, steers, counts: false });
        }
        variables
    }

    /// Turns the entry state into that at the start of any iteration.
    pub(super) fn generalise(
        &mut self,
        writes: &Writes,
        variables: &mut [Variable],
        fork: Fork,
        back: &State,
    ) {
        let count = self.logic.terms.free(Source::Control, Range::NATURAL);
        // A variable that only follows the count needs no guesses: it stays a formula.
        let moves =
            |it: &Variable| it.step.as_ref().is_none_or(|step| it.steers && *step != 0.into());
        let tracked: Vec<usize> = (0..variables.len())
            .filter(|&i| variables[i].matters && moves(&variables[i]))
            .collect();
        let starts: Vec<Poly> =
            tracked.iter().map(|&index| self.number(&variables[index].start)).collect();
        let subjects: Vec<(&Variable, &Poly)> =
            tracked.iter().map(|&index| &variables[index]).zip(&starts).collect();
        let guesses = self.guess(&subjects, count, fork, back);
        let mut onward = back.context.clone();
        for variable in variables.iter().filter(|it| it.step == Some(0.into()) && it.matters) {
            let start = self.number(&variable.start);
            onward.facts.push(self.logic.terms.eq(variable.atom, start));
        }
        let kept = self.keep_inductive(guesses, &subjects, count, &onward);

        let mut formulas = Vec::new();
        for (&index, start) in tracked.iter().zip(&starts) {
            let variable = &mut variables[index];
            if let (Some(step), Value::Int(int)) = (&variable.step, &variable.start) {
                let formula = start + step * count;
                let gap = &formula - variable.atom;
                variable.counts = formula.is_tame() && kept.contains(&gap) && kept.contains(&-&gap);
                if variable.counts {
                    self.state
                        .context
                        .facts
                        .push(self.logic.terms.within(&formula, range_of(int.ty)));
                    formulas.push((variable.atom, formula));
                }
            }
        }
        let formula = |atom| formulas.iter().find(|pair| pair.0 == atom).map(|pair| pair.1.clone());
        for invariant in kept.iter().filter_map(|invariant| invariant.substitute(&formula)) {
            let fact = self.logic.terms.not_negative(&invariant);
            self.state.context.facts.extend(Some(fact).filter(|&fact| fact != Cond::TRUE));
        }

        let values = variables.iter().map(|it| match (&it.start, &it.step) {
            (start, Some(step)) if *step == 0.into() => start.clone(),
            (Value::Int(start), Some(step)) if !it.steers => {
                Value::Int(self.int(&start.poly + step * count, start.ty))
            }
            (Value::Int(start), _) => {
                Value::Int(Int::exact(formula(it.atom).unwrap_or(it.atom.into()), start.ty))
            }
            _ => Value::Bool(self.logic.terms.le(1, it.atom)),
        });
        let mut values = values.collect::<Vec<_>>().into_iter();
        for &cell in &writes.cells {
            let cell = &mut self.state.cells[cell];
            *cell = cell.map_leaves(&mut |_| values.next().unwrap_or(Value::Other));
        }
    }

    /// Polynomials in the variables and the count that may never be negative.
    fn guess(
        &self,
        variables: &[(&Variable, &Poly)],
        count: Atom,
        fork: Fork,
        back: &State,
    ) -> Vec<Poly> {
        let mut guesses = Vec::new();
        for &(variable, start) in variables {
            let moved = variable.step.as_ref().map_or(0.into(), |step| step * count);
            let gap = start + moved - variable.atom;
            guesses.extend([-&gap, gap]);
            if variable.step.is_none() && matches!(variable.start, Value::Int(_)) {
                guesses.extend([variable.atom.into(), Poly::from(variable.atom) - 1]);
            }
        }
        let terms = &self.logic.terms;
        let variable = |atom| variables.iter().map(|pair| pair.0).find(|it| it.atom == atom);
        let mut tests = back.context.path.get(fork.depth..).unwrap_or_default().to_vec();
        // A test that picks a variable's next value often guards its step.
        for (variable, _) in variables {
            if let Value::Int(next) = &variable.next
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
            let steering: Vec<&Variable> =
                atoms.iter().filter_map(|&atom| variable(atom)).collect();
            let mut others = atoms.iter().filter(|&&atom| variable(atom).is_none());
            if steering.is_empty() || !others.all(|&atom| self.is_fixed(&atom.into(), fork)) {
                continue;
            }
            // The iteration before this one passed the guard.
            let earlier = |atom| Some(Poly::from(atom) - variable(atom)?.step.as_ref()?);
            guesses.extend(guard.substitute(&earlier));
            if steering.iter().any(|it| it.step.is_none()) {
                guesses.push(&guard + 1);
            }
            // A variable that remembers an earlier value of the counter passed it too.
            if let [counter] = steering[..] {
                for (other, _) in variables.iter().filter(|pair| pair.0.step.is_none()) {
                    let swap = |atom| (atom == counter.atom).then(|| other.atom.into());
                    guesses.extend(
                        guard.substitute(&swap).filter(|_| matches!(other.start, Value::Int(_))),
                    );
                }
            }
        }
        let mut seen = BTreeSet::new();
        guesses.retain(|guess| guess.is_tame() && seen.insert(guess.clone()));
        guesses.truncate(MOST_GUESSES);
        guesses
    }

    /// The guesses that hold on entry, and that an iteration keeps true if they all hold before it.
    fn keep_inductive(
        &mut self,
        mut guesses: Vec<Poly>,
        variables: &[(&Variable, &Poly)],
        count: Atom,
        onward: &Context,
    ) -> Vec<Poly> {
        let mut starts: Vec<(Atom, Poly)> =
            variables.iter().map(|(it, start)| (it.atom, (*start).clone())).collect();
        starts.push((count, 0.into()));
        let entry = self.state.context.clone();
        while !self.sift(&mut guesses, &entry, &starts) {}
        loop {
            let before = guesses.iter().map(|guess| self.logic.terms.not_negative(guess));
            let context = onward.with(before.collect::<Vec<_>>());
            let mut nexts = vec![(count, Poly::from(count) + 1)];
            let entry = std::mem::replace(&mut self.state.context, context);
            self.probing = true;
            nexts.extend(variables.iter().map(|(it, _)| (it.atom, self.number(&it.next))));
            self.probing = false;
            let context = std::mem::replace(&mut self.state.context, entry);
            if self.sift(&mut guesses, &context, &nexts) {
                return guesses;
            }
        }
    }

    /// Drops some guesses that are not shown to hold of `values`. Returns whether all were.
    fn sift(
        &mut self,
        guesses: &mut Vec<Poly>,
        context: &Context,
        values: &[(Atom, Poly)],
    ) -> bool {
        let value = |atom| values.iter().find(|pair| pair.0 == atom).map(|pair| pair.1.clone());
        let goals = guesses.iter().map(|guess| {
            guess
                .substitute(&value)
                .map_or(Cond::FALSE, |goal| self.logic.terms.not_negative(&goal))
        });
        let goals: Vec<Cond> = goals.collect();
        let mut stays = self.logic.sift(context, &goals).into_iter();
        guesses.retain(|_| stays.next() == Some(true));
        guesses.len() == goals.len()
    }

    /// Shows that the iteration from `head` to the current state cannot repeat for ever.
    ///
    /// Every variable has finitely many values. So it is enough that some of them never turn back,
    /// and that one of those moves each time.
    pub(super) fn show_progress(
        &mut self,
        writes: &Writes,
        variables: &[Variable],
        head: &State,
        depth: usize,
        span: Span,
    ) {
        let steady = |it: &Variable| {
            it.counts && it.step.as_ref().is_some_and(|step| step.constant().is_some())
        };
        if self.state.is_dead() || self.has_stopped() || variables.iter().any(steady) {
            return;
        }
        let [before, after] = [head, &self.state].map(|state| leaves_of(state, writes));
        let (mut moves, mut changes) = (Vec::new(), Vec::new());
        for ((_, before), after) in variables
            .iter()
            .zip(&before)
            .zip(&after)
            .filter(|it| it.0.0.steers || it.0.0.matters && it.0.0.step.is_none())
        {
            let (before, after) = (self.number(before), self.number(after));
            changes.push(!self.logic.terms.eq(&before, &after));
            for gain in [&after - &before, before - after] {
                let onward = self.logic.terms.not_negative(&gain);
                if self.logic.proves(&self.state.context, onward, Effort::Linear) {
                    moves.push(self.logic.terms.lt(0, gain));
                    break;
                }
            }
        }
        let progress = self.logic.terms.any(moves);
        if !self.logic.proves(&self.state.context, progress, Effort::Nonlinear) {
            let guards = self.state.context.path.get(depth..).unwrap_or_default().to_vec();
            let terms = &mut self.logic.terms;
            let from_data = guards.into_iter().any(|guard| {
                let support = terms.support(guard);
                terms.has_data(&support)
            });
            // A launch in which nothing changes is the likeliest to be caught going round.
            let obligation = Obligation::new(Property::Termination, span, terms.any(changes));
            self.leave_open(Obligation {
                doubt: from_data.then_some(super::Doubt::Data),
                ..obligation
            });
        }
    }
}
