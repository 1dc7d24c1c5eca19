//! Moving data into and between buffers.

use std::borrow::Cow;
use std::ops::Range;

use wgpu::BufferUsages;

use super::Region;
use crate::device::splice::Source;
use crate::device::{Device, Stream, Use};
use crate::error::{Misuse, Place, Result};

/// A command that is no launch.
#[derive(Clone, Copy)]
pub(crate) enum Transfer<'a> {
    Copy { source: Region<'a>, target: Region<'a> },
    Clear(Region<'a>),
    Write(Region<'a>, &'a [u8]),
}

impl<'a> Transfer<'a> {
    /// Its name, its source and its target.
    fn parts(self) -> (&'static str, Option<Region<'a>>, Region<'a>) {
        match self {
            Transfer::Copy { source, target } => ("copy", Some(source), target),
            Transfer::Clear(target) => ("clear", None, target),
            Transfer::Write(target, _) => ("write", None, target),
        }
    }

    /// Each region, and whether it is written.
    pub fn regions(self) -> impl Iterator<Item = (Place<'static>, Region<'a>, bool)> + Clone {
        let (subject, source, target) = self.parts();
        let source = source.map(|source| (Place { subject, name: "the source" }, source, false));
        source.into_iter().chain([(Place { subject, name: "the target" }, target, true)])
    }

    pub fn uses<'u>(self) -> impl Iterator<Item = Use<'u>> + Clone + use<'u> {
        let mut uses = self.regions().map(|(place, region, writes)| region.used(writes, place));
        [uses.next(), uses.next()].into_iter().flatten()
    }

    /// Checks all but that its sides are equally long.
    pub fn check(self, device: &Device) -> Result<()> {
        let (subject, source, target) = self.parts();
        let [from, to] = ["the source", "the target"].map(|name| Place { subject, name });
        if let Some(source) = source {
            source.check(device, from, BufferUsages::COPY_SRC, 1)?;
            source.words(from)?;
            if source.overlaps(target) {
                return to.refuse(Misuse::Aliased { other: from.name.into() });
            }
        }
        target.check(device, to, BufferUsages::COPY_DST, 1)?;
        if self.spliced(device).next().is_some() {
            target.check(device, to, BufferUsages::COPY_SRC, 1)?;
        }
        target.words(to).map(drop)
    }

    /// The bytes of the target's buffer that wgpu itself can fill. They may reach into padding.
    fn direct(self, device: &Device) -> Range<u64> {
        let (_, source, target) = self.parts();
        let (start, end) = (target.offset, target.offset + target.size);
        let is_awkward = |it: Region<'_>| it.offset % 4 != start % 4 || it.raw() == target.raw();
        if device.is_interpreter {
            return start..end;
        }
        let last = if target.is_last() { end.next_multiple_of(4) } else { end / 4 * 4 };
        let words = start.next_multiple_of(4)..last;
        if words.is_empty() || source.is_some_and(is_awkward) { end..end } else { words }
    }

    /// The rest of them.
    fn spliced(self, device: &Device) -> impl Iterator<Item = Range<u64>> {
        let ((.., target), direct) = (self.parts(), self.direct(device));
        let edges = [target.offset..direct.start, direct.end..target.offset + target.size];
        edges.into_iter().filter(|edge| !edge.is_empty())
    }

    /// Queues it, once it is checked.
    pub fn queue(self, device: &Device, stream: &mut Stream) -> Result<()> {
        let ((_, source, target), direct) = (self.parts(), self.direct(device));
        let tracked = [target, source.unwrap_or(target)].map(Region::tracked);
        let spliced: u64 = self.spliced(device).map(|edge| edge.end - edge.start).sum();
        if spliced > 0 {
            stream.reserve(device, 2 * spliced)?;
        }
        match self {
            _ if target.size == 0 => {}
            Transfer::Write(_, bytes) => {
                stream.write(device, target.raw(), direct.start, &cut(target, bytes, &direct))?;
                if spliced > 0 {
                    self.splice(device, stream.transfer(device, &tracked)?)?;
                }
                target.set_gaps(&[]);
            }
            _ => self.encode(device, stream.transfer(device, &tracked)?)?,
        }
        if spliced > 0 {
            stream.expect_compile(device);
        }
        Ok(())
    }

    /// Records it into any encoder. The bytes of a write wait in a buffer of their own.
    pub fn encode(self, device: &Device, encoder: &mut wgpu::CommandEncoder) -> Result<()> {
        let ((_, source, target), direct) = (self.parts(), self.direct(device));
        let (to, offset, size) = (target.raw(), direct.start, direct.end - direct.start);
        match self {
            _ if size == 0 => {}
            Transfer::Copy { source, .. } => {
                let from = source.offset + (offset - target.offset);
                encoder.copy_buffer_to_buffer(source.raw(), from, to, offset, size);
            }
            Transfer::Clear(_) => encoder.clear_buffer(to, offset, Some(size)),
            Transfer::Write(_, bytes) => {
                let (words, room) = (cut(target, bytes, &direct), size.next_multiple_of(4));
                let staged =
                    device.create_buffer("write", BufferUsages::COPY_SRC, room, &[&words])?;
                encoder.copy_buffer_to_buffer(&staged, 0, to, offset, size);
            }
        }
        self.splice(device, encoder)?;
        target.set_gaps(&source.map(Region::gaps).unwrap_or_default());
        Ok(())
    }

    fn splice(self, device: &Device, encoder: &mut wgpu::CommandEncoder) -> Result<()> {
        let (.., target) = self.parts();
        self.spliced(device).try_for_each(|edge| {
            let skipped = edge.start - target.offset;
            let source = match self {
                Transfer::Copy { source, .. } => {
                    Source::Buffer(source.raw(), source.offset + skipped)
                }
                // Without a whole word between them, it has parts of two at most.
                Transfer::Clear(_) => Source::Host(&[0; 8]),
                Transfer::Write(_, bytes) => Source::Host(&bytes[skipped as usize..]),
            };
            device.splice(encoder, source, target.raw(), edge)
        })
    }
}

/// Of the `bytes` for `target`, those for a `part` of its buffer. Padding gets zeros.
fn cut<'a>(target: Region<'_>, bytes: &'a [u8], part: &Range<u64>) -> Cow<'a, [u8]> {
    let (rest, size) =
        (&bytes[(part.start - target.offset) as usize..], (part.end - part.start) as usize);
    let padded = || Cow::Owned([rest, &[0; 3][..size - rest.len()]].concat());
    rest.get(..size).map_or_else(padded, Cow::Borrowed)
}
