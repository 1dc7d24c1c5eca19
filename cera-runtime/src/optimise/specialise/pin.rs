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

pub(super) struct Pinned {
    id: u64,
    pipeline: wgpu::ComputePipeline,
    groups: Vec<(u32, wgpu::BindGroup)>,
}

impl Pinned {
    fn new(
        device: &Device,
        dispatch: &Dispatch,
        twin: &wgpu::ComputePipeline,
        layout: &Layout,
    ) -> Option<Self> {
        let kernel = &**dispatch.name();
        let groups = dispatch.groups.with_own_params(device, kernel, layout, &dispatch.uniforms);
        let groups =
            groups.inspect_err(|error| tracing::warn!(kernel, %error, "not pinned")).ok()?;
        let groups = layout.groups.iter().map(|group| group.index).zip(groups).collect();
        Some(Pinned { id: unique_id(), pipeline: twin.clone(), groups })
    }

    #[inline]
    pub fn substitute(&self) -> Substitute<'_> {
        Substitute { id: self.id, pipeline: &self.pipeline, groups: Some(&self.groups) }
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
        if let Some(pinned) = self.pin.pinned.get() {
            return pinned.as_ref();
        }
        let (dispatch, signature) = self.parts()?;
        let layout = signature.template.pinned.as_ref()?;
        let launches = &self.pin.launches;
        if eager == Eager::Pinned {
            launches.store(REPEATS, Relaxed);
        } else if launches.load(Relaxed) < REPEATS {
            launches.fetch_add(signature.is_exact().into(), Relaxed);
            return None;
        }
        let pipeline = specialiser.twin(signature, eager)?;
        self.pin.pinned.get_or_init(|| Pinned::new(device, dispatch, pipeline?, layout)).as_ref()
    }

    /// Whether its next launch is pinned.
    pub(super) fn is_pinned(&self) -> bool {
        match self.pin.pinned.get() {
            Some(pinned) => pinned.is_some(),
            None => {
                self.pin.launches.load(Relaxed) >= REPEATS
                    && self.signature.as_ref().is_some_and(Signature::has_twin)
            }
        }
    }
}
