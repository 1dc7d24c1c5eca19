//! What must hold at an index, a division or a loop, and how hard that is tried.

use std::collections::BTreeSet;

use cera_interp::{Property, Site};
use cera_ir::index::{Atom, Cond, Poly};
use naga::Span;

use super::Executor;
use crate::logic::{Context, Effort};

/// Once this many obligations of one property are open, the solver is spared the rest.
pub const MOST_FAILURES: usize = 4;

/// Why an obligation can be neither proved nor refuted.
#[derive(Clone, Debug, PartialEq)]
pub enum Doubt {
    Data,
    /// The buffer of this name has no stated length.
    NoLength(String),
    /// Nor has the texture of this name a stated size.
    NoShape(String),
    /// Two invocations may use one word of this buffer, whose parts are not told apart.
    SharedWord(String),
    /// It rests on another property, which is not proved.
    Needs(Property),
}

/// Something that must hold at a site.
#[derive(Clone, Debug)]
pub struct Obligation {
    pub site: Site,
    pub goal: Cond,
    pub context: Context,
    pub doubt: Option<Doubt>,
    /// The other access of a race.
    pub other: Option<Span>,
    /// The workgroup of the second invocation, where there is one.
    pub other_group: Option<[Poly; 3]>,
    /// The buffer whose coverage it is about.
    pub binding: Option<usize>,
    /// The axis along which the dispatch may be short.
    pub axis: Option<usize>,
    /// Whether a comment in the code excuses it.
    pub is_allowed: bool,
}

impl Obligation {
    pub fn new(property: Property, span: Span, goal: Cond) -> Self {
        let (context, doubt, other, other_group, binding, axis, is_allowed) = Default::default();
        let site = Site { property, span };
        Obligation { site, goal, context, doubt, other, other_group, binding, axis, is_allowed }
    }
}

impl Executor<'_, '_> {
    /// Proves the obligation, or else records it as open. Each of `shortcuts` implies it.
    ///
    /// Returns which of them held, or their count if only the obligation itself did.
    pub(super) fn require(
        &mut self,
        mut obligation: Obligation,
        shortcuts: &[Cond],
    ) -> Option<usize> {
        if let Some(survey) = &mut self.survey {
            survey.note(&mut self.logic.terms, &self.state.context, obligation.goal);
        }
        let property = obligation.site.property;
        let failures = self.open.iter().filter(|it| it.site.property == property && !it.is_allowed);
        let most = match failures.count() {
            _ if self.probing || self.is_beyond && property == Property::Bounds => {
                Effort::Intervals
            }
            _ if self.is_beyond => Effort::Linear,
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
        if !self.probing && !self.is_beyond && self.rests_on_data(obligation.goal) {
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

    pub(super) fn leave_open(&mut self, obligation: Obligation) {
        if !(self.probing || self.is_beyond)
            && self
                .open
                .iter()
                .all(|open| open.site != obligation.site || open.doubt != obligation.doubt)
        {
            let Obligation { site, doubt, .. } = &obligation;
            tracing::debug!(?site, ?doubt, "left an obligation open");
            let (context, is_allowed) = (self.state.context.clone(), self.subject.allows(*site));
            self.open.push(Obligation { context, is_allowed, ..obligation });
        }
    }
}
