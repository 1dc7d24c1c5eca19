//! Encoders and compute passes, which gather closures for the queue to run.

use std::sync::{Arc, Mutex};

use wgpu::custom::{
    CommandBufferInterface, CommandEncoderInterface, ComputePassInterface, DispatchBindGroup,
    DispatchBuffer, DispatchCommandBuffer, DispatchComputePass, DispatchComputePipeline,
    DispatchQuerySet, DispatchRayTracingPass, DispatchRenderPass, DispatchTexture,
    DispatchTextureView, QuerySetInterface,
};
use wgpu::{
    BufferTransition, BufferUsages, Extent3d, TexelCopyBufferInfo, TexelCopyTextureInfo,
    TextureTransition, TextureUsages,
};

use super::buffer::Buffer;
use super::texture::{Block, Texture};
use super::{Host, cannot};
use crate::device::lock;
use crate::error::Result;

type Command = Box<dyn FnOnce() -> Result<(), String> + Send>;

/// Puts a `launch` into `pass`, and says whether that is a pass of `device`. If the launch fails,
/// the host has its error to [report](super::report).
pub(crate) fn push(
    device: &wgpu::Device,
    pass: &wgpu::ComputePass<'_>,
    launch: impl FnOnce() -> Result<()> + Send + 'static,
) -> bool {
    let both = Host::of(device).cloned().zip(pass.as_custom::<Pass>());
    let own = both.filter(|(host, pass)| Arc::ptr_eq(host, &pass.commands.host));
    let Some((host, pass)) = own else { return false };
    pass.commands.add(Ok(move || {
        if let Err(error) = launch() {
            lock(&host.failure).get_or_insert(error);
        }
        Ok(())
    }));
    true
}

/// An encoder, and the command buffer that it becomes.
#[derive(Clone)]
pub(super) struct Commands {
    pub host: Arc<Host>,
    list: Arc<Mutex<Vec<Command>>>,
}

impl std::fmt::Debug for Commands {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Commands").finish_non_exhaustive()
    }
}

impl Commands {
    pub fn new(host: &Arc<Host>) -> Self {
        Commands { host: Arc::clone(host), list: Arc::default() }
    }

    pub fn run(&self) -> Result<(), String> {
        std::mem::take(&mut *lock(&self.list)).into_iter().try_for_each(|command| command())
    }

    /// Adds a command, or raises the reason why there is none.
    fn add(&self, command: Result<impl FnOnce() -> Result<(), String> + Send + 'static, String>) {
        if let Some(command) = self.host.check(command) {
            lock(&self.list).push(Box::new(command));
        }
    }

    fn refuse(&self, what: &str) {
        self.host.check::<()>(Err(cannot(what)));
    }

    fn stamp(&self, queries: Option<&Queries>, index: u32) {
        let opened = self.host.opened;
        self.add(Queries::own(queries).map(|Queries(nanos)| {
            move || {
                let now = opened.elapsed().as_nanos() as u64;
                *lock(&nanos).get_mut(index as usize).ok_or("the set has no such query")? = now;
                Ok(())
            }
        }));
    }

    /// Checks that each buffer is a live one of ours, and keeps it until these commands have run.
    fn hold<'a>(&self, uses: impl Iterator<Item = BufferTransition<&'a DispatchBuffer>>) {
        let buffers = uses.map(|it| Buffer::of(&self.host, it.buffer, BufferUsages::empty()));
        self.add(buffers.collect::<Result<Vec<_>, _>>().map(|held| {
            move || {
                drop(held);
                Ok(())
            }
        }));
    }

    fn buffer(&self, place: TexelCopyBufferInfo<'_>) -> Result<Buffer, String> {
        Ok(place
            .buffer
            .as_custom::<Buffer>()
            .ok_or("the buffer belongs to another device")?
            .clone())
    }
}

impl CommandBufferInterface for Commands {}

impl CommandEncoderInterface for Commands {
    fn copy_buffer_to_buffer(
        &self,
        source: &DispatchBuffer,
        from: u64,
        target: &DispatchBuffer,
        to: u64,
        size: Option<u64>,
    ) {
        let size = size.unwrap_or(source.size().saturating_sub(from));
        self.add(Buffer::of(&self.host, source, BufferUsages::COPY_SRC).and_then(|source| {
            let target = Buffer::of(&self.host, target, BufferUsages::COPY_DST)?;
            Ok(move || {
                let copy = source.bytes().read(from, size)?;
                target.bytes().write(to, &copy.data, copy.unwritten.as_ref())
            })
        }));
    }

    fn copy_buffer_to_texture(
        &self,
        source: TexelCopyBufferInfo<'_>,
        target: TexelCopyTextureInfo<'_>,
        size: Extent3d,
    ) {
        self.add(Block::new(&self.host, target, size, TextureUsages::COPY_DST).and_then(|block| {
            let (layout, source) = (source.layout, self.buffer(source)?);
            Ok(move || block.fill(layout, &source.bytes().data))
        }));
    }

    fn copy_texture_to_buffer(
        &self,
        source: TexelCopyTextureInfo<'_>,
        target: TexelCopyBufferInfo<'_>,
        size: Extent3d,
    ) {
        self.add(Block::new(&self.host, source, size, TextureUsages::COPY_SRC).and_then(|block| {
            let (layout, target) = (target.layout, self.buffer(target)?);
            Ok(move || block.rows(layout, |row, offset| target.bytes().write(offset, row, None)))
        }));
    }

    fn copy_texture_to_texture(
        &self,
        source: TexelCopyTextureInfo<'_>,
        target: TexelCopyTextureInfo<'_>,
        size: Extent3d,
    ) {
        self.add(Block::new(&self.host, source, size, TextureUsages::COPY_SRC).and_then(
            |source| {
                let target = Block::new(&self.host, target, size, TextureUsages::COPY_DST)?;
                Ok(move || {
                    let mut texels = Vec::new();
                    source.rows(Default::default(), |row, _| {
                        texels.extend_from_slice(row);
                        Ok(())
                    })?;
                    target.fill(Default::default(), &texels)
                })
            },
        ));
    }

    fn clear_texture(&self, texture: &DispatchTexture, range: &wgpu::ImageSubresourceRange) {
        let (own, range) = (texture.as_custom::<Texture>().cloned(), *range);
        self.add(own.ok_or("the texture belongs to another device".into()).map(|texture| {
            move || {
                texture.clear(&range);
                Ok(())
            }
        }));
    }

    fn clear_buffer(&self, buffer: &DispatchBuffer, offset: u64, size: Option<u64>) {
        // A size beyond the buffer's is refused by the write, and need not be allocated first.
        let size = size.unwrap_or(buffer.size().saturating_sub(offset)).min(buffer.size() + 4);
        self.add(
            Buffer::of(&self.host, buffer, BufferUsages::COPY_DST)
                .map(|buffer| move || buffer.bytes().write(offset, &vec![0; size as usize], None)),
        );
    }

    fn begin_compute_pass(&self, pass: &wgpu::ComputePassDescriptor<'_>) -> DispatchComputePass {
        let mut last_stamp = None;
        if let Some(stamps) = &pass.timestamp_writes {
            let queries = stamps.query_set.as_custom::<Queries>();
            stamps.beginning_of_pass_write_index.into_iter().for_each(|at| self.stamp(queries, at));
            last_stamp = stamps.end_of_pass_write_index.map(|at| (queries.cloned(), at));
        }
        DispatchComputePass::custom(Pass { commands: self.clone(), last_stamp })
    }

    fn finish(&mut self) -> DispatchCommandBuffer {
        DispatchCommandBuffer::custom(self.clone())
    }

    fn write_timestamp(&self, queries: &DispatchQuerySet, index: u32) {
        self.stamp(queries.as_custom(), index);
    }

    fn resolve_query_set(
        &self,
        queries: &DispatchQuerySet,
        first: u32,
        count: u32,
        target: &DispatchBuffer,
        offset: u64,
    ) {
        self.add(Queries::own(queries.as_custom()).and_then(|Queries(nanos)| {
            let target = Buffer::of(&self.host, target, BufferUsages::QUERY_RESOLVE)?;
            Ok(move || {
                let nanos = lock(&nanos);
                let wanted = nanos.get(first as usize..).and_then(|it| it.get(..count as usize));
                let wanted = wanted.ok_or("the set has no such query")?;
                target.bytes().write(offset, bytemuck::cast_slice(wanted), None)
            })
        }));
    }

    fn transition_resources<'a>(
        &mut self,
        buffers: &mut dyn Iterator<Item = BufferTransition<&'a DispatchBuffer>>,
        _: &mut dyn Iterator<Item = TextureTransition<&'a DispatchTexture>>,
    ) {
        self.hold(buffers);
    }

    fn begin_render_pass(&self, _: &wgpu::RenderPassDescriptor<'_>) -> DispatchRenderPass {
        panic!("{}", cannot("draw"))
    }

    fn begin_ray_tracing_pass(
        &self,
        _: &wgpu::RayTracingPassDescriptor<'_>,
    ) -> DispatchRayTracingPass {
        panic!("{}", cannot("trace rays"))
    }

    fn mark_acceleration_structures_built<'a>(
        &self,
        _: &mut dyn Iterator<Item = &'a wgpu::Blas>,
        _: &mut dyn Iterator<Item = &'a wgpu::Tlas>,
    ) {
        self.refuse("trace rays");
    }

    fn build_acceleration_structures<'a>(
        &self,
        _: &mut dyn Iterator<Item = &'a wgpu::BlasBuildEntry<'a>>,
        _: &mut dyn Iterator<Item = &'a wgpu::Tlas>,
    ) {
        self.refuse("trace rays");
    }

    fn insert_debug_marker(&self, _: &str) {}
    fn push_debug_group(&self, _: &str) {}
    fn pop_debug_group(&self) {}
}

#[derive(Debug)]
struct Pass {
    commands: Commands,
    last_stamp: Option<(Option<Queries>, u32)>,
}

impl ComputePassInterface for Pass {
    fn dispatch_workgroups(&mut self, _: u32, _: u32, _: u32) {
        self.commands.refuse("dispatch a pipeline of your own");
    }

    fn dispatch_workgroups_indirect(&mut self, _: &DispatchBuffer, _: u64) {
        self.dispatch_workgroups(0, 0, 0);
    }

    fn write_timestamp(&mut self, queries: &DispatchQuerySet, index: u32) {
        self.commands.stamp(queries.as_custom(), index);
    }

    fn begin_pipeline_statistics_query(&mut self, _: &DispatchQuerySet, _: u32) {
        self.commands.refuse("count a pipeline's invocations");
    }

    fn transition_resources<'a>(
        &mut self,
        buffers: &mut dyn Iterator<Item = BufferTransition<&'a DispatchBuffer>>,
        _: &mut dyn Iterator<Item = TextureTransition<&'a DispatchTextureView>>,
    ) {
        self.commands.hold(buffers);
    }

    fn set_pipeline(&mut self, _: &DispatchComputePipeline) {}
    fn set_bind_group(&mut self, _: u32, _: Option<&DispatchBindGroup>, _: &[u32]) {}
    fn set_immediates(&mut self, _: u32, _: &[u8]) {}
    fn end_pipeline_statistics_query(&mut self) {}
    fn insert_debug_marker(&mut self, _: &str) {}
    fn push_debug_group(&mut self, _: &str) {}
    fn pop_debug_group(&mut self) {}
}

impl Drop for Pass {
    fn drop(&mut self) {
        if let Some((queries, index)) = &self.last_stamp {
            self.commands.stamp(queries.as_ref(), *index);
        }
    }
}

/// Timestamps, in nanoseconds since the device was opened.
#[derive(Clone, Debug)]
pub(super) struct Queries(Arc<Mutex<Vec<u64>>>);

impl Queries {
    pub fn new(count: u32) -> Self {
        Queries(Arc::new(Mutex::new(vec![0; count as usize])))
    }

    fn own(queries: Option<&Queries>) -> Result<Self, String> {
        Ok(queries.ok_or("the query set belongs to another device")?.clone())
    }
}

impl QuerySetInterface for Queries {
    fn destroy(&self) {}

    fn ty(&self) -> wgpu::QueryType {
        wgpu::QueryType::Timestamp
    }

    fn count(&self) -> u32 {
        lock(&self.0).len() as u32
    }
}
