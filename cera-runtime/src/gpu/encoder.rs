//! Writes, copies and clears in the caller's own encoder.

use bytemuck::Pod;

use super::Gpu;
use super::transfer::Sink;
use crate::device::{Device, Stream};
use crate::error::{Misuse, Place, Result};
use crate::launch::Resource;
use crate::memory::{Input, Output, Transfer};

impl Gpu {
    /// As [`write`](Self::write), but in your own encoder, between the passes that
    /// [`encode`](Self::encode) fills. `data` is copied now, and arrives when you submit.
    ///
    /// ```
    /// # #[cera_runtime::kernel("scale.wgsl")] struct Scale;
    /// # let gpu = cera_runtime::Gpu::new()?;
    /// # let (mut x, mut y) = (gpu.zeros(2)?, gpu.zeros(2)?);
    /// # let params = ScaleParams { n: 2, gain: 3.0 };
    /// let mut encoder = gpu.device().create_command_encoder(&Default::default());
    /// gpu.encode_write(&mut encoder, &mut x, &[1.0, 2.0])?;
    /// let mut pass = encoder.begin_compute_pass(&Default::default());
    /// gpu.encode(&mut pass, Scale { x: &x, y: &mut y, params })?;
    /// drop(pass);
    /// gpu.encode_copy(&mut encoder, &y, &mut x)?;
    /// gpu.encode_clear(&mut encoder, &mut y)?;
    /// gpu.queue().submit([encoder.finish()]);
    /// assert_eq!((gpu.download(&x)?, gpu.download(&y)?), (vec![3.0, 6.0], vec![0.0; 2]));
    /// # Ok::<(), cera_runtime::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`write`](Self::write), and while `target` has unflushed work.
    pub fn encode_write<T: Pod>(
        &self,
        encoder: &mut wgpu::CommandEncoder,
        target: &mut dyn Output<T>,
        data: &[T],
    ) -> Result<()> {
        self.write_in(Sink::Encoder(encoder), target, data)
    }

    /// As [`copy`](Self::copy), in your own encoder. See [`encode_write`](Self::encode_write).
    pub fn encode_copy<T>(
        &self,
        encoder: &mut wgpu::CommandEncoder,
        source: &dyn Input<T>,
        target: &mut dyn Output<T>,
    ) -> Result<()> {
        self.copy_in(Sink::Encoder(encoder), source, target)
    }

    /// As [`clear`](Self::clear), in your own encoder. See [`encode_write`](Self::encode_write).
    pub fn encode_clear<T>(
        &self,
        encoder: &mut wgpu::CommandEncoder,
        target: &mut dyn Output<T>,
    ) -> Result<()> {
        self.clear_in(Sink::Encoder(encoder), target)
    }

    pub(super) fn encode_transfer(
        &self,
        encoder: &mut wgpu::CommandEncoder,
        transfer: Transfer<'_>,
    ) -> Result<()> {
        self.require_live("encode")?;
        self.encoded_fault()?;
        let (device, mut queue) = (&self.layers.device, self.lock()?);
        let resources = transfer
            .regions()
            .map(|(place, region, writable)| (place, Resource::Buffer { region, writable }));
        require_flushed(device, &mut queue.stream, resources)?;
        // A loan is to a pass, so an empty one stands for the encoder.
        let mut pass = encoder.begin_compute_pass(&Default::default());
        queue.stream.loans.lend(device, &mut pass, transfer.uses())?;
        drop((pass, queue));
        transfer.regions().for_each(|(_, region, _)| region.allocation.expose());
        transfer.encode(device, encoder)
    }
}

/// Refuses what the caller's encoder would overtake our own queue on. Work that a buffer has only
/// inherited is flushed.
pub(super) fn require_flushed<'a>(
    device: &Device,
    stream: &mut Stream,
    resources: impl Iterator<Item = (Place<'a>, Resource<'a>)>,
) -> Result<()> {
    let mut inherits = false;
    for (place, resource) in resources {
        let queued = match resource {
            Resource::Buffer { region, .. } => {
                let is_inherited = region.allocation.has_only_inherited_work(stream);
                inherits |= is_inherited;
                stream.uses(region.raw()) && !is_inherited
            }
            Resource::Texture(view) => stream.uses_texture(view.texture()),
            Resource::Sampler(_) => false,
        };
        if queued {
            return place.refuse(Misuse::Unflushed);
        }
    }
    if inherits {
        stream.flush(device)?;
    }
    Ok(())
}
