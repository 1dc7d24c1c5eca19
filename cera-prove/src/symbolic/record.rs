//! Writes the [`Trace`](super::trace::Trace) as the run goes. A probe leaves nothing in it.

use cera_ir::index::{Atom, Cond, Poly, Range, Source};
use cera_ir::{Kind, RegionId, Value};
use naga::{Barrier, GlobalVariable, Handle, Span};

use super::Executor;
use super::loops::{Loop, Variable};
use super::trace::{Access, Meeting, Memory, Mode, Origin, Repetition, Step};
use super::value::State;
use crate::logic::Effort;

/// A place in shared memory.
pub(super) struct Spot {
    pub global: Handle<GlobalVariable>,
    pub memory: Memory,
    pub steps: Vec<Step>,
    /// That each index is in range, where that is not proved.
    pub in_range: Vec<Cond>,
    pub is_collective: bool,
}

impl Executor<'_, '_> {
    pub(super) fn record(&mut self, spot: Option<Spot>, mode: Mode, span: Span) {
        let Some(Spot { global, memory, steps, in_range, is_collective }) = spot else { return };
        if !self.probing {
            self.trace.accesses.push(Access {
                span,
                global,
                memory,
                mode,
                steps,
                context: self.state.context.clone(),
                in_range,
                is_collective,
                loops: self.around.clone(),
                origins: self.state.origins[memory as usize].clone(),
            });
        }
    }

    /// Passes a barrier that waits, and orders `orders`.
    pub(super) fn barrier(&mut self, orders: Barrier, span: Span) {
        if let Some(survey) = &mut self.survey {
            survey.note(&mut self.logic.terms, &self.state.context, Cond::TRUE);
        }
        if self.probing {
            return;
        }
        let origin = Origin::Barrier(self.trace.barriers.len());
        for memory in Memory::ALL.into_iter().filter(|it| orders.contains(it.barrier())) {
            self.state.origins[memory as usize] = vec![(origin, Cond::TRUE)];
        }
        self.trace.barriers.push(Meeting {
            span,
            context: self.state.context.clone(),
            is_of_subgroup: orders == Barrier::SUB_GROUP,
            loops: self.around.clone(),
        });
    }

    /// Notes that the free atoms from `first` on are uniform if `sources` are.
    pub(super) fn note_uniform(&mut self, first: Atom, sources: &[Atom]) -> Vec<Atom> {
        let terms = &self.logic.terms;
        let made = (first.0..terms.horizon().0).map(Atom).filter(|&atom| terms.is_local(atom));
        let made: Vec<Atom> = made.collect();
        self.trace.sources.extend(made.iter().map(|&atom| (atom, sources.to_vec())));
        made
    }

    /// Notes what makes the atoms uniform that were made, from `first` on, for `result`.
    pub(super) fn note_result(&mut self, first: Atom, result: Value, kind: &Kind) {
        if self.probing || first == self.logic.terms.horizon() {
            return;
        }
        if self.slice.uniformity.is_uniform(result) {
            self.note_uniform(first, &[]);
        } else if let (Kind::Load { .. }, Some(last)) = (kind, self.trace.accesses.last())
            && kind.place().and_then(|place| self.nest[place.root].global) == Some(last.global)
            && (last.memory, last.mode) == (Memory::Workgroup, Mode::Read)
            && last.in_range.is_empty()
        {
            // Two invocations read one value there, unless one of them races with a store.
            let sources = last.indices().flat_map(|index| self.logic.terms.poly_support(index));
            let sources: Vec<Atom> = sources.collect();
            let made = self.note_uniform(first, &sources);
            self.trace.broadcasts.extend(made);
        }
    }

    fn barriers_in(&self, body: RegionId) -> Barrier {
        let mut barriers = Barrier::empty();
        self.nest.walk(body, &mut |op| match self.nest[op].kind {
            Kind::Barrier { memory, waits: true } => barriers |= memory,
            Kind::UniformLoad { .. } => barriers |= Barrier::WORK_GROUP,
            _ => {}
        });
        barriers
    }

    /// Gives `head`, which is that of the iteration `count`, its origins.
    pub(super) fn enter_loop(
        &mut self,
        code: &Loop,
        variables: &[Variable],
        count: Atom,
        head: &mut State,
    ) {
        let (id, barriers) = (self.trace.loops.len(), self.barriers_in(code.body));
        let (back, origins, successors) = Default::default();
        let (atoms, depth) = (code.fork.horizon..code.fork.horizon, code.fork.depth);
        self.trace.loops.push(Repetition {
            atoms,
            count,
            barriers,
            back,
            depth,
            origins,
            successors,
        });
        self.around.push(id);
        let mut first = vec![self.logic.terms.le(count, 0)];
        for variable in variables.iter().filter(|it| it.lacks_formula()) {
            let start = self.probe(|this| this.number(&variable.start));
            first.push(self.logic.terms.eq(variable.atom, &start));
            self.trace.starts.insert(variable.atom, start);
        }
        let (later, terms) = (!first[0], &mut self.logic.terms);
        for memory in Memory::ALL.into_iter().filter(|it| barriers.contains(it.barrier())) {
            let origins = &mut head.origins[memory as usize];
            for (_, cond) in origins.iter_mut() {
                *cond = terms.all(first.iter().copied().chain([*cond]));
            }
            origins.push((Origin::Again(id), later));
        }
    }

    /// Ends the innermost loop, whose back edge is the current state.
    pub(super) fn leave_loop(&mut self, code: &Loop, variables: &[Variable]) {
        let id = self.around.pop().expect("a loop was entered");
        let Repetition { count, barriers, depth, .. } = self.trace.loops[id];
        let mut successors = Vec::new();
        for (variable, next) in variables.iter().zip(code.leaves(&self.state)) {
            let terms = &mut self.logic.terms;
            let sources = &variable.start.support(terms) | &next.support(terms);
            self.trace.sources.insert(variable.atom, sources.into_iter().collect());
            if variable.lacks_formula() && !barriers.is_empty() {
                successors.push((variable.atom, self.number(&next)));
            }
        }

        // The barriers' proof shows that a loop which has some is left by all at once. Any other
        // may end sooner for one invocation, whose values behind it are then its own.
        let terms = &mut self.logic.terms;
        let atoms = code.fork.horizon..terms.horizon();
        let mut exits = Vec::new();
        if barriers.difference(Barrier::SUB_GROUP).is_empty() {
            for &cond in self.state.context.path.iter().skip(code.fork.depth) {
                exits.extend(terms.support(cond).iter());
            }
            for atom in (atoms.start.0..atoms.end.0).map(Atom) {
                self.trace.sources.entry(atom).and_modify(|sources| sources.push(count));
            }
        }
        self.trace.sources.insert(count, exits);

        let mut origins = self.state.origins.clone();
        for origins in &mut origins {
            let context = &self.state.context;
            origins.retain(|&(_, cond)| !self.logic.proves(context, !cond, Effort::Intervals));
        }
        let back = self.state.context.clone();
        self.trace.loops[id] =
            Repetition { atoms, count, barriers, back, depth, origins, successors };
    }

    /// A new atom that may be anything from 0 to `most`.
    pub(super) fn any_up_to(&mut self, most: i128) -> Poly {
        self.logic.terms.free(Source::Control, Range::new(0, most)).into()
    }
}
