//! Shows that a launch with no workgroup has no element to write.

use cera_contract::Access;
use cera_ir::index::{Cond, Terms};

use super::unwritten_in;
use crate::launch::Launch;
use crate::logic::{Context, Effort, Logic, Solver};
use crate::symbolic::{Analysis, Obligation, Task};

/// Leaves open each `write` buffer that may have elements although the dispatch is empty.
pub fn idle_launch<'s>(task: Task, solver: &'s mut Solver) -> Analysis<'s> {
    let _span = tracing::debug_span!("idle").entered();
    let (subject, nest, mut terms) = (task.subject, task.nest, Terms::new());
    let (launch, axioms) = Launch::idle(subject, task.ceiling, &mut terms);
    let (mut logic, mut open) = (Logic::new(terms, axioms, solver), Vec::new());
    let bindings = subject.contract.bindings.iter().zip(&launch.stated_lens).enumerate();
    for (index, (binding, len)) in bindings.filter(|it| it.1.0.access == Access::Write) {
        let Some(len) = len.as_ref().filter(|_| binding.buffer().is_some()) else { continue };
        let (goal, mut context) = (logic.terms.le(len, 0), Context::default());
        let is_proved = launch.groups.iter().all(|count| {
            context.path = vec![logic.terms.le(count, 0)];
            context.path == [Cond::FALSE] || logic.proves(&context, goal, Effort::Nonlinear)
        });
        if is_proved {
            continue;
        }
        let mut stores = Vec::new();
        nest.walk(nest.body, &mut |op| {
            let place = nest[op].kind.place().filter(|_| nest[op].kind.writes());
            if place
                .and_then(|it| subject.binding(nest[it.root].global?))
                .is_some_and(|it| it.0 == index)
            {
                stores.push(nest[op].span);
            }
        });
        open.push(Obligation { context, ..unwritten_in(subject, index, stores, goal) });
    }
    Analysis { logic, launch, trace: Default::default(), open, stop: None, is_cut_short: false }
}
