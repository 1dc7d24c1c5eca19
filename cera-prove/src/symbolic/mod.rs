//! Runs the IR on symbols, and tries to prove each index, division and loop as it meets them.

mod expression;
mod integer;
mod invariants;
mod launch;
mod loops;
mod memory;
mod size;
mod statement;
mod value;
mod writes;

use std::collections::{BTreeSet, HashMap};

use cera_contract::Expr;
use naga::valid::FunctionInfo;
use naga::{AddressSpace, Arena, Expression, Function, GlobalVariable, Handle, Span, TypeInner};

pub use launch::Launch;

use super::budget::SPENT;
use super::limits::Ceiling;
use super::logic::{Atom, Cond, Context, Effort, Logic, Poly, Solver, Terms};
use super::slice::{Node, Owner};
use super::subject::Subject;
use cera_interp::{Property, Site};
use value::{State, Value};

/// The most expressions and statements that one run follows.
const MOST_STEPS: usize = 2_000_000;
/// Once this many obligations of one property are open, the solver is spared the rest.
const MOST_FAILURES: usize = 4;

/// Why an obligation can be neither proved nor refuted.
#[derive(Clone, Debug, PartialEq)]
pub enum Doubt {
    Data,
    /// The buffer of this name has no stated length.
    NoLength(String),
    Texture,
}

/// Something that must hold at a site.
#[derive(Clone, Debug)]
pub struct Obligation {
    pub site: Site,
    pub goal: Cond,
    pub context: Context,
    pub doubt: Option<Doubt>,
}

impl Obligation {
    fn new(property: Property, span: Span, goal: Cond) -> Self {
        Obligation { site: Site { property, span }, goal, context: Context::default(), doubt: None }
    }
}

/// What one run found.
pub struct Analysis<'a> {
    pub logic: Logic<'a>,
    pub launch: Launch,
    /// The obligations that were not proved.
    pub open: Vec<Obligation>,
    /// What ended the run early. Then nothing is proved.
    pub stop: Option<(&'static str, Span)>,
}

/// What to assume, and how far to go.
#[derive(Clone, Copy)]
pub struct Task<'a> {
    pub subject: &'a Subject<'a>,
    pub ceiling: &'a Ceiling,
    /// Conditions to assume beside the header's.
    pub extra: &'a [Expr],
    /// Whether to end at the first open obligation.
    pub hasty: bool,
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
        let Launch { lens, groups, size, slots, .. } = &analysis.launch;
        let terms = &analysis.logic.terms;
        needed.extend(
            lens.iter().chain(groups).chain(size).flat_map(|poly| terms.poly_support(poly)),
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
        let (launch, axioms) = Launch::new(self.subject, self.extra, self.ceiling, &mut terms);
        let mut logic = Logic::new(terms, axioms, solver);
        let (open, stop, survey) = {
            let mut executor = Executor::new(self, &launch, &mut logic, survey);
            executor.run();
            (executor.open, executor.stop, executor.survey)
        };
        (Analysis { logic, launch, open, stop }, survey)
    }
}

#[derive(Default)]
struct Survey {
    needed: BTreeSet<Atom>,
    /// What each loop variable is made from.
    sources: HashMap<Atom, Vec<Atom>>,
}

/// One call of a function, or the module's constant expressions.
struct Frame<'a> {
    expressions: &'a Arena<Expression>,
    function: Option<(&'a Function, &'a FunctionInfo)>,
    owner: Owner,
    arguments: Vec<Value>,
    /// The expressions emitted so far. Each is used only where its statement has run.
    values: Vec<Option<Value>>,
    /// Where its locals start among the state's cells.
    cells: usize,
}

impl<'a> Frame<'a> {
    fn global(subject: &'a Subject) -> Self {
        let expressions = &subject.module.global_expressions;
        Frame {
            expressions,
            function: None,
            owner: None,
            arguments: Vec::new(),
            values: Vec::new(),
            cells: 0,
        }
    }

    fn ty(&self, subject: &'a Subject, handle: Handle<Expression>) -> &'a TypeInner {
        let resolution = match self.function {
            Some((_, info)) => &info[handle].ty,
            None => &subject.info[handle],
        };
        resolution.inner_with(&subject.module.types)
    }
}

struct Executor<'a, 's> {
    subject: &'a Subject<'a>,
    launch: &'a Launch,
    logic: &'a mut Logic<'s>,
    state: State,
    /// Whether this pass only explores: it asks no solver and records no obligation.
    probing: bool,
    hasty: bool,
    survey: Option<Survey>,
    /// The atoms that probes have loaded from variables.
    read: BTreeSet<Atom>,
    array_lengths: HashMap<Handle<GlobalVariable>, Poly>,
    subgroups: [Option<(Poly, Poly)>; 2],
    steps: usize,
    open: Vec<Obligation>,
    stop: Option<(&'static str, Span)>,
}

impl<'a, 's> Executor<'a, 's> {
    fn new(
        task: Task<'a>,
        launch: &'a Launch,
        logic: &'a mut Logic<'s>,
        survey: Option<Survey>,
    ) -> Self {
        Executor {
            subject: task.subject,
            launch,
            logic,
            state: State::default(),
            probing: survey.is_some(),
            hasty: task.hasty,
            survey,
            read: BTreeSet::new(),
            array_lengths: HashMap::new(),
            subgroups: [None, None],
            steps: 0,
            open: Vec::new(),
            stop: None,
        }
    }

    fn run(&mut self) {
        let subject = self.subject;
        if size::written_out(subject.module) > MOST_STEPS {
            return self.give_up(
                "the kernel is too large once its calls are written out",
                Span::UNDEFINED,
            );
        }
        for (handle, global) in subject.module.global_variables.iter() {
            let mut value = Value::Other;
            if global.space == AddressSpace::Private && subject.slice.has(Node::Private(handle)) {
                value = Value::zero(subject.module, &subject.module.types[global.ty].inner);
                if let Some(init) = global.init.map(|init| self.constant(init)) {
                    value = value.replaced(&mut self.logic.terms, &init);
                }
            }
            self.state.cells.push(value);
        }
        let function = &subject.module.entry_points[0].function;
        let inputs =
            function.arguments.iter().map(|input| self.input(input.ty, input.binding.as_ref()));
        let inputs = inputs.collect();
        self.call(None, inputs);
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
        self.stop.is_some() || self.hasty && !self.open.is_empty()
    }

    /// Tells a survey that `goal` and the current path bear on a verdict.
    fn note(&mut self, goal: Cond) {
        if let Some(survey) = &mut self.survey {
            for &cond in self.state.context.path.iter().chain([&goal]) {
                survey.needed.extend(self.logic.terms.support(cond).iter());
            }
        }
    }

    /// Proves the obligation, or else records it as open. Each of `shortcuts` implies it.
    ///
    /// Returns which of them held, or their count if only the obligation itself did.
    fn require(&mut self, mut obligation: Obligation, shortcuts: &[Cond]) -> Option<usize> {
        self.note(obligation.goal);
        let failures =
            self.open.iter().filter(|open| open.site.property == obligation.site.property);
        let most = match failures.count() {
            _ if self.probing => Effort::Intervals,
            MOST_FAILURES.. => Effort::Intervals,
            _ if obligation.doubt.is_some() => Effort::WideLinear,
            _ => Effort::Nonlinear,
        };
        let own = shortcuts.len();
        let mut attempts: Vec<(usize, Effort)> = Vec::new();
        attempts.extend((0..=own).map(|way| (way, Effort::Intervals)));
        for effort in [Effort::Linear, Effort::WideLinear] {
            attempts.extend((0..=own).map(|way| (way, effort)));
        }
        attempts.push((own, Effort::Nonlinear));
        for (way, effort) in attempts.into_iter().filter(|attempt| attempt.1 <= most) {
            if effort == Effort::Nonlinear && self.rests_on_data(obligation.goal) {
                break;
            }
            let goal = shortcuts.get(way).copied().unwrap_or(obligation.goal);
            if self.logic.proves(&self.state.context, goal, effort) {
                return Some(way);
            }
        }
        if !self.probing && self.rests_on_data(obligation.goal) {
            obligation.doubt = Some(Doubt::Data);
        }
        self.leave_open(obligation);
        None
    }

    /// Whether `goal` is about data, or about a loop variable whose bound is data.
    fn rests_on_data(&mut self, goal: Cond) -> bool {
        let (terms, context) = (&mut self.logic.terms, &self.state.context);
        let ours = terms.support(goal);
        let mut variables: BTreeSet<Atom> =
            ours.iter().copied().filter(|&atom| terms.is_local(atom)).collect();
        let mut tied = terms.has_data(&ours);
        // The path bounds the variables of the loops that still run, and facts those of the others.
        for conds in [&context.path, &context.facts] {
            let supports: Vec<_> = conds.iter().map(|&cond| terms.support(cond)).collect();
            tied |= supports.iter().any(|it| terms.has_data(it) && !it.is_disjoint(&variables));
            variables.retain(|atom| !supports.iter().any(|it| it.contains(atom)));
        }
        tied
    }

    fn leave_open(&mut self, obligation: Obligation) {
        if !self.probing
            && self
                .open
                .iter()
                .all(|open| open.site != obligation.site || open.doubt != obligation.doubt)
        {
            self.open.push(Obligation { context: self.state.context.clone(), ..obligation });
        }
    }
}
