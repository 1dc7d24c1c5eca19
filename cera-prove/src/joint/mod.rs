//! The properties that are about more than one invocation. They read the [`Trace`] of a run.
//!
//! [`barriers`] and [`races`] use the *two-thread reduction* of GPUVerify (Betts et al.): what
//! holds of two arbitrary invocations holds of all. The second is the first with its atoms renamed.
//! [`coverage`] goes the other way, from an element to an invocation that writes it.
//!
//! All three take an index that is out of range to name no element: that is a fault of bounds.

mod barriers;
mod chains;
mod coverage;
mod digits;
mod equations;
mod intervals;
mod races;
mod stamps;

use cera_contract::Property;
use cera_ir::index::{Cond, Poly, Substitution, Terms};

pub use self::coverage::{idle_launch, short_dispatch};
use crate::launch::Launch;
use crate::logic::{Context, Effort, Logic};
use crate::subject::Subject;
use crate::symbolic::trace::{Access, Trace};
use crate::symbolic::{Analysis, Doubt, Obligation};
use crate::view::View;

/// What these proofs work with.
struct Joint<'a, 's> {
    subject: &'a Subject<'a>,
    launch: &'a Launch,
    trace: &'a Trace,
    logic: &'a mut Logic<'s>,
}

impl<'a, 's> Joint<'a, 's> {
    fn of(subject: &'a Subject, analysis: &'a mut Analysis<'s>) -> Self {
        let Analysis { logic, launch, trace, .. } = analysis;
        chains::chain_divisions(&mut logic.terms, &mut trace.accesses);
        Joint { subject, launch, trace, logic }
    }

    /// The coordinates of `access`, if it is shown to be to an element of `view`.
    fn coordinates_in(&mut self, view: &View, access: &Access) -> Option<Vec<Poly>> {
        let coordinates = view.coordinates(access.index_in(&view.len)?)?;
        let inside = view.contains(&mut self.logic.terms, &coordinates);
        self.logic.proves_each(&access.known(), inside, Effort::WideLinear).then_some(coordinates)
    }
}

/// Adds what is not proved of `properties` to the open obligations of `analysis`, but for the
/// length of the dispatch. Gives the atomic reads that may race with an update.
pub fn prove(
    subject: &Subject,
    analysis: &mut Analysis,
    properties: &[Property],
) -> Vec<Obligation> {
    let (mut open, mut unfenced) = (Vec::new(), Vec::new());
    if analysis.stop.is_some() {
        return unfenced;
    }
    let mut joint = Joint::of(subject, analysis);
    if properties.iter().any(|it| matches!(it, Property::Races | Property::Barriers)) {
        let _span = tracing::debug_span!("races").entered();
        let (barriers, broadcast) = joint.barriers();
        let races;
        (races, unfenced) = joint.races();
        // Each of the two proofs may take the other's result for granted, up to the first fault.
        let first = |open: &[Obligation]| open.iter().find(|it| !it.is_allowed).map(|it| it.site);
        let needs = |property, span, other| Obligation {
            doubt: Some(Doubt::Needs(other)),
            ..Obligation::new(property, span, Cond::FALSE)
        };
        match (first(&barriers), first(&races), broadcast) {
            (Some(site), None, _) if joint.trace.accesses.iter().any(races::is_ordered) => {
                open.push(needs(Property::Races, site.span, Property::Barriers));
            }
            (None, Some(_), Some(span)) => {
                open.push(needs(Property::Barriers, span, Property::Races));
            }
            _ => {}
        }
        open.extend(barriers.into_iter().chain(races));
    }
    if properties.contains(&Property::Coverage) {
        open.extend(tracing::debug_span!("coverage").in_scope(|| joint.unwritten()));
    }
    analysis.open.extend(open);
    unfenced
}

/// That two invocations' ids are not all equal.
fn differ(terms: &mut Terms, twin: &mut Substitution, ids: &[Poly]) -> Cond {
    let same = ids.iter().map(|id| {
        let other = twin.poly(terms, id);
        terms.eq(id, other)
    });
    let same: Vec<Cond> = same.collect();
    !terms.all(same)
}

/// `context` and what `twin` makes of `other`, together.
fn both(terms: &mut Terms, context: &Context, twin: &mut Substitution, other: &Context) -> Context {
    let mut context = context.with(twin.conds(terms, &other.path));
    context.facts.extend(twin.conds(terms, &other.facts));
    context
}
