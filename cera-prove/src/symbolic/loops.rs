//! Runs a loop: unrolled if no invariant would describe it well, and otherwise once, for any
//! iteration.
//!
//! The loop's *variables* are the integers and `bool`s that it carries or stores to. Its *head* is
//! the state in which an iteration begins, and `count` is the number of iterations before that one.
//!
//! 1. **Probe.** Havoc the variables and run one iteration, proving nothing. That shows how each
//!    changes. One that always gains the same *step* is an induction variable.
//! 2. **Generalise.** [`houdini`](super::houdini) finds invariants. They and the formula
//!    `start + step*count` of each induction variable make the head of any iteration.
//! 3. **Prove.** Run the body from there. The jumps out of it lead to the code behind the loop, and
//!    [`termination`](super::termination) compares the back edge with the head.
//!
//! ```text
//! var at = base;                              probe:  i' = i + 4, at' = at + n, on the path i < n
//! for (var i = 0u; i < n; i += 4u) {          head:   i = 4*count, at ≡ base + n*count (mod 2³²),
//!     sum += x[at];  at += n;                         and 4*count - 4 < n
//! }
//! ```

use std::collections::BTreeSet;

use cera_ir::index::{Atom, Cond, Poly, Range, Source, range_of};
use cera_ir::termination::MOST_UNROLLED;
use cera_ir::{Kind, OpId, RegionId, Target};

use super::control::Fork;
use super::value::{Int, State, Sym, modulus};
use super::{Executor, MOST_STEPS};

pub(super) struct Loop {
    pub op: OpId,
    pub body: RegionId,
    pub fork: Fork,
    /// The cells of [`State::cells`] that it stores to.
    cells: BTreeSet<usize>,
    /// Whether one of those is an array of integers that it fills in by a computed index.
    fills: bool,
}

/// An integer or a `bool` that a loop may change.
pub(super) struct Variable {
    /// Its value at the head of the probe.
    pub atom: Atom,
    pub start: Sym,
    /// Its value at the end of the probe.
    pub next: Sym,
    /// What each iteration adds, modulo the size of its type, if that is always the same.
    pub step: Option<Poly>,
    /// Whether its value at the head is used.
    pub is_live: bool,
    /// Whether it decides if the loop goes on.
    pub controls_exit: bool,
    /// Whether it is shown to be `start + step*count`, with no wrap-around.
    pub is_affine: bool,
    /// Its value in terms of `count`, if it goes round a [cycle](super::cycles).
    pub cyclic: Option<Poly>,
}

impl Variable {
    /// Whether it changes, and the head knows it only by its atom.
    pub fn lacks_formula(&self) -> bool {
        match &self.step {
            Some(step) => self.controls_exit && !self.is_affine && *step != 0.into(),
            None => self.cyclic.is_none(),
        }
    }
}

impl Loop {
    /// The values of the variables in `state`, which is a head or a back edge. A dead one has none.
    pub fn leaves(&self, state: &State) -> Vec<Sym> {
        let cells = self.cells.iter().filter_map(|&cell| state.cells.get(cell));
        state.passed.iter().chain(cells).flat_map(Sym::leaves).cloned().collect()
    }

    /// `state` with each of its [`leaves`](Self::leaves) changed.
    fn map_leaves(&self, mut state: State, change: &mut dyn FnMut(&Sym) -> Sym) -> State {
        state.passed.iter_mut().for_each(|value| *value = value.map_leaves(change));
        for &cell in &self.cells {
            state.cells[cell] = state.cells[cell].map_leaves(change);
        }
        state
    }
}

impl Executor<'_, '_> {
    /// Runs the loop `op` from the current state, and leaves the jumps out of it in `self.jumps`.
    pub(super) fn repeat(&mut self, op: OpId, body: RegionId, fork: Fork) {
        let (code, starts) = (self.survey_loop(op, body, fork), self.nest.carried(op).iter());
        self.state.passed = starts.map(|it| self.pass(it.start, it.value)).collect();
        let entry = self.take_state();
        let terms = &mut self.logic.terms;
        let head = code.map_leaves(entry.clone(), &mut |leaf| leaf.havoc(terms, Source::Control));
        if self.probing {
            let back = self.iterate(&code, head.clone());
            return self.note_sources(&code, [&entry, &head, &back]);
        }

        let back = self.probe(|this| this.iterate(&code, head.clone()));
        if self.has_stopped() {
            return;
        }
        if back.is_dead() {
            return self.unroll(&code, entry, 1);
        }
        let mut variables = self.variables(&code, [&entry, &head, &back]);
        if let Some(count) = self.probe(|this| this.trip_count(&code, entry.clone(), &variables)) {
            return self.unroll(&code, entry, count);
        }
        let count = self.logic.terms.free(Source::Control, Range::NATURAL);
        let mut head = self.generalise(&code, &mut variables, count, entry.clone(), &back);
        self.state = entry;
        self.enter_loop(&code, &variables, count, &mut head);
        self.state = self.iterate(&code, head.clone());
        self.leave_loop(&code, &variables);
        self.show_termination(&code, &variables, &head);
    }

    fn survey_loop(&self, op: OpId, body: RegionId, fork: Fork) -> Loop {
        let (nest, mut cells, mut fills) = (self.nest, BTreeSet::new(), false);
        nest.walk(body, &mut |inner| {
            if let Some(place) = nest[inner].kind.place().filter(|_| nest[inner].kind.writes())
                && let Some(cell) = self.slice.cell(place.root)
            {
                cells.insert(cell);
                fills |= nest.offset(place).is_none() && self.state.cells[cell] != Sym::Other;
            }
        });
        Loop { op, body, fork, cells, fills }
    }

    /// Runs one iteration from `head`, and gives the state on the back edge.
    fn iterate(&mut self, code: &Loop, mut head: State) -> State {
        self.arrive(Target::Repeat(code.op), &mut head);
        self.region(code.body, head)
    }

    fn unroll(&mut self, code: &Loop, entry: State, count: usize) {
        let rest = (0..count).fold(entry, |head, _| self.iterate(code, head));
        if !rest.is_dead() && !self.has_stopped() {
            self.give_up("this loop is not modelled", self.nest[code.op].span);
        }
    }

    /// The loop's iterations, if they are few and no invariant would describe them well: a stride
    /// that halves or doubles, or an array of integers that is filled in.
    fn trip_count(&mut self, code: &Loop, mut head: State, of: &[Variable]) -> Option<usize> {
        // The loop is followed while one of these takes a constant value that it has not had.
        let watched =
            (0..of.len()).filter(|&i| of[i].is_live && (code.fills || of[i].step.is_none()));
        let mut histories: Vec<(usize, Vec<i128>)> = watched.map(|i| (i, Vec::new())).collect();
        let before = self.steps;
        for count in 1..=MOST_UNROLLED {
            let values = code.leaves(&head);
            histories.retain_mut(|(index, history)| match &values[*index] {
                Sym::Int(int) => {
                    let value = int.poly.constant().filter(|value| !history.contains(value));
                    history.extend(value);
                    value.is_some()
                }
                _ => false,
            });
            let affordable = self.steps - before < MOST_STEPS / 20 && self.steps < MOST_STEPS / 2;
            if histories.is_empty() || !affordable {
                break;
            }
            head = self.iterate(code, head);
            if head.is_dead() {
                return Some(count);
            }
        }
        None
    }

    /// Tells a survey what the loop's variables are made from.
    fn note_sources(&mut self, code: &Loop, states @ [_, _, back]: [&State; 3]) {
        let Some(survey) = &mut self.survey else { return };
        let (terms, [start, now, next]) = (&mut self.logic.terms, states.map(|it| code.leaves(it)));
        for (index, now) in now.iter().enumerate() {
            let sources = [&start[index]].into_iter().chain(next.get(index));
            let sources = sources.flat_map(|source| source.support(terms)).collect();
            survey.sources.insert(havoc_atom(now.support(terms)), sources);
        }
        survey.note(terms, &back.context, Cond::TRUE);
    }

    /// What the probe shows of each variable, given the entry, and the probe's head and back edge.
    fn variables(&mut self, code: &Loop, states @ [_, head, back]: [&State; 3]) -> Vec<Variable> {
        let guards = back.context.path.iter().skip(code.fork.depth);
        let guards: Vec<_> = guards.map(|&cond| self.logic.terms.support(cond)).collect();
        // SSA carries only what is live. An array is, if it is loaded behind the loop or before
        // an iteration has stored to it.
        let carried = head.passed.iter().flat_map(Sym::leaves).map(|_| true);
        let stored = code.cells.iter().flat_map(|&cell| {
            vec![self.is_loaded_outside(code, cell); head.cells[cell].leaves().len()]
        });
        let escapes: Vec<bool> = carried.chain(stored).collect();

        let [start, now, next] = states.map(|state| code.leaves(state));
        assert!([start.len(), now.len(), next.len()] == [escapes.len(); 3], "a loop keeps types");
        let mut variables = Vec::new();
        for (((escapes, start), now), next) in escapes.into_iter().zip(start).zip(now).zip(next) {
            let step = match (&now, &next) {
                (Sym::Int(now), Sym::Int(next)) => {
                    let half = modulus(now.ty) / 2;
                    let step = &next.poly - &now.poly;
                    Some(step.map_coefficients(|by| (by + half).rem_euclid(2 * half) - half))
                }
                _ => (now == next).then(|| 0.into()),
            };
            let step = step.filter(|step| step.is_tame() && self.is_invariant(step, code));
            let terms = &mut self.logic.terms;
            let atom = havoc_atom(now.support(terms));
            let controls_exit = guards.iter().any(|support| support.contains(&atom));
            let is_live = escapes || controls_exit || self.loaded.contains(&atom);
            let sources = &start.support(terms) | &next.support(terms);
            if terms.has_data(&sources) {
                terms.taint(atom);
            }
            let (is_affine, cyclic) = (false, None);
            variables.push(Variable {
                atom,
                start,
                next,
                step,
                is_live,
                controls_exit,
                is_affine,
                cyclic,
            });
        }
        variables
    }

    fn is_loaded_outside(&self, code: &Loop, cell: usize) -> bool {
        let (nest, variable) = (self.nest, self.slice.memory[cell]);
        let loads = |region| {
            let mut count = 0;
            nest.walk(region, &mut |op| {
                let loads =
                    matches!(&nest[op].kind, Kind::Load { place } if place.root == variable);
                count += usize::from(loads);
            });
            count
        };
        loads(nest.body) > loads(code.body)
    }

    /// Whether `poly` is the same in every iteration.
    pub(super) fn is_invariant(&self, poly: &Poly, code: &Loop) -> bool {
        let terms = &self.logic.terms;
        !terms.poly_support(poly).range(code.fork.horizon..).any(|&atom| terms.is_local(atom))
    }

    /// The head of the iteration `count`, given the loop's entry and the probe's back edge.
    fn generalise(
        &mut self,
        code: &Loop,
        variables: &mut [Variable],
        count: Atom,
        entry: State,
        back: &State,
    ) -> State {
        self.state = entry;
        for index in 0..variables.len() {
            let cycle = self.cycle(code, variables, index);
            variables[index].cyclic = cycle.map(|cycle| self.in_turn(&cycle, count));
        }
        let (tracked, invariants) = self.houdini(code, variables, count, back);

        let (terms, facts) = (&mut self.logic.terms, &mut self.state.context.facts);
        let cyclic = variables.iter().filter_map(|it| Some((it.atom, it.cyclic.clone()?)));
        let mut formulas: Vec<(Atom, Poly)> = cyclic.collect();
        for (index, start) in tracked {
            let variable = &mut variables[index];
            if let (Some(step), Sym::Int(int)) = (&variable.step, &variable.start) {
                let formula = start + step * count;
                let gap = &formula - variable.atom;
                variable.is_affine =
                    formula.is_tame() && invariants.contains(&gap) && invariants.contains(&-&gap);
                if variable.is_affine {
                    facts.push(terms.within(&formula, range_of(int.ty)));
                    formulas.push((variable.atom, formula));
                }
            }
        }
        let formula = |atom| formulas.iter().find(|pair| pair.0 == atom).map(|pair| pair.1.clone());
        for invariant in invariants.iter().filter_map(|it| it.substitute(&formula)) {
            facts.extend(Some(terms.not_negative(&invariant)).filter(|&fact| fact != Cond::TRUE));
        }

        let values = variables.iter().map(|it| match (&it.start, &it.step) {
            (start, Some(step)) if *step == 0.into() => start.clone(),
            (Sym::Int(start), Some(step)) if !it.controls_exit => {
                Sym::Int(self.int(&start.poly + step * count, start.ty))
            }
            (Sym::Int(start), _) => {
                Sym::Int(Int::exact(formula(it.atom).unwrap_or(it.atom.into()), start.ty))
            }
            _ => Sym::Bool(self.logic.terms.le(1, formula(it.atom).unwrap_or(it.atom.into()))),
        });
        let mut values = values.collect::<Vec<_>>().into_iter();
        code.map_leaves(self.take_state(), &mut |_| values.next().expect("each leaf is a variable"))
    }
}

/// The one atom of a leaf that [`Sym::havoc`] has made.
fn havoc_atom(mut support: BTreeSet<Atom>) -> Atom {
    assert_eq!(support.len(), 1, "havoc makes a leaf of one atom");
    support.pop_first().expect("it has one")
}
