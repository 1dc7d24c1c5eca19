//! Gives a launch that is repeated often a params buffer of its own.
//!
//! The ring is bound through a dynamic offset, so that new params need no new bind group. NVIDIA's
//! driver charges for such an offset in every dispatch, about a third of what one costs the host.
//! A pinned launch has none, and so needs a layout and a pipeline that have none either.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::{Eager, Ready, Signature, Specialiser};
use crate::device::{Device, unique_id};
use crate::launch::{Dispatch, Layout, Substitute};

/// A launch is pinned once it has run this often on its specialised pipeline. That takes one more
/// compile, which fewer launches would not pay for.
const REPEATS: u32 = 256;

/// How far one validated launch is on its way to being pinned.
#[derive(Default)]
pub(super) struct Pin {
    launches: AtomicU32,
    /// `None` if it could not be made.
    pinned: OnceLock<Option<Pinned>>,
}

impl Pin {
    /// Its pinned form, once it is decided whether there is one.
    #[inline]
    pub fn made(&self) -> Option<Option<&Pinned>> {
        self.pinned.get().map(Option::as_ref)
    }

    pub fn make(&self, make: impl FnOnce() -> Option<Pinned>) -> Option<&Pinned> {
        self.pinned.get_or_init(make).as_ref()
    }

    /// Whether it has been repeated enough. If not, this launch `counts` towards that, or not.
    #[inline]
    pub fn is_due(&self, counts: bool, eager: Eager) -> bool {
        if eager == Eager::Pinned {
            self.launches.store(REPEATS, Relaxed);
        }
        let launches = self.launches.load(Relaxed);
        if counts && launches < REPEATS {
            self.launches.store(launches + 1, Relaxed);
        }
        launches >= REPEATS
    }

    /// Whether its next launch is pinned.
    pub fn is_next(&self, has_twin: bool) -> bool {
        match self.made() {
            Some(pinned) => pinned.is_some(),
            None => has_twin && self.launches.load(Relaxed) >= REPEATS,
        }
    }
}

pub(super) struct Pinned {
    id: u64,
    pipeline: wgpu::ComputePipeline,
    groups: Vec<(u32, wgpu::BindGroup)>,
    /// A schedule has its own.
    grid: Option<[u32; 3]>,
}

impl Pinned {
    pub fn new(
        device: &Device,
        dispatch: &Dispatch,
        twin: &wgpu::ComputePipeline,
        layout: &Layout,
        grid: Option<[u32; 3]>,
    ) -> Option<Self> {
        let kernel = &**dispatch.name();
        let groups = dispatch.groups.with_own_params(device, kernel, layout, &dispatch.uniforms);
        let groups =
            groups.inspect_err(|error| tracing::warn!(kernel, %error, "not pinned")).ok()?;
        let groups = layout.groups.iter().map(|group| group.index).zip(groups).collect();
        Some(Pinned { id: unique_id(), pipeline: twin.clone(), groups, grid })
    }

    #[inline]
    pub fn substitute(&self) -> Substitute<'_> {
        let Pinned { id, pipeline, groups, grid } = self;
        Substitute { id: *id, pipeline, groups: Some(groups), grid: *grid }
    }
}

impl Ready {
    /// Counts a launch, and returns its pinned form if that is ready.
    #[inline]
    pub(super) fn pinned(
        &self,
        device: &Device,
        specialiser: &mut Specialiser,
        eager: Eager,
    ) -> Option<&Pinned> {
        if let Some(pinned) = self.pin.made() {
            return pinned;
        }
        let (dispatch, signature) = self.parts()?;
        let layout = signature.template.pinned.as_ref()?;
        self.pin.is_due(signature.is_exact(), eager).then_some(())?;
        let pipeline = specialiser.twin(signature, eager)?;
        self.pin.make(|| Pinned::new(device, dispatch, pipeline?, layout, None))
    }

    /// Whether its next launch is pinned.
    pub(super) fn is_pinned(&self) -> bool {
        self.pin.is_next(self.signature.as_ref().is_some_and(Signature::has_twin))
    }
}
