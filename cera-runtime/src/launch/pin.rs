//! Gives a launch that is repeated often a params buffer of its own.
//!
//! The ring is bound through a dynamic offset, so that new params need no new bind group. NVIDIA's
//! driver charges for such an offset in every dispatch, about a third of what one costs the host.
//! A pinned launch has none, and so needs a layout and a pipeline that have none either.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::Dispatch;
use super::layout::Layout;
use crate::gpu::Shared;
use crate::specialise::{self, Specialiser};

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

pub(crate) struct Pinned {
    pipeline: wgpu::ComputePipeline,
    groups: Vec<(u32, wgpu::BindGroup)>,
}

impl Pinned {
    pub fn bind(&self, pass: &mut wgpu::ComputePass<'_>) {
        pass.set_pipeline(&self.pipeline);
        for (index, group) in &self.groups {
            pass.set_bind_group(*index, group, &[]);
        }
    }
}

impl Dispatch {
    /// Counts a launch, and returns its pinned form if that is ready.
    #[inline]
    pub fn pin(&self, gpu: &Shared, specialiser: &mut Specialiser) -> Option<&Pinned> {
        if let Some(pinned) = self.pin.pinned.get() {
            return pinned.as_ref();
        }
        let (shape, layout) = self.shape.as_ref().zip(self.pipeline.pinned_layout.as_ref())?;
        let launches = &self.pin.launches;
        if specialise::pins_eagerly() {
            launches.store(REPEATS, Relaxed);
        } else if launches.load(Relaxed) < REPEATS {
            launches.fetch_add(shape.is_exact().into(), Relaxed);
            return None;
        }
        let pipeline = specialiser.twin(shape)?;
        self.pin.pinned.get_or_init(|| self.pinned(gpu, pipeline?, layout)).as_ref()
    }

    /// Whether its next launch is pinned.
    pub fn is_pinned(&self) -> bool {
        match self.pin.pinned.get() {
            Some(pinned) => pinned.is_some(),
            None => {
                self.pin.launches.load(Relaxed) >= REPEATS
                    && self.shape.as_ref().is_some_and(specialise::Shape::has_twin)
            }
        }
    }

    fn pinned(
        &self,
        gpu: &Shared,
        pipeline: &wgpu::ComputePipeline,
        layout: &Layout,
    ) -> Option<Pinned> {
        let groups = self.groups.with_own_params(gpu, self.name(), layout, &self.uniforms).ok()?;
        let indices = layout.groups.iter().map(|group| group.index);
        Some(Pinned { pipeline: pipeline.clone(), groups: indices.zip(groups).collect() })
    }
}
