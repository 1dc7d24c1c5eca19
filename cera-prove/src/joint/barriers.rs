//! Shows that the invocations of a workgroup reach each barrier together.
//!
//! Take two that are in the same iteration of each loop around a barrier. It is enough that
//! whenever the first reaches the barrier, or the back edge of such a loop, so does the second.
//! Most often nothing on the way there varies, and no solver is asked.
//!
//! ```text
//! if 64*g + l >= n { return; }        given 64*g + l < n, show 64*g + l' < n
//! workgroupBarrier();                 which holds if n % 64 = 0
//! ```

use cera_contract::Property;
use cera_ir::index::{Cond, Substitution};
use naga::Span;

use super::Joint;
use crate::logic::Effort;
use crate::symbolic::{MOST_FAILURES, Obligation};

impl Joint<'_, '_> {
    /// The barriers that are not shown to be reached together, and one for which that is shown
    /// only if workgroup memory has no race.
    pub(super) fn barriers(&mut self) -> (Vec<Obligation>, Option<Span>) {
        let (trace, mut open, mut broadcast) = (self.trace, Vec::<Obligation>::new(), None);
        let mut twin = Substitution::renaming(|atom| trace.varies(atom));
        let inside = self.launch.is_inside(&mut self.logic.terms);
        let inside = twin.conds(&mut self.logic.terms, &inside);
        for barrier in &trace.barriers {
            let mut given = inside.clone();
            if let Some(id) = trace.subgroup.filter(|_| barrier.is_of_subgroup) {
                let other = twin.atom(&mut self.logic.terms, id);
                given.push(self.logic.terms.eq(id, other));
            }
            let back_edges = barrier.loops.iter().map(|&id| &trace.loops[id].back);
            for context in [&barrier.context].into_iter().chain(back_edges) {
                let terms = &mut self.logic.terms;
                let path = terms.all(context.path.iter().copied());
                if terms.support(path).iter().any(|&atom| trace.is_broadcast(atom)) {
                    broadcast.get_or_insert(barrier.span);
                }
                let goal = twin.cond(terms, path);
                if goal == path || path == Cond::FALSE {
                    continue;
                }
                let context = context.with(given.iter().copied());
                let failures = open.iter().filter(|it| !it.is_allowed).count();
                let effort =
                    if failures < MOST_FAILURES { Effort::Nonlinear } else { Effort::Intervals };
                let obligation = Obligation::new(Property::Barriers, barrier.span, goal);
                if open.iter().all(|it| it.site != obligation.site)
                    && !self.logic.proves(&context, goal, effort)
                {
                    let is_allowed = self.subject.allows(obligation.site);
                    open.push(Obligation { context, is_allowed, ..obligation });
                }
            }
        }
        (open, broadcast)
    }
}
