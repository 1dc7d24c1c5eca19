//! Buffers that know their shape.

use std::fmt;
use std::marker::PhantomData;
use std::ops::RangeBounds;
use std::sync::Arc;

use bytemuck::Pod;

use super::buffer::{Sealed, within};
use super::{Buffer, Held, Input, Output, Region, Slice, SliceMut, len_of};
use crate::error::{Misuse, Place, Result};

/// Elements of type `T` in GPU memory, with a shape. The last axis is the fastest.
///
/// A tensor is a view: its clones, [views](Self::view), [reshapes](Self::reshape) and
/// [casts](Self::cast) copy nothing, and what is written through one is seen through all. The memory
/// lives as long as any of them. It serves wherever a [`Buffer`] does.
///
/// ```
/// # let gpu = cera_runtime::Gpu::new()?;
/// let grid = gpu.tensor(&[1, 2, 3, 4, 5, 6], [3, 2])?;
/// gpu.write(&mut grid.at(0)?, &[7, 8])?;
/// assert_eq!(gpu.download(&grid.view(..2)?)?, [7, 8, 3, 4]);
/// assert_eq!(grid.reshape([2, 3])?.shape(), [2, 3]);
/// # Ok::<(), cera_runtime::Error>(())
/// ```
pub struct Tensor<T> {
    memory: Held,
    shape: Arc<[usize]>,
    contents: PhantomData<fn() -> T>,
}

impl<T> Tensor<T> {
    /// The extent of each axis, slowest first. A scalar has none.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        count(&self.shape)
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.shape.contains(&0)
    }

    /// As [`Buffer::raw`]. The tensor starts at its byte [`offset`](Self::offset).
    pub fn raw(&self) -> &wgpu::Buffer {
        self.region().allocation.give_out()
    }

    /// Its first byte in [`raw`](Self::raw).
    pub fn offset(&self) -> u64 {
        self.region().offset
    }
}

impl<T: Pod> Tensor<T> {
    /// `memory` holds exactly the elements of `shape`.
    pub(crate) fn new(memory: Held, shape: Arc<[usize]>) -> Self {
        debug_assert_eq!(memory.region().size, count(&shape) as u64 * size_of::<T>() as u64);
        Tensor { memory, shape, contents: PhantomData }
    }

    /// The part in `range` of the first axis.
    ///
    /// # Errors
    /// If `range` is not inside that axis.
    pub fn view(&self, range: impl RangeBounds<usize>) -> Result<Self> {
        let (rows, region) = self.rows("view", range)?;
        let shape = std::iter::once(rows).chain(self.shape[1..].iter().copied());
        Ok(Tensor::new(region.hold(), shape.collect()))
    }

    /// The part at `index` of the first axis, without that axis.
    ///
    /// # Errors
    /// If `index` is not inside that axis.
    pub fn at(&self, index: usize) -> Result<Self> {
        let (_, region) = self.rows("at", index..index.saturating_add(1))?;
        Ok(Tensor::new(region.hold(), self.shape[1..].into()))
    }

    fn rows(&self, subject: &str, range: impl RangeBounds<usize>) -> Result<(usize, Region<'_>)> {
        let Some((&extent, rest)) = self.shape.split_first() else {
            return Place { subject, name: "the tensor" }.wrong_kind("a scalar", "an axis");
        };
        let rows = within(range, extent, Place { subject, name: "the first axis" })?;
        let (whole, bytes) =
            (self.region(), (count(rest) as u64).saturating_mul(size_of::<T>() as u64));
        let (offset, size) = (whole.offset + rows.start as u64 * bytes, rows.len() as u64 * bytes);
        Ok((rows.len(), Region { offset, size, ..whole }))
    }

    /// The same elements in another shape.
    ///
    /// # Errors
    /// If that has more or fewer.
    pub fn reshape(&self, shape: impl AsRef<[usize]>) -> Result<Self> {
        let shape = shape.as_ref();
        fits(Place { subject: "reshape", name: "the tensor" }, self.len(), shape)?;
        Ok(Tensor::new(self.memory.clone(), shape.into()))
    }

    /// The same bytes as elements of another type. The last axis changes with their size.
    ///
    /// # Errors
    /// If that axis is not a whole number of them, or the first would be misaligned.
    pub fn cast<U: Pod>(&self) -> Result<Tensor<U>> {
        let (offset, alignment) = (self.offset(), align_of::<U>() as u64);
        if !offset.is_multiple_of(alignment) {
            let place = Place { subject: "cast", name: "the tensor" };
            return place.refuse(Misuse::Misaligned { offset, alignment });
        }
        let mut shape = self.shape.to_vec();
        if size_of::<U>() != size_of::<T>() {
            let bytes = (shape.pop().unwrap_or(1) as u64).saturating_mul(size_of::<T>() as u64);
            shape.push(len_of::<U>(bytes, Place { subject: "cast", name: "the last axis" })?);
        }
        Ok(Tensor::new(self.memory.clone(), shape.into()))
    }

    /// As [`Buffer::slice`]: `range` counts elements, whatever the shape.
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<Slice<'_, T>> {
        <dyn Input<T>>::slice(self, range)
    }

    /// As [`Buffer::slice_mut`].
    pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> Result<SliceMut<'_, T>> {
        <dyn Output<T>>::slice_mut(self, range)
    }
}

impl<T: Pod> Buffer<T> {
    /// Its elements, as a tensor of `shape`.
    ///
    /// # Errors
    /// If that has more or fewer.
    pub fn into_tensor(self, shape: impl AsRef<[usize]>) -> Result<Tensor<T>> {
        let shape = shape.as_ref();
        fits(Place { subject: "into_tensor", name: "the buffer" }, self.len(), shape)?;
        Ok(Tensor::new(self.region().hold(), shape.into()))
    }
}

impl<T: Pod> From<Buffer<T>> for Tensor<T> {
    /// A tensor of one axis.
    fn from(buffer: Buffer<T>) -> Self {
        Tensor::new(buffer.region().hold(), [buffer.len()].into())
    }
}

/// The number of elements in `shape`. One that overflows is more than any buffer has.
#[inline]
pub(crate) fn count(shape: &[usize]) -> usize {
    shape.iter().fold(1, |count, &extent| count.saturating_mul(extent))
}

/// Checks that `len` elements fill `shape`.
pub(crate) fn fits(place: Place<'_>, len: usize, shape: &[usize]) -> Result<()> {
    match count(shape) {
        needs if needs == len => Ok(()),
        needs => place.refuse(Misuse::Shape { has: len, shape: shape.to_vec(), needs }),
    }
}

impl<T> Clone for Tensor<T> {
    fn clone(&self) -> Self {
        Tensor { memory: self.memory.clone(), shape: self.shape.clone(), contents: PhantomData }
    }
}

impl<T> fmt::Debug for Tensor<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Tensor<{}>{:?}", std::any::type_name::<T>(), self.shape)
    }
}

impl<T> Sealed for Tensor<T> {
    fn region(&self) -> Region<'_> {
        self.memory.region()
    }
}

#[diagnostic::do_not_recommend]
impl<T> Input<T> for Tensor<T> {
    fn len(&self) -> usize {
        self.len()
    }
}

#[diagnostic::do_not_recommend]
impl<T> Output<T> for Tensor<T> {}
