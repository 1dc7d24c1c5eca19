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

impl Transfer<'_> {
    pub fn uses<'u>(self) -> impl Iterator<Item = Use<'u>> + Clone + use<'u> {
        let (subject, source, target) = match self {
            Transfer::Copy { source, target } => ("copy", Some(source), target),
            Transfer::Clear(target) => ("clear", None, target),
            Transfer::Write(target, _) => ("write", None, target),
        };
        let used = |it: Region<'_>, writes, name| it.used(writes, Place { subject, name });
        let source = source.map(|source| used(source, false, "the source"));
        source.into_iter().chain([used(target, true, "the target")])
    }

    pub fn queue(self, device: &Device, stream: &mut Stream) -> Result<()> {
        match self {
            Transfer::Copy { target, .. } | Transfer::Clear(target) if target.size == 0 => {}
            Transfer::Copy { source, target } => {
                let encoder = stream.transfer(device, &[source.tracked(), target.tracked()])?;
                let (from, to) = (source.raw(), target.raw());
                encoder.copy_buffer_to_buffer(from, source.offset, to, target.offset, target.size);
            }
            Transfer::Clear(target) => {
                let encoder = stream.transfer(device, &[target.tracked()])?;
                encoder.clear_buffer(target.raw(), target.offset, Some(target.size));
            }
            Transfer::Write(target, bytes) => {
                stream.write(device, target.raw(), target.offset, bytes)?
            }
        }
        match self {
            Transfer::Copy { source, target } => target.set_gaps(&source.gaps()),
            Transfer::Clear(target) | Transfer::Write(target, _) => target.set_gaps(&[]),
        }
        Ok(())
    }
}
