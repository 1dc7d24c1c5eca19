//! A validated launch, as it is recorded into a pass.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::bind::BindGroups;
use super::indirect::Indirect;
use super::layout::Layout;
use super::pipeline::Pipeline;
use crate::device::{Device, QUIET, Range, RingSlot, Stream};
use crate::error::Result;
use crate::memory::Region;

/// What recording a launch takes.
pub(crate) struct Dispatch {
    pub(super) id: u64,
    pub pipeline: Arc<Pipeline>,
    pub groups: Arc<BindGroups>,
    /// What goes into the ring, laid out by [`Uniforms`](super::layout::Uniforms).
    pub uniforms: Vec<u8>,
    pub(super) in_ring: RingSlot,
    pub(super) immediates: Vec<u8>,
    /// If so, `uniforms` starts with all the params, the immediates too.
    pub(super) has_bound_params: bool,
    pub(super) grid: Grid,
    /// The workgroup count that was asked for, before any folding.
    pub asked: [u32; 3],
    pub workgroup_size: [u32; 3],
    /// Whether its loops are as long each time, whatever the buffers hold.
    pub is_steady: bool,
    /// Whether it is steady, and has been [watched](super::watch) and passed.
    pub(super) cleared: AtomicBool,
}

pub(super) struct Grid {
    /// For an indirect launch, only a trial runs these.
    pub groups: [u32; 3],
    pub indirect: Option<Box<Indirect>>,
}

/// A pipeline that runs in place of a launch's general one.
#[derive(Clone, Copy)]
pub(crate) struct Substitute<'a> {
    /// It tells this from any other, and is not zero.
    pub id: u64,
    pub pipeline: &'a wgpu::ComputePipeline,
    /// Bind groups that hold the params, by index. Without them it has the general one's layout.
    pub groups: Option<&'a [(u32, wgpu::BindGroup)]>,
    /// The workgroups to run, if not the launch's own. An indirect launch has no others.
    pub grid: Option<[u32; 3]>,
}

/// A pipeline that [stands in](Dispatch::stand_in) for a launch's own, on other memory.
#[derive(Clone, Copy)]
pub(crate) struct Rival<'a> {
    pub pipeline: &'a wgpu::ComputePipeline,
    pub layout: &'a Layout,
    /// The workgroups to run, if not the launch's own.
    pub grid: Option<[u32; 3]>,
}

impl<'a> Rival<'a> {
    pub fn general(dispatch: &'a Dispatch) -> Self {
        Rival { pipeline: &dispatch.pipeline.raw, layout: &dispatch.pipeline.layout, grid: None }
    }
}

impl Dispatch {
    pub fn name(&self) -> &Arc<str> {
        &self.pipeline.name
    }

    /// If so, it leaves other pipelines bound than its own.
    pub fn is_indirect(&self) -> bool {
        self.grid.indirect.is_some()
    }

    /// Its packed params, which padding may follow.
    pub fn params(&self) -> &[u8] {
        if self.has_bound_params { &self.uniforms } else { &self.immediates }
    }

    /// Records it into our own stream. `regions` are its buffers.
    #[inline]
    pub fn record<'a>(
        &self,
        device: &Device,
        stream: &mut Stream,
        regions: impl Iterator<Item = Region<'a>>,
        substitute: Option<Substitute<'_>>,
    ) -> Result<()> {
        let buffers = regions.map(Region::tracked);
        let mut pass = stream.dispatch(device, self.name(), self.uniforms.len(), buffers)?;
        self.begin(pass.raw);
        let wanted = [self.id, substitute.map_or(0, |it| it.id)];
        if *pass.bound != wanted || self.is_indirect() {
            *pass.bound = wanted;
            pass.textures.extend(self.groups.textures());
            let offset = match substitute.and_then(|it| it.groups) {
                Some(_) => 0,
                None => pass.place(&self.in_ring, &self.uniforms),
            };
            self.bind(pass.raw, substitute, offset);
        }
        self.run(pass.raw, substitute);
        // A substitute has run in its trial. Which pipelines an indirect launch runs is not known.
        if self.is_indirect() {
            stream.expect_compile(device);
        } else if !self.pipeline.has_run.load(Relaxed) {
            self.pipeline.has_run.store(true, Relaxed);
            stream.expect_compile(device);
        }
        Ok(())
    }

    /// Records it into any pass, with the params at the start of their buffer.
    pub fn encode(&self, pass: &mut wgpu::ComputePass<'_>, substitute: Option<Substitute<'_>>) {
        self.begin(pass);
        self.bind(pass, substitute, 0);
        self.run(pass, substitute);
    }

    fn begin(&self, pass: &mut wgpu::ComputePass<'_>) {
        if let Some(indirect) = &self.grid.indirect {
            indirect.split(pass);
        }
    }

    /// Sets the pipeline and the bindings, with the uniforms at `offset` of their buffer.
    fn bind(
        &self,
        pass: &mut wgpu::ComputePass<'_>,
        substitute: Option<Substitute<'_>>,
        offset: u32,
    ) {
        pass.set_pipeline(substitute.map_or(&self.pipeline.raw, |it| it.pipeline));
        match substitute.and_then(|it| it.groups) {
            Some(groups) => groups.iter().for_each(|(at, it)| pass.set_bind_group(*at, it, &[])),
            None => self.pipeline.layout.set(pass, &self.groups.raw, offset, &self.immediates),
        }
    }

    fn run(&self, pass: &mut wgpu::ComputePass<'_>, substitute: Option<Substitute<'_>>) {
        let [x, y, z] = substitute.and_then(|it| it.grid).unwrap_or(self.grid.groups);
        match &self.grid.indirect {
            None => pass.dispatch_workgroups(x, y, z),
            Some(indirect) => indirect.run(pass, &self.immediates),
        }
    }

    /// Records it so many times with another pipeline, other memory for each binding, and other `params`.
    pub fn stand_in(
        &self,
        device: &wgpu::Device,
        pass: &mut wgpu::ComputePass<'_>,
        Rival { pipeline, layout, grid }: Rival<'_>,
        ranges: &[Range],
        params: &[u8],
        repeats: u32,
    ) {
        // A folded launch whose params are immediates has uniforms too.
        let contents = if self.has_bound_params { params } else { &self.uniforms };
        let buffer = Range::params(device, contents).buffer;
        // What a trial raises is no fault of a launch.
        let alarm =
            self.pipeline.watch.as_ref().map(|_| Range::zeros(device, size_of_val(&QUIET) as u64));
        let resource = |at: usize| ranges[at].binding();
        let groups = layout.bind(device, self.name(), &buffer, alarm.as_ref(), resource);
        pass.set_pipeline(pipeline);
        layout.set(pass, &groups, 0, &params[..self.immediates.len()]);
        let [x, y, z] = grid.unwrap_or(self.grid.groups);
        (0..repeats).for_each(|_| pass.dispatch_workgroups(x, y, z));
    }
}
