//! The queue, which does all its work before it returns.

use std::sync::Arc;

use wgpu::custom::{
    BoxSubmittedWorkDoneCallback, DispatchBlas, DispatchBuffer, DispatchCommandBuffer,
    DispatchQueueWriteBuffer, DispatchSurfaceOutputDetail, QueueInterface,
};
use wgpu::{BufferSize, BufferUsages, TextureUsages};

use super::buffer::{Buffer, Staged};
use super::commands::Commands;
use super::texture::Block;
use super::{Host, cannot};
use crate::device::lock;

#[derive(Debug)]
pub(super) struct Queue(pub Arc<Host>);

impl Queue {
    /// Does `work` between two submissions.
    fn in_turn(&self, work: impl FnOnce() -> Result<(), String>) {
        let turn = lock(&self.0.submitted);
        let outcome = work();
        drop(turn);
        self.0.check(outcome);
    }
}

impl QueueInterface for Queue {
    fn write_buffer(&self, buffer: &DispatchBuffer, offset: u64, data: &[u8]) {
        self.in_turn(|| {
            Buffer::of(&self.0, buffer, BufferUsages::COPY_DST)?.bytes().write(offset, data, None)
        });
    }

    fn create_staging_buffer(&self, size: BufferSize) -> Option<DispatchQueueWriteBuffer> {
        Some(DispatchQueueWriteBuffer::custom(Staged::new(self.0.allocate(size.get()))))
    }

    fn validate_write_buffer(&self, buffer: &DispatchBuffer, _: u64, _: BufferSize) -> Option<()> {
        self.0.check(Buffer::of(&self.0, buffer, BufferUsages::COPY_DST)).map(drop)
    }

    fn write_staging_buffer(&self, to: &DispatchBuffer, at: u64, staged: DispatchQueueWriteBuffer) {
        if let Some(staged) = staged.as_custom::<Staged>() {
            self.write_buffer(to, at, &staged.data);
        }
    }

    fn write_texture(
        &self,
        target: wgpu::TexelCopyTextureInfo<'_>,
        data: &[u8],
        layout: wgpu::TexelCopyBufferLayout,
        size: wgpu::Extent3d,
    ) {
        self.in_turn(|| {
            Block::new(&self.0, target, size, TextureUsages::COPY_DST)?.fill(layout, data)
        });
    }

    fn submit(&self, buffers: &mut dyn Iterator<Item = DispatchCommandBuffer>) -> Option<u64> {
        let buffers: Vec<_> = buffers.collect();
        let mut submitted = lock(&self.0.submitted);
        let outcome = buffers.into_iter().try_for_each(|buffer| {
            let own = buffer.as_custom::<Commands>().filter(|it| Arc::ptr_eq(&it.host, &self.0));
            own.ok_or("the command buffer belongs to another device")?.run()
        });
        *submitted += 1;
        let number = *submitted;
        drop(submitted);
        self.0.check(outcome);
        self.0.call_back();
        Some(number)
    }

    fn get_timestamp_period(&self) -> f32 {
        1.0
    }

    fn on_submitted_work_done(&self, callback: BoxSubmittedWorkDoneCallback) {
        lock(&self.0.due).push(callback);
    }

    fn compact_blas(&self, _: &DispatchBlas) -> (Option<u64>, DispatchBlas) {
        panic!("{}", cannot("trace rays"))
    }

    fn present(&self, _: &DispatchSurfaceOutputDetail) {
        self.0.check::<()>(Err(cannot("present")));
    }
}
