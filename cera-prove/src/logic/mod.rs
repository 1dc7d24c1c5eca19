//! Decides statements about integers. It knows nothing of shaders.
//!
//! A goal goes through ever dearer stages: intervals, then z3 with products as opaque variables
//! and lemmas about them, then z3's own nonlinear arithmetic.

mod lemmas;
mod quick;
mod script;
mod solver;

use std::collections::{BTreeSet, HashMap};

use cera_ir::index::{Atom, Cond, Poly, Range, Terms};
pub use solver::{FindSolver, Solver, SolverProgram};

use crate::budget::{Budget, Work};
use quick::Known;
use script::Products;
use solver::Answer;

/// The work that z3 may spend on one query, in its own units.
const LINEAR_WORK: u32 = 1_000_000;
const NONLINEAR_WORK: u32 = 600_000;

/// How hard to try.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effort {
    Intervals,
    Linear,
    WideLinear,
    Nonlinear,
}

/// What is known at one point of an invocation.
#[derive(Clone, Debug, Default)]
pub struct Context {
    /// The branches taken to get here. They tell this point from every other that is still open.
    pub path: Vec<Cond>,
    /// Whatever else is true here.
    pub facts: Vec<Cond>,
}

impl Context {
    pub fn with(&self, conds: impl IntoIterator<Item = Cond>) -> Context {
        Context {
            path: self.path.iter().copied().chain(conds).collect(),
            facts: self.facts.clone(),
        }
    }
}

/// Whether intervals show that `goal` follows from `hypotheses`.
pub fn plainly_implies(terms: &Terms, hypotheses: &[Cond], goal: Cond) -> bool {
    Known::new(terms, hypotheses).implies(terms, goal)
}

pub struct Logic<'a> {
    pub terms: Terms,
    solver: &'a mut Solver,
    /// What holds everywhere.
    axioms: Vec<Cond>,
    base: Known,
    /// The last context asked about. Most goals come in runs that share one.
    recent: (Vec<Cond>, Known),
    /// For each goal, the hypotheses under which it was tried, how hard, and whether it held.
    tried: HashMap<Cond, Vec<(BTreeSet<Cond>, Effort, bool)>>,
}

impl<'a> Logic<'a> {
    pub fn new(terms: Terms, axioms: Vec<Cond>, solver: &'a mut Solver) -> Self {
        let base = Known::new(&terms, &axioms);
        let recent = (Vec::new(), base.with(&terms, &[]));
        Logic { terms, solver, axioms, base, recent, tried: HashMap::new() }
    }

    pub fn budget(&self) -> &Budget {
        &self.solver.budget
    }

    /// Charges the work that has been done on terms. Returns whether more of it is allowed.
    pub fn settle(&mut self) -> bool {
        self.solver.budget.spend(Work::Own, self.terms.take_visits());
        self.solver.budget.allows_work()
    }

    fn recall(&mut self, context: &Context) {
        let hypotheses = [context.facts.as_slice(), &context.path].concat();
        if hypotheses != self.recent.0 {
            let known = self.base.with(&self.terms, &hypotheses);
            self.recent = (hypotheses, known);
        }
    }

    /// Bounds on `poly` in `context`.
    pub fn range(&mut self, context: &Context, poly: &Poly) -> Range {
        self.recall(context);
        self.recent.1.range(&self.terms, poly)
    }

    /// Whether `goal` is shown to hold wherever `context` does.
    pub fn proves(&mut self, context: &Context, goal: Cond, effort: Effort) -> bool {
        if goal == Cond::TRUE {
            return true;
        }
        self.recall(context);
        if self.recent.1.implies(&self.terms, goal) {
            return true;
        }
        if effort == Effort::Intervals {
            return false;
        }
        let hypotheses = self.relevant(context, goal);
        let mut failed = Effort::Intervals;
        for (before, effort, held) in self.tried.get(&goal).into_iter().flatten() {
            if *held && before.is_subset(&hypotheses) {
                return true;
            } else if *before == hypotheses {
                failed = failed.max(*effort);
            }
        }
        let stages = [Effort::Linear, Effort::WideLinear, Effort::Nonlinear];
        let mut stages = stages.into_iter().filter(|&stage| failed < stage && stage <= effort);
        let held = stages
            .any(|stage| matches!(self.ask(&hypotheses, goal, stage, &[], &[]), Answer::Unsat));
        self.tried.entry(goal).or_default().push((hypotheses, effort, held));
        held
    }

    /// As [`proves`](Self::proves), with a query for each hard part of a conjunction.
    pub fn proves_each(&mut self, context: &Context, goal: Cond, effort: Effort) -> bool {
        let mut parts = self.terms.conjuncts(goal);
        parts.retain(|&part| !self.proves(context, part, Effort::Intervals));
        let together = self.terms.all(parts.iter().copied());
        parts.len() > 1 && self.proves(context, together, Effort::Linear)
            || parts.into_iter().all(|part| self.proves(context, part, effort))
    }

    /// For each of `goals`, whether it may still hold. If all may, all are proved.
    pub fn survivors(&mut self, context: &Context, goals: &[Cond]) -> Vec<bool> {
        let hard: Vec<Cond> = goals
            .iter()
            .copied()
            .filter(|&goal| !self.proves(context, goal, Effort::Intervals))
            .collect();
        let open: Vec<Cond> = hard.iter().copied().filter(|&goal| goal != Cond::FALSE).collect();
        let goal = self.terms.all(open.iter().copied());
        let failed: Vec<Cond> = match goal {
            _ if open.len() < hard.len() => vec![Cond::FALSE],
            Cond::TRUE => Vec::new(),
            _ => {
                let hypotheses = self.relevant(context, goal);
                let wanted = if goal == Cond::FALSE { &[] } else { open.as_slice() };
                match self.ask(&hypotheses, goal, Effort::Linear, wanted, &[]) {
                    Answer::Unsat => Vec::new(),
                    Answer::Sat(values) if values.contains(&0) => open
                        .iter()
                        .zip(values)
                        .filter(|pair| pair.1 == 0)
                        .map(|pair| *pair.0)
                        .collect(),
                    _ => open
                        .into_iter()
                        .filter(|&goal| !self.proves(context, goal, Effort::Linear))
                        .collect(),
                }
            }
        };
        goals.iter().map(|goal| !failed.contains(goal)).collect()
    }

    /// Values of `wanted` with which `context` holds and `goal` does not.
    pub fn counterexample(
        &mut self,
        context: &Context,
        goal: Cond,
        wanted: &[Poly],
    ) -> Option<Vec<i128>> {
        let atoms: Vec<Atom> = wanted.iter().flat_map(Poly::atoms).collect();
        let hypotheses = self.relevant(context, goal);
        let Answer::Sat(values) = self.ask(&hypotheses, goal, Effort::Nonlinear, &[], &atoms)
        else {
            return None;
        };
        let values: HashMap<Atom, i128> = atoms.into_iter().zip(values).collect();
        let value =
            |poly: &Poly| Range::of(poly.terms(), &mut |atom| Range::point(values[&atom])).lo;
        Some(wanted.iter().map(value).collect())
    }

    /// The path, and the facts that are tied to it or to `goal` by a loop's variable or by data.
    fn relevant(&mut self, context: &Context, goal: Cond) -> BTreeSet<Cond> {
        let mut chosen: BTreeSet<Cond> = context.path.iter().copied().collect();
        let mut locals = |cond: Cond| -> Vec<Atom> {
            let support = self.terms.support(cond);
            support.iter().copied().filter(|&atom| self.terms.is_local(atom)).collect()
        };
        let mut reached: BTreeSet<Atom> =
            chosen.iter().chain([&goal]).flat_map(|&cond| locals(cond)).collect();
        let mut rest: Vec<_> =
            context.facts.iter().rev().map(|&fact| (fact, locals(fact))).collect();
        loop {
            let before = rest.len();
            rest.retain(|(fact, atoms)| {
                let tied = atoms.is_empty() || atoms.iter().any(|atom| reached.contains(atom));
                if tied {
                    chosen.insert(*fact);
                    reached.extend(atoms);
                }
                !tied
            });
            if rest.len() == before {
                return chosen;
            }
        }
    }

    fn ask(
        &mut self,
        hypotheses: &BTreeSet<Cond>,
        goal: Cond,
        stage: Effort,
        conds: &[Cond],
        atoms: &[Atom],
    ) -> Answer {
        if !(self.settle() && self.solver.budget.allows_queries()) {
            return Answer::Unknown;
        }
        let mut asserted: Vec<Cond> = hypotheses.iter().copied().collect();
        let known = self.base.with(&self.terms, &asserted);
        let (products, work) = match stage {
            Effort::Nonlinear => (Products::Exact, NONLINEAR_WORK),
            _ => (Products::Opaque, LINEAR_WORK),
        };
        if products == Products::Opaque {
            let wide = stage == Effort::WideLinear;
            let given = [self.axioms.as_slice(), &asserted];
            asserted.extend(lemmas::lemmas(&mut self.terms, &known, given, goal, wide));
        }
        asserted.extend(self.axioms.iter().chain([&!goal]));
        let script = script::script(&self.terms, &known, &asserted, atoms, products);
        let wanted = conds.iter().map(|&cond| script::cond(cond));
        let wanted: Vec<String> = wanted.chain(atoms.chunks(1).map(script::name)).collect();
        tracing::trace!("query:\n{script}");
        let (answer, spent) = self.solver.check(&script, work, &wanted);
        let (hypotheses, bytes) = (hypotheses.len(), script.len());
        tracing::debug!(?stage, hypotheses, bytes, ?answer, spent, "asked the solver");
        answer
    }
}
