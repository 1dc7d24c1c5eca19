//! Buffers, and which of their bytes nothing has written.

use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard};

use cera_interp::Unwritten;
use wgpu::custom::{
    BufferInterface, BufferMapCallback, BufferMappedRangeInterface, DispatchBuffer,
    DispatchBufferMappedRange, QueueWriteBufferInterface,
};
use wgpu::{BufferUsages, WriteOnly};

use super::Host;
use crate::device::lock;

/// Memory, or a copy of a part of it.
#[derive(Debug, Default)]
pub(crate) struct Bytes {
    pub data: Vec<u8>,
    pub unwritten: Option<Unwritten>,
}

impl Bytes {
    fn range(&self, offset: u64, size: u64) -> Result<Range<usize>, String> {
        let (end, len) = (offset.saturating_add(size), self.data.len());
        if end > len as u64 {
            return Err(format!("the bytes {offset}..{end} are outside a buffer of {len}"));
        }
        Ok(offset as usize..end as usize)
    }

    pub fn read(&self, offset: u64, size: u64) -> Result<Bytes, String> {
        let range = self.range(offset, size)?;
        let unwritten = self.unwritten.as_ref().filter(|it| it.first(range.clone()).is_some());
        let unwritten = unwritten.map(|own| {
            let mut part = Unwritten::default();
            carry(own, range.clone(), &mut part, 0);
            part
        });
        Ok(Bytes { data: self.data[range].to_vec(), unwritten })
    }

    /// What is `unwritten` in `data` does not count as written here either.
    pub fn write(
        &mut self,
        offset: u64,
        data: &[u8],
        unwritten: Option<&Unwritten>,
    ) -> Result<(), String> {
        let range = self.range(offset, data.len() as u64)?;
        self.data[range.clone()].copy_from_slice(data);
        self.unwritten.iter_mut().for_each(|own| own.set(range.clone(), false));
        if let Some(new) = unwritten {
            carry(new, 0..data.len(), self.unwritten.get_or_insert_default(), range.start);
        }
        Ok(())
    }

    /// Makes all of it unwritten. A download then shows NaNs, or integers with every bit set.
    pub fn poison(&mut self) {
        self.data.fill(0xff);
        self.unwritten = Some(Unwritten::all(self.data.len()));
    }
}

/// Marks in `target`, from `start` on, what is unwritten in a `range` of `source`.
fn carry(source: &Unwritten, range: Range<usize>, target: &mut Unwritten, start: usize) {
    let mut next = range.start;
    while let Some(byte) = source.first(next..range.end) {
        let moved = byte - range.start + start;
        target.set(moved..moved + 1, true);
        next = byte + 1;
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Buffer {
    host: Arc<Host>,
    size: u64,
    usage: BufferUsages,
    bytes: Arc<Mutex<Bytes>>,
}

impl Buffer {
    pub(super) fn new(host: &Arc<Host>, descriptor: &wgpu::BufferDescriptor<'_>) -> Self {
        let (size, most) = (descriptor.size, host.limits.max_buffer_size);
        let data = match size <= most {
            true => Ok(host.allocate(size)),
            false => Err(format!("a buffer of {size} bytes is beyond the limit of {most}")),
        };
        let bytes = Bytes { data: host.check(data).unwrap_or_default(), unwritten: None };
        Buffer {
            host: Arc::clone(host),
            size,
            usage: descriptor.usage,
            bytes: Arc::new(bytes.into()),
        }
    }

    /// What is behind `raw`, if that belongs to `host` and has the `usage`.
    pub(super) fn of(
        host: &Arc<Host>,
        raw: &DispatchBuffer,
        usage: BufferUsages,
    ) -> Result<Self, String> {
        let own = raw.as_custom::<Self>().filter(|buffer| Arc::ptr_eq(&buffer.host, host));
        let buffer = own.ok_or("the buffer belongs to another device")?;
        if let Some((missing, _)) = usage.difference(buffer.usage).iter_names().next() {
            return Err(format!("the buffer was created without the usage {missing}"));
        }
        if buffer.live_bytes().is_none() {
            return Err("the buffer has been destroyed".into());
        }
        Ok(buffer.clone())
    }

    pub fn bytes(&self) -> MutexGuard<'_, Bytes> {
        lock(&self.bytes)
    }

    /// Its bytes, unless it has been destroyed.
    pub fn live_bytes(&self) -> Option<MutexGuard<'_, Bytes>> {
        Some(self.bytes()).filter(|bytes| bytes.data.len() as u64 == self.size)
    }

    pub fn is(&self, other: &Buffer) -> bool {
        Arc::ptr_eq(&self.bytes, &other.bytes)
    }

    /// The commands that use it and have not run yet.
    pub fn holders(&self) -> usize {
        Arc::strong_count(&self.bytes) - 1
    }
}

impl BufferInterface for Buffer {
    fn map_async(&self, mode: wgpu::MapMode, _: Range<u64>, callback: BufferMapCallback) {
        let needs = match mode {
            wgpu::MapMode::Read => BufferUsages::MAP_READ,
            wgpu::MapMode::Write => BufferUsages::MAP_WRITE,
        };
        let refusal = || format!("the buffer cannot be mapped without the usage {needs:?}");
        let allowed = self.host.check(self.usage.contains(needs).then_some(()).ok_or_else(refusal));
        lock(&self.host.due)
            .push(Box::new(move || callback(allowed.ok_or(wgpu::BufferAsyncError))));
    }

    fn get_mapped_range(
        &self,
        range: Range<u64>,
    ) -> Result<DispatchBufferMappedRange, wgpu::MapRangeError> {
        let size = range.end - range.start;
        let copy = self.bytes().read(range.start, size);
        let data = self.host.check(copy).map_or_else(|| vec![0; size as usize], |copy| copy.data);
        let origin = Some((self.clone(), range.start));
        Ok(DispatchBufferMappedRange::custom(Staged { data, origin, is_changed: false }))
    }

    fn unmap(&self) {}

    fn destroy(&self) {
        *self.bytes() = Bytes::default();
    }

    fn size(&self) -> u64 {
        self.size
    }

    fn usage(&self) -> BufferUsages {
        self.usage
    }
}

/// Bytes in the caller's hands. Those of a mapping go back into their buffer when they are dropped.
#[derive(Debug)]
pub(super) struct Staged {
    pub data: Vec<u8>,
    origin: Option<(Buffer, u64)>,
    is_changed: bool,
}

impl Staged {
    pub fn new(data: Vec<u8>) -> Self {
        Staged { data, origin: None, is_changed: false }
    }
}

impl BufferMappedRangeInterface for Staged {
    unsafe fn read_slice(&self) -> &[u8] {
        &self.data
    }

    unsafe fn write_slice(&mut self) -> WriteOnly<'_, [u8]> {
        self.is_changed = true;
        WriteOnly::from_mut(&mut self.data)
    }
}

impl QueueWriteBufferInterface for Staged {
    fn len(&self) -> usize {
        self.data.len()
    }

    unsafe fn write_slice(&mut self) -> WriteOnly<'_, [u8]> {
        WriteOnly::from_mut(&mut self.data)
    }
}

impl Drop for Staged {
    fn drop(&mut self) {
        if let Some((buffer, offset)) = self.origin.as_ref().filter(|_| self.is_changed) {
            // It fails only for a buffer that has been destroyed since, which nobody can read.
            let _ = buffer.bytes().write(*offset, &self.data, None);
        }
    }
}
