//! Moving data into and between buffers.

use super::Region;
use crate::device::{Device, Stream, Use};
use crate::error::{Place, Result};

/// A checked command that is no launch. Its target is a whole number of words.
#[derive(Clone, Copy)]
pub(crate) enum Transfer<'a> {
    Copy { source: Region<'a>, target: Region<'a> },
    Clear(Region<'a>),
    Write(Region<'a>, &'a [u8]),
}

impl<'a> Transfer<'a> {
    /// Each region, and whether it is written.
    pub fn regions(self) -> impl Iterator<Item = (Place<'static>, Region<'a>, bool)> + Clone {
        let (subject, source, target) = match self {
            Transfer::Copy { source, target } => ("copy", Some(source), target),
            Transfer::Clear(target) => ("clear", None, target),
            Transfer::Write(target, _) => ("write", None, target),
        };
        let source = source.map(|source| (Place { subject, name: "the source" }, source, false));
        source.into_iter().chain([(Place { subject, name: "the target" }, target, true)])
    }

    pub fn uses<'u>(self) -> impl Iterator<Item = Use<'u>> + Clone + use<'u> {
        let mut uses = self.regions().map(|(place, region, writes)| region.used(writes, place));
        [uses.next(), uses.next()].into_iter().flatten()
    }

    pub fn queue(self, device: &Device, stream: &mut Stream) -> Result<()> {
        match self {
            Transfer::Copy { target, .. } | Transfer::Clear(target) if target.size == 0 => Ok(()),
            Transfer::Copy { source, target } => {
                self.encode(device, stream.transfer(device, &[source.tracked(), target.tracked()])?)
            }
            Transfer::Clear(target) => {
                self.encode(device, stream.transfer(device, &[target.tracked()])?)
            }
            Transfer::Write(target, bytes) => {
                stream.write(device, target.raw(), target.offset, bytes)?;
                target.set_gaps(&[]);
                Ok(())
            }
        }
    }

    /// Records it into any encoder. The bytes of a write wait in a buffer of their own.
    pub fn encode(self, device: &Device, encoder: &mut wgpu::CommandEncoder) -> Result<()> {
        let (Transfer::Copy { target, .. } | Transfer::Clear(target) | Transfer::Write(target, _)) =
            self;
        let (to, Region { offset, size, .. }) = (target.raw(), target);
        match self {
            _ if size == 0 => {}
            Transfer::Copy { source, .. } => {
                encoder.copy_buffer_to_buffer(source.raw(), source.offset, to, offset, size);
            }
            Transfer::Clear(_) => encoder.clear_buffer(to, offset, Some(size)),
            Transfer::Write(_, bytes) => {
                let usage = wgpu::BufferUsages::COPY_SRC;
                let staged = device.create_buffer("write", usage, size, &[bytes])?;
                encoder.copy_buffer_to_buffer(&staged, 0, to, offset, size);
            }
        }
        match self {
            Transfer::Copy { source, .. } => target.set_gaps(&source.gaps()),
            _ => target.set_gaps(&[]),
        }
        Ok(())
    }
}
