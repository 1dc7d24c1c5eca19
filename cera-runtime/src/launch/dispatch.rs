//! A validated launch, as it is recorded into a pass.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};

use wgpu::util::DeviceExt;

use super::bind::{BindGroups, PARAMS_USAGE};
use super::indirect::Indirect;
use super::pin::Pin;
use super::pipeline::{Pipeline, Route};
use crate::gpu::{QUIET, Range};
use crate::specialise::Shape;

/// What recording a launch takes: [`begin`](Self::begin), [`bind`](Self::bind), [`run`](Self::run).
pub(crate) struct Dispatch {
    pub(super) pipeline: Arc<Pipeline>,
    pub groups: Arc<BindGroups>,
    /// What goes into the ring, laid out by [`Uniforms`](super::layout::Uniforms).
    pub uniforms: Vec<u8>,
    /// The last batch that had `uniforms`, and their offset in its ring.
    pub in_ring: (AtomicU64, AtomicU32),
    pub(super) shape: Option<Shape>,
    pub(super) pin: Pin,
    pub(super) immediates: Vec<u8>,
    pub(super) grid: Grid,
    /// Whether its loops are as long each time, whatever the buffers hold.
    pub(super) is_steady: bool,
    /// Whether it is steady, and has been [watched](super::watch) and passed.
    pub(super) cleared: AtomicBool,
}

pub(super) struct Grid {
    /// For an indirect launch, only a trial runs these.
    pub groups: [u32; 3],
    pub indirect: Option<Box<Indirect>>,
}

/// A pipeline in a trial.
#[derive(Clone, Copy)]
pub(crate) enum Rival<'a> {
    General,
    Special(&'a wgpu::ComputePipeline),
    Pinned(&'a wgpu::ComputePipeline),
}

impl Dispatch {
    pub fn route(&self) -> Route {
        self.pipeline.route
    }

    pub fn name(&self) -> &Arc<str> {
        &self.pipeline.name
    }

    /// If so, it leaves other pipelines bound than its own.
    pub fn is_indirect(&self) -> bool {
        self.grid.indirect.is_some()
    }

    /// Its packed params, which padding may follow.
    pub fn params(&self) -> &[u8] {
        if self.immediates.is_empty() { &self.uniforms } else { &self.immediates }
    }

    pub fn begin(&self, pass: &mut wgpu::ComputePass<'_>) {
        if let Some(indirect) = &self.grid.indirect {
            indirect.split(pass);
        }
    }

    /// Sets the general pipeline or a `special` one, and the bindings, with the uniforms at `offset`
    /// of their buffer.
    pub fn bind(
        &self,
        pass: &mut wgpu::ComputePass<'_>,
        special: Option<&wgpu::ComputePipeline>,
        offset: u32,
    ) {
        pass.set_pipeline(special.unwrap_or(&self.pipeline.raw));
        self.pipeline.layout.set(pass, &self.groups.raw, offset, &self.immediates);
    }

    pub fn run(&self, pass: &mut wgpu::ComputePass<'_>) {
        let [x, y, z] = self.grid.groups;
        match &self.grid.indirect {
            None => pass.dispatch_workgroups(x, y, z),
            Some(indirect) => indirect.run(pass, &self.immediates),
        }
    }

    /// Records it with another pipeline, other memory for each binding, and other `params`.
    pub fn stand_in(
        &self,
        device: &wgpu::Device,
        encoder: &mut wgpu::CommandEncoder,
        rival: Rival<'_>,
        ranges: &[Range],
        params: &[u8],
    ) -> Option<()> {
        let (pipeline, layout) = match rival {
            Rival::General => (&self.pipeline.raw, &self.pipeline.layout),
            Rival::Special(pipeline) => (pipeline, &self.pipeline.layout),
            Rival::Pinned(pipeline) => (pipeline, self.pipeline.pinned_layout.as_ref()?),
        };
        let (label, usage) = (Some(&**self.name()), PARAMS_USAGE);
        let descriptor = wgpu::util::BufferInitDescriptor { label, contents: params, usage };
        let buffer = device.create_buffer_init(&descriptor);
        // What a trial raises is no fault of a launch.
        let alarm = self.pipeline.watched.then(|| Range::zeros(device, size_of_val(&QUIET) as u64));
        let resource = |at: usize| ranges[at].binding();
        let groups = layout.bind(device, self.name(), &buffer, alarm.as_ref(), resource);
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(pipeline);
        layout.set(&mut pass, &groups, 0, &params[..self.immediates.len()]);
        let [x, y, z] = self.grid.groups;
        pass.dispatch_workgroups(x, y, z);
        Some(())
    }
}
