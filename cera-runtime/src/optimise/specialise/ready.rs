//! A validated launch with its place in specialisation, and the choice of its pipeline.

use std::borrow::Cow;
use std::sync::{Arc, Mutex};

use super::pin::{Pin, Pinned};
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
}

impl Ready {
    /// Whether it keeps a pipeline alive that the specialiser has let go.
    pub fn is_stale(&self) -> bool {
        self.signature.as_ref().is_some_and(Signature::is_stale)
    }

    /// Both are there if it can be specialised.
    pub(super) fn parts(&self) -> Option<(&Dispatch, &Signature)> {
        self.prepared.dispatch.as_ref().zip(self.signature.as_ref())
    }
}

/// The template of each general pipeline, by that one's id.
pub(crate) struct Templates(Option<Mutex<Cache<Option<Arc<Template>>>>>);

impl Templates {
    /// Unless `specialise`, there are none.
    pub fn new(specialise: bool) -> Self {
        Templates(specialise.then(Mutex::default))
    }

    /// Gives a launch of `kernel` its signature, if it can be specialised.
    pub fn ready(&self, device: &Device, kernel: &Kernel, prepared: Prepared) -> Result<Ready> {
        let mut signature = None;
        if let Some((templates, dispatch)) = self.0.as_ref().zip(prepared.dispatch.as_ref())
            && !dispatch.pipeline.route.folded
        {
            let (mut templates, key) = (lock(templates), dispatch.pipeline.id.to_le_bytes());
            let template = match templates.get(&key) {
                Some(template) => template,
                None => {
                    let template = Template::new(device, kernel.program(), &dispatch.pipeline)?;
                    templates.insert(key.into(), template.clone());
                    template
                }
            };
            signature = template.and_then(|template| template.signature(dispatch.params()));
        }
        Ok(Ready { prepared, signature, pin: Pin::default() })
    }
}

/// The pipelines that are ready for one launch.
#[derive(Default)]
pub(crate) struct Choice<'a> {
    special: Option<Cow<'a, Arc<Special>>>,
    pinned: Option<&'a Pinned>,
}

impl Choice<'_> {
    /// The best of them. With `None`, the general pipeline runs.
    #[inline]
    pub fn substitute(&self) -> Option<Substitute<'_>> {
        self.pinned.map(Pinned::substitute).or_else(|| {
            let special = self.special.as_ref()?;
            Some(Substitute { id: special.id, pipeline: special.raw()?, groups: None })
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
        let Some(signature) = &ready.signature else { return Ok(Choice::default()) };
        let special = self.special(device, signature, eager);
        let pinned = ready.pinned(device, self, eager);
        if !self.orders.is_empty() {
            self.order_trials(device, stream, ready, target)?;
        }
        Ok(Choice { special, pinned })
    }

    /// How `ready` would run now. This counts no launch.
    pub fn route(&mut self, ready: &Ready) -> Route {
        let route =
            ready.prepared.dispatch.as_ref().map(|it| it.pipeline.route).unwrap_or_default();
        let Some(special) = ready.signature.as_ref().and_then(|it| self.best(it)) else {
            return route;
        };
        let (fixed_words, pinned) = (special.fixed_words, ready.is_pinned());
        Route { specialised: true, fixed_words, pinned, ..route }
    }
}
