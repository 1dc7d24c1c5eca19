//! Discharges the conditions of [`cera_ir::termination`] with the solver.

use cera_interp::Property;
use cera_ir::index::{Cond, Poly};
use cera_ir::termination::{Judge, Measure, ends_among};

use super::Executor;
use super::loops::{Loop, Variable};
use super::obligation::{Doubt, Obligation};
use super::value::State;
use crate::logic::{Context, Effort, Logic};

/// Any iteration that is followed by another.
struct Iteration<'a, 's> {
    logic: &'a mut Logic<'s>,
    /// What holds on its back edge.
    context: &'a Context,
    /// By how much each measure grows in it.
    gains: Vec<Poly>,
    /// The measures that have been shown not to retreat.
    steady: Vec<Measure>,
}

impl Iteration<'_, '_> {
    fn advance(&self, measure: Measure) -> Poly {
        &self.gains[measure.carried] * if measure.rises { 1 } else { -1 }
    }
}

impl Judge for Iteration<'_, '_> {
    /// What is shown holds in every launch within the proof's limits.
    type Condition = ();

    fn never_retreats(&mut self, measure: Measure) -> bool {
        let goal = self.logic.terms.not_negative(&self.advance(measure));
        let holds = self.logic.proves(self.context, goal, Effort::Linear);
        self.steady.extend(holds.then_some(measure));
        holds
    }

    fn one_advances(&mut self, measures: &[Measure]) -> Option<()> {
        // The dearest query is not spent on a measure that may well retreat.
        measures.iter().all(|measure| self.steady.contains(measure)).then_some(())?;
        let advances: Vec<Poly> = measures.iter().map(|&it| self.advance(it)).collect();
        let terms = &mut self.logic.terms;
        let goals: Vec<Cond> = advances.into_iter().map(|advance| terms.lt(0, advance)).collect();
        let goal = terms.any(goals);
        self.logic.proves(self.context, goal, Effort::Nonlinear).then_some(())
    }

    fn or_else(&mut self, (): (), _: impl FnOnce(&mut Self) -> Option<()>) {}
}

impl Executor<'_, '_> {
    /// Shows that the iteration from `head` to the current state cannot repeat for ever, or else
    /// leaves that open.
    pub(super) fn show_termination(&mut self, code: &Loop, variables: &[Variable], head: &State) {
        if self.state.is_dead() || self.has_stopped() || self.is_beyond {
            return;
        }
        // Houdini has shown that an affine variable gains exactly its step.
        let fixed_gain = |it: &Variable| it.step.as_ref()?.constant().filter(|_| it.is_affine);
        let gains = match variables.iter().find_map(fixed_gain) {
            Some(step) => vec![step.into()],
            None => {
                let values = code.leaves(head).into_iter().zip(code.leaves(&self.state));
                let measures = (variables.iter().zip(values))
                    .filter(|(it, _)| it.controls_exit || it.is_live && it.step.is_none());
                measures.map(|(_, (now, next))| -&self.number(&now) + self.number(&next)).collect()
            }
        };
        let (logic, context) = (&mut *self.logic, &self.state.context);
        let mut iteration = Iteration { logic, context, gains, steady: Vec::new() };
        if ends_among(0..iteration.gains.len(), &mut iteration).is_some()
            // With no measure, it still ends if no iteration is followed by another.
            || iteration.steady.is_empty() && iteration.logic.proves(context, Cond::FALSE, Effort::Nonlinear)
        {
            return;
        }

        // A launch in which nothing changes is the likeliest to be caught going round.
        let Iteration { logic: Logic { terms, .. }, gains, .. } = iteration;
        let changes: Vec<Cond> = gains.iter().map(|gain| !terms.eq(gain, 0)).collect();
        let from_data = context.path.iter().skip(head.context.path.len()).any(|&guard| {
            let support = terms.support(guard);
            terms.has_data(&support)
        });
        let span = self.nest[code.op].span;
        let obligation = Obligation::new(Property::Termination, span, terms.any(changes));
        self.leave_open(Obligation { doubt: from_data.then_some(Doubt::Data), ..obligation });
    }
}
