//! Runs the middle IR on symbols, and tries to prove each index, division and loop as it meets them.
//!
//! One run stands for any invocation of any launch that passes validation ([`Launch`]). An integer
//! is a polynomial that equals it modulo 2³², and its wrap-around is dropped only where it is proved
//! not to happen ([`integer`]). What is loaded from memory that the kernel writes, or lies outside
//! the [`Slice`], is *havoc*: a new atom that can be any value of its type.
//!
//! ```text
//! let row = id.x / n;             row = q, where id.x = q*n + r and 0 <= r < n     requires n > 0
//! if row >= rows { return; }      the path gains q < rows
//! y[row * n + id.x % n] = 0.0;    requires 0 <= q*n + r < rows*n
//! ```
//!
//! An obligation that is not proved is never assumed afterwards, so each verdict holds by itself.

mod control;
mod cycles;
mod float;
mod houdini;
mod inputs;
mod integer;
mod loops;
mod memory;
mod obligation;
mod pure;
mod record;
mod slice;
mod termination;
mod texture;
pub mod trace;
mod unknowns;
mod value;

use std::collections::{BTreeSet, HashMap};

use cera_contract::Property;
use cera_ir::index::{Atom, Cond, Poly, Terms};
use cera_ir::{Def, Nest, Target, VariableId};
use naga::{GlobalVariable, Handle, Span};

pub use self::obligation::{Doubt, MOST_FAILURES, Obligation};
pub use self::slice::Slice;
use self::trace::{Origin, Trace};
use self::value::{State, Sym};
use crate::budget::SPENT;
use crate::launch::Launch;
use crate::limits::Ceiling;
use crate::logic::{Context, Effort, Logic, Solver};
use crate::subject::Subject;

/// The most ops that one run follows.
const MOST_STEPS: usize = 2_000_000;

/// What one run found.
pub struct Analysis<'a> {
    pub logic: Logic<'a>,
    pub launch: Launch,
    pub trace: Trace,
    /// The obligations that were not proved.
    pub open: Vec<Obligation>,
    /// What ended the run early. Then nothing is proved.
    pub stop: Option<(&'static str, Span)>,
    /// Whether it ended as all that was sought was open. Then nothing is proved either.
    pub is_cut_short: bool,
}

/// What to assume, and how far to go.
#[derive(Clone, Copy)]
pub struct Task<'a> {
    pub subject: &'a Subject<'a>,
    pub nest: &'a Nest,
    pub slice: &'a Slice,
    pub ceiling: &'a Ceiling,
    /// If there are any, the run ends once each of these has an open obligation.
    pub sought: &'a [Property],
    /// Whether the header's `Assumes:` lines are taken as given.
    pub assumes: bool,
    /// Whether the workgroup may be one beyond the dispatch. Then nothing is proved.
    pub is_beyond: bool,
}

impl Task<'_> {
    pub fn run<'s>(self, solver: &'s mut Solver) -> Analysis<'s> {
        self.execute(solver, None).0
    }

    /// The symbols that bear on an index, a division or a loop. Only they need a limit.
    pub fn relevant_symbols(self, solver: &mut Solver) -> BTreeSet<String> {
        let (analysis, survey) = self.execute(solver, Some(Survey::default()));
        let Survey { mut needed, mut sources } = survey.unwrap_or_default();
        while let Some(more) = needed.iter().find_map(|atom| sources.remove(atom)) {
            needed.extend(more);
        }
        let Launch { lens, groups, size, slots, textures, views, .. } = &analysis.launch;
        let extents = views.iter().flatten().flat_map(|it| &it.axes).map(|it| &it.extent);
        let lens = lens.iter().chain(extents);
        let lens: Vec<_> = lens.chain(textures.iter().flatten().flat_map(|it| &it.axes)).collect();
        let terms = &analysis.logic.terms;
        needed.extend(
            lens.into_iter().chain(groups).chain(size).flat_map(|poly| terms.poly_support(poly)),
        );
        let slots = self.subject.slots.iter().zip(slots);
        let relevant = slots.filter(|(_, value)| !terms.poly_support(value).is_disjoint(&needed));
        relevant.map(|(slot, _)| slot.name.clone()).collect()
    }

    fn execute<'s>(
        self,
        solver: &'s mut Solver,
        survey: Option<Survey>,
    ) -> (Analysis<'s>, Option<Survey>) {
        let mut terms = Terms::new();
        let (mut launch, mut axioms) = Launch::new(self.subject, &[], self.ceiling, &mut terms);
        launch.assumed.retain(|_| self.assumes);
        if self.is_beyond {
            launch.widen(&mut terms, &mut axioms);
        }
        let mut logic = Logic::new(terms, axioms, solver);
        let (is_cut_short, open, stop, survey, mut trace) = {
            let mut executor = Executor::new(self, &launch, &mut logic, survey);
            executor.run();
            (
                executor.has_stopped() && executor.stop.is_none(),
                executor.open,
                executor.stop,
                executor.survey,
                executor.trace,
            )
        };
        trace.finish(&logic.terms, &launch.group_id, &launch.local_id);
        (Analysis { logic, launch, trace, open, stop, is_cut_short }, survey)
    }
}

/// What a run that proves nothing finds to bear on a verdict.
#[derive(Default)]
struct Survey {
    needed: BTreeSet<Atom>,
    /// What each loop variable is made from.
    sources: HashMap<Atom, Vec<Atom>>,
}

impl Survey {
    /// Notes that `goal` and the path to it bear on a verdict.
    fn note(&mut self, terms: &mut Terms, context: &Context, goal: Cond) {
        for &cond in context.path.iter().chain([&goal]) {
            self.needed.extend(terms.support(cond).iter());
        }
    }
}

struct Executor<'a, 's> {
    subject: &'a Subject<'a>,
    nest: &'a Nest,
    slice: &'a Slice,
    launch: &'a Launch,
    logic: &'a mut Logic<'s>,
    state: State,
    /// What each value of the slice was when it was last defined. One table serves all paths,
    /// since a value is used only where its definition has run.
    values: Vec<Sym>,
    /// The states that have left their regions, and wait for the ops that they go behind.
    jumps: Vec<(Target, State)>,
    /// Whether this pass only explores: it asks no solver and records no obligation.
    probing: bool,
    sought: &'a [Property],
    is_beyond: bool,
    trace: Trace,
    /// The loops of the trace that are being run, outermost first.
    around: Vec<usize>,
    survey: Option<Survey>,
    /// The atoms that probes have loaded from the invocation's own memory.
    loaded: BTreeSet<Atom>,
    array_lengths: HashMap<Handle<GlobalVariable>, Poly>,
    subgroups: [Option<(Poly, Poly)>; 2],
    steps: usize,
    open: Vec<Obligation>,
    stop: Option<(&'static str, Span)>,
}

impl<'a, 's> Executor<'a, 's> {
    fn new(
        Task { subject, nest, slice, sought, is_beyond, .. }: Task<'a>,
        launch: &'a Launch,
        logic: &'a mut Logic<'s>,
        survey: Option<Survey>,
    ) -> Self {
        let zero = |&variable: &VariableId| {
            Sym::zero(&nest.module, &nest.module.types[nest[variable].ty].inner)
        };
        Executor {
            subject,
            nest,
            slice,
            launch,
            logic,
            state: State {
                cells: slice.memory.iter().map(zero).collect(),
                origins: [(); 3].map(|()| vec![(Origin::Start, Cond::TRUE)]),
                ..State::default()
            },
            values: vec![Sym::Other; nest.values.len()],
            jumps: Vec::new(),
            probing: survey.is_some(),
            sought,
            is_beyond,
            trace: Trace::default(),
            around: Vec::new(),
            survey,
            loaded: BTreeSet::new(),
            array_lengths: HashMap::new(),
            subgroups: [None, None],
            steps: 0,
            open: Vec::new(),
            stop: None,
        }
    }

    fn run(&mut self) {
        let nest = self.nest;
        for (index, value) in nest.values.iter().enumerate() {
            if let Def::BuiltIn(which, axis) = value.def {
                self.values[index] = self.built_in(which, axis);
            }
        }
        let (prologue, code) = nest[nest.body].ops.split_at(self.slice.prologue);
        let survey = self.survey.take();
        self.probe(|this| this.ops(prologue));
        self.survey = survey;
        self.ops(code);
        assert!(self.jumps.iter().all(|jump| jump.0 == Target::Return), "a jump has not arrived");
    }

    /// Does `work` only to see what comes of it: nothing is proved, and no jump arrives.
    fn probe<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let (probing, jumps) = (std::mem::replace(&mut self.probing, true), self.jumps.len());
        let result = work(self);
        self.probing = probing;
        self.jumps.truncate(jumps);
        result
    }

    fn effort(&self, wanted: Effort) -> Effort {
        if self.probing { Effort::Intervals } else { wanted }
    }

    fn give_up(&mut self, why: &'static str, span: Span) {
        self.stop.get_or_insert((why, span));
    }

    /// Ends the run if it has had all the work that it may.
    fn check_budget(&mut self, span: Span) {
        if self.steps > MOST_STEPS {
            self.give_up("the kernel is too large to follow", span);
        } else if !self.logic.settle() {
            self.give_up(SPENT, span);
        }
    }

    fn has_stopped(&self) -> bool {
        let is_open = |&property: &Property| {
            self.open.iter().any(|open| open.site.property == property && !open.is_allowed)
        };
        self.stop.is_some() || !self.sought.is_empty() && self.sought.iter().all(is_open)
    }
}
