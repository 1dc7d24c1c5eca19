//! Typed buffers and their slices.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Bound, Range, RangeBounds};
use std::sync::Arc;

use bytemuck::Pod;

use super::{Allocation, Contents, Held, Region};
use crate::error::{Misuse, Place, Result};

/// A slice that starts at a multiple of this many bytes is launched as fast as a whole buffer.
pub const SLICE_ALIGNMENT: usize = 256;

/// Elements of type `T` in GPU memory.
///
/// It is not `Clone`, so the borrow checker keeps a kernel's output apart from its inputs.
/// Dropping it while launches that use it are queued is fine.
///
/// ```
/// # let gpu = cera_runtime::Gpu::new()?;
/// let mut cells = gpu.zeros::<u32>(4)?;
/// gpu.write(&mut cells.slice_mut(1..3)?, &[7, 8])?;
/// assert_eq!(gpu.download(&cells)?, [0, 7, 8, 0]);
/// assert_eq!(gpu.download(&cells.slice(2..)?)?, [8, 0]);
/// # Ok::<(), cera_runtime::Error>(())
/// ```
pub struct Buffer<T> {
    allocation: Arc<Allocation>,
    len: usize,
    contents: PhantomData<fn() -> T>,
}

/// A part of a [`Buffer`] that can be read.
pub struct Slice<'a, T> {
    region: Region<'a>,
    len: usize,
    contents: PhantomData<fn() -> T>,
}

/// A part of a [`Buffer`] that can be written.
pub struct SliceMut<'a, T>(Slice<'a, T>);

mod sealed {
    pub trait Sealed {
        fn region(&self) -> super::Region<'_>;
    }
}
pub(super) use sealed::Sealed;

/// What a kernel can read: a [`Buffer`], a [`Tensor`](super::Tensor), a [`Slice`] or a [`SliceMut`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a GPU buffer of `{T}`",
    label = "needs a `Buffer<{T}>` or a slice of one"
)]
pub trait Input<T>: Sealed + fmt::Debug + wgpu::WasmNotSendSync {
    /// The number of elements.
    fn len(&self) -> usize;

    /// Whether there are no elements.
    fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

/// What a kernel can write: a [`Buffer`], a [`Tensor`](super::Tensor) or a [`SliceMut`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a writable GPU buffer of `{T}`",
    label = "needs a `Buffer<{T}>` or a `slice_mut` of one"
)]
pub trait Output<T>: Input<T> {}

impl<T: Contents> Buffer<T> {
    pub(crate) fn new(allocation: Arc<Allocation>, len: usize) -> Self {
        Buffer { allocation, len, contents: PhantomData }
    }

    pub(crate) fn into_held(self) -> Held {
        Held::whole(self.allocation)
    }

    /// The same bytes as elements of another type.
    ///
    /// ```
    /// # let gpu = cera_runtime::Gpu::new()?;
    /// let bits = gpu.upload(&[1.0f32])?.cast::<u32>()?;
    /// assert_eq!(gpu.download(&bits)?, [1.0f32.to_bits()]);
    /// # Ok::<(), cera_runtime::Error>(())
    /// ```
    ///
    /// # Errors
    /// If they are not a whole number of those.
    pub fn cast<U: Contents>(self) -> Result<Buffer<U>> {
        let len = len_of::<U>(self.allocation.size, Place { subject: "cast", name: "the buffer" })?;
        Ok(Buffer::new(self.allocation, len))
    }
}

/// The number of elements in `bytes`.
pub(crate) fn len_of<T: Contents>(bytes: u64, place: Place<'_>) -> Result<usize> {
    let tail = bytes.checked_sub(T::HEAD).filter(|tail| tail.is_multiple_of(T::STRIDE));
    match tail.and_then(|tail| usize::try_from(tail / T::STRIDE).ok()) {
        Some(len) => Ok(len),
        None => place.not_whole(bytes, T::HEAD, T::STRIDE),
    }
}

impl Place<'_> {
    /// Refuses `bytes` that do not divide into a head and elements.
    pub(crate) fn not_whole<T>(self, bytes: u64, head: u64, stride: u64) -> Result<T> {
        let head = if head == 0 { String::new() } else { format!("a head of {head} bytes and ") };
        self.wrong_size(bytes, format!("it must hold {head}whole elements of {stride} bytes"))
    }
}

impl<T> Buffer<T> {
    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The wgpu buffer, which may be padded to a whole word. Call
    /// [`Gpu::flush`](crate::Gpu::flush) before you submit your own work on it. Its memory is then
    /// never reused for another buffer.
    pub fn raw(&self) -> &wgpu::Buffer {
        self.allocation.give_out()
    }

    /// Gives up the typed handle and keeps the wgpu buffer.
    pub fn into_raw(self) -> wgpu::Buffer {
        self.raw().clone()
    }
}

impl<T: Pod> Buffer<T> {
    /// The elements in `range`.
    ///
    /// # Errors
    /// If `range` is not inside the buffer.
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<Slice<'_, T>> {
        Slice::of(self.region(), range)
    }

    /// As [`slice`](Self::slice), for writing.
    pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> Result<SliceMut<'_, T>> {
        self.slice(range).map(SliceMut)
    }

    /// The elements before `at`, and the rest. One launch can read either and write the other.
    ///
    /// # Errors
    /// If `at` is beyond the end.
    pub fn split_at_mut(&mut self, at: usize) -> Result<(SliceMut<'_, T>, SliceMut<'_, T>)> {
        Ok((SliceMut(self.slice(..at)?), SliceMut(self.slice(at..)?)))
    }
}

impl<'a, T: Pod> Slice<'a, T> {
    fn of(whole: Region<'a>, range: impl RangeBounds<usize>) -> Result<Self> {
        let stride = size_of::<T>() as u64;
        let len = (whole.size / stride) as usize;
        let Range { start, end } =
            within(range, len, Place { subject: "slice", name: "the buffer" })?;
        let (offset, len) = (whole.offset + start as u64 * stride, end - start);
        let region = Region { offset, size: len as u64 * stride, ..whole };
        Ok(Slice { region, len, contents: PhantomData })
    }
}

/// The ends of `range`, which must be inside `len` elements.
pub(super) fn within(
    range: impl RangeBounds<usize>,
    len: usize,
    place: Place<'_>,
) -> Result<Range<usize>> {
    let start = match range.start_bound() {
        Bound::Included(&start) => start,
        Bound::Excluded(&start) => start.saturating_add(1),
        Bound::Unbounded => 0,
    };
    let end = match range.end_bound() {
        Bound::Included(&end) => end.saturating_add(1),
        Bound::Excluded(&end) => end,
        Bound::Unbounded => len,
    };
    if start > end || end > len {
        return place.refuse(Misuse::OutOfRange { start, end, len });
    }
    Ok(start..end)
}

impl<T: Pod> dyn Input<T> + '_ {
    /// As [`Buffer::slice`], counted from this input's start.
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<Slice<'_, T>> {
        Slice::of(self.region(), range)
    }
}

impl<T: Pod> dyn Output<T> + '_ {
    /// As [`Buffer::slice`], counted from this output's start.
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<Slice<'_, T>> {
        Slice::of(self.region(), range)
    }

    /// As [`Buffer::slice_mut`], counted from this output's start.
    pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> Result<SliceMut<'_, T>> {
        self.slice(range).map(SliceMut)
    }
}

impl<'a, T: Pod> Slice<'a, T> {
    /// As [`Buffer::slice`], counted from this slice's start.
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<Slice<'a, T>> {
        Slice::of(self.region, range)
    }
}

impl<T: Pod> SliceMut<'_, T> {
    /// As [`Buffer::slice`], counted from this slice's start.
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<Slice<'_, T>> {
        self.0.slice(range)
    }

    /// As [`Buffer::slice_mut`], counted from this slice's start.
    pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> Result<SliceMut<'_, T>> {
        self.0.slice(range).map(SliceMut)
    }

    /// As [`Buffer::split_at_mut`], counted from this slice's start.
    pub fn split_at_mut(&mut self, at: usize) -> Result<(SliceMut<'_, T>, SliceMut<'_, T>)> {
        Ok((SliceMut(self.0.slice(..at)?), SliceMut(self.0.slice(at..)?)))
    }
}

impl<T> Clone for Slice<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Slice<'_, T> {}

impl<T> Sealed for Buffer<T> {
    fn region(&self) -> Region<'_> {
        self.allocation.whole()
    }
}

impl<T> Sealed for Slice<'_, T> {
    fn region(&self) -> Region<'_> {
        self.region
    }
}

impl<T> Sealed for SliceMut<'_, T> {
    fn region(&self) -> Region<'_> {
        self.0.region
    }
}

macro_rules! input {
    ($ty:ty, $name:literal, $($len:tt)+) => {
        #[diagnostic::do_not_recommend]
        impl<T> Input<T> for $ty {
            fn len(&self) -> usize {
                self.$($len)+
            }
        }

        impl<T> fmt::Debug for $ty {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{}<{}>[{}]", $name, std::any::type_name::<T>(), self.$($len)+)
            }
        }
    };
}
input!(Buffer<T>, "Buffer", len);
input!(Slice<'_, T>, "Slice", len);
input!(SliceMut<'_, T>, "SliceMut", 0.len);

#[diagnostic::do_not_recommend]
impl<T> Output<T> for Buffer<T> {}
#[diagnostic::do_not_recommend]
impl<T> Output<T> for SliceMut<'_, T> {}
