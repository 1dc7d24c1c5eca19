//! A validated launch with its place in specialisation, and the choice of its pipeline.

use std::borrow::Cow;
use std::sync::{Arc, Mutex};

use super::pin::{Pin, Pinned};
use super::schedule::{Emitted, Plan, Policy, Shelf, Slot, Stock};
use super::{Eager, Signature, Special, Specialiser, Template};
use crate::device::{Cache, Device, Stream, lock};
use crate::error::Result;
use crate::launch::{Dispatch, Kernel, Outcome, Prepared, Route, Substitute, Target};
use crate::memory::Region;

/// A launch that can be queued any number of times. The launch cache and sequences hold these.
pub(crate) struct Ready {
    pub prepared: Prepared,
    /// Absent if it is never specialised.
    pub(super) signature: Option<Signature>,
    pub(super) pin: Pin,
    /// Absent if it never has a schedule.
    pub(super) slot: Option<Slot>,
    /// The schedule that its program holds for its shape. With one, it has no signature or slot.
    emitted: Option<Arc<Emitted>>,
}

impl Ready {
    /// Whether it keeps a pipeline alive that the specialiser has let go.
    pub fn is_stale(&self) -> bool {
        self.signature.as_ref().is_some_and(Signature::is_stale)
    }

    /// The schedule that it runs.
    #[inline]
    pub(super) fn plan(&self) -> Option<&Plan> {
        self.slot.as_ref()?.plan()
    }

    /// Both are there if it can be specialised.
    pub(super) fn parts(&self) -> Option<(&Dispatch, &Signature)> {
        self.prepared.dispatch.as_ref().zip(self.signature.as_ref())
    }
}

/// What the better pipelines of one general pipeline are made from.
type Sources = (Option<Arc<Template>>, Option<Arc<Stock>>);

/// The sources of each general pipeline, by that one's id.
pub(crate) struct Templates {
    specialise: bool,
    policy: Arc<Policy>,
    sources: Mutex<Cache<Sources>>,
    shelf: Shelf,
}

impl Templates {
    /// Unless `specialise`, there are no templates.
    pub fn new(specialise: bool, policy: Policy) -> Self {
        let (sources, shelf) = Default::default();
        Templates { specialise, policy: Arc::new(policy), sources, shelf }
    }

    /// Gives a launch of `kernel` its signature, if it can be specialised, and its place in scheduling.
    pub fn ready(
        &self,
        device: &Device,
        kernel: &Kernel,
        prepared: Prepared,
    ) -> Result<Arc<Ready>> {
        // Schedules and trials take each binding for memory of its own.
        if prepared.dispatch.as_ref().is_some_and(|it| it.pipeline.route.views) {
            return self.assemble(device, kernel, prepared, false);
        }
        if let Some(dispatch) = prepared.dispatch.as_ref().filter(|_| self.policy.emitted)
            && let emitted @ Some(_) = self.shelf.get(device, kernel.program(), dispatch)?
        {
            let pin = Pin::default();
            return Ok(Arc::new(Ready { prepared, signature: None, pin, slot: None, emitted }));
        }
        let schedules = self.policy.searches || self.policy.forced.is_some();
        let ready = self.assemble(device, kernel, prepared, schedules)?;
        if let Some(name) = &self.policy.forced {
            ready.force(device, &kernel.contract().name, name)?;
        }
        Ok(ready)
    }

    /// A launch that can be [surveyed](Ready::survey) whatever the policy, and is never queued.
    pub fn for_survey(
        &self,
        device: &Device,
        kernel: &Kernel,
        prepared: Prepared,
    ) -> Result<Arc<Ready>> {
        self.assemble(device, kernel, prepared, true)
    }

    fn assemble(
        &self,
        device: &Device,
        kernel: &Kernel,
        prepared: Prepared,
        schedules: bool,
    ) -> Result<Arc<Ready>> {
        let (mut signature, mut slot) = (None, None);
        if let Some(dispatch) = prepared.dispatch.as_ref().filter(|_| self.specialise || schedules)
            && !dispatch.pipeline.route.views
        {
            let (program, general) = (kernel.program(), &dispatch.pipeline);
            let (mut sources, key) = (lock(&self.sources), general.id.to_le_bytes());
            let (template, stock) = match sources.get(&key) {
                Some(found) => found,
                None => {
                    let template = (self.specialise && !general.route.folded)
                        .then(|| Template::new(device, program, general));
                    let new = (
                        template.transpose()?.flatten(),
                        Stock::new(device, program, &self.policy)?,
                    );
                    sources.insert(key.into(), new.clone());
                    new
                }
            };
            signature = template.and_then(|template| template.signature(dispatch.params()));
            slot = stock.filter(|_| schedules && !dispatch.is_indirect()).map(Slot::new);
        }
        Ok(Arc::new(Ready { prepared, signature, pin: Pin::default(), slot, emitted: None }))
    }
}

/// The pipelines that are ready for one launch.
#[derive(Default)]
pub(crate) struct Choice<'a> {
    special: Option<Cow<'a, Arc<Special>>>,
    /// A schedule.
    plan: Option<Substitute<'a>>,
    pinned: Option<&'a Pinned>,
}

impl Choice<'_> {
    /// The best of them. With `None`, the general pipeline runs.
    #[inline]
    pub fn substitute(&self) -> Option<Substitute<'_>> {
        self.pinned.map(Pinned::substitute).or(self.plan).or_else(|| {
            let special = self.special.as_ref()?;
            Some(Substitute { id: special.id, pipeline: special.raw()?, groups: None, grid: None })
        })
    }
}

impl Specialiser {
    /// Counts a launch on `regions`, and records it into `stream`.
    #[inline]
    pub fn launch<'a>(
        &mut self,
        device: &Device,
        stream: &mut Stream,
        ready: &Arc<Ready>,
        regions: impl Iterator<Item = Region<'a>>,
        eager: Eager,
        outcome: Outcome,
    ) -> Result<()> {
        let Some(dispatch) = &ready.prepared.dispatch else { return Ok(()) };
        let record = |stream: &mut Stream| {
            let choice = self.choose(device, stream, ready, Target::Stream, eager)?;
            dispatch.record(device, stream, regions, choice.substitute())
        };
        match outcome {
            _ if dispatch.is_suspect() => dispatch.watch(device, stream, outcome, record),
            Outcome::Undo => Ok(()),
            Outcome::Keep => record(stream),
        }
    }

    /// Counts a launch that is about to be recorded, and orders the trials that it makes due.
    #[inline]
    pub fn choose<'a>(
        &mut self,
        device: &Device,
        stream: &mut Stream,
        ready: &'a Arc<Ready>,
        target: Target,
        eager: Eager,
    ) -> Result<Choice<'a>> {
        let search = self.search(device, ready, eager);
        let emitted = || ready.emitted.as_deref().map(Emitted::substitute);
        let plan = ready.plan().map(Plan::substitute).or_else(emitted);
        let mut choice = Choice { plan, ..Choice::default() };
        if let Some(signature) = ready.signature.as_ref().filter(|_| choice.plan.is_none()) {
            choice.special = self.special(device, signature, eager);
            choice.pinned = ready.pinned(device, self, eager);
        }
        // This is ordered first, as a stored schedule makes the specialised pipeline needless.
        let pinned = search.map(|it| self.advance(device, stream, (ready, it), target, eager));
        if !self.orders.is_empty() {
            self.order_trials(device, stream, ready, target)?;
        }
        choice.pinned = pinned.transpose()?.flatten().or(choice.pinned);
        Ok(choice)
    }

    /// How `ready` would run now. This counts no launch.
    pub fn route(&mut self, ready: &Ready) -> Route {
        let route =
            ready.prepared.dispatch.as_ref().map(|it| it.pipeline.route).unwrap_or_default();
        if let Some(emitted) = &ready.emitted {
            return emitted.route(route);
        }
        self.find_search(ready);
        if let Some((slot, plan)) = ready.slot.as_ref().zip(ready.plan()) {
            let (fixed_words, pinned, schedule) =
                (plan.fixed_words, slot.is_pinned(), Some(plan.name));
            return Route { specialised: true, fixed_words, pinned, schedule, ..route };
        }
        let Some(special) = ready.signature.as_ref().and_then(|it| self.best(it)) else {
            return route;
        };
        let (fixed_words, pinned) = (special.fixed_words, ready.is_pinned());
        Route { specialised: true, fixed_words, pinned, ..route }
    }
}
