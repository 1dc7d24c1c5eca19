//! What a buffer can hold, and the padding in generated types.

use std::fmt;
use std::marker::PhantomData;

use bytemuck::{Pod, Zeroable};

/// What a [`Buffer`](crate::Buffer) can hold: elements of any [`Pod`] type, or [`Headed`] ones.
pub trait Contents: sealed::Layout {}

mod sealed {
    pub trait Layout {
        /// The bytes before the first element.
        const HEAD: u64;
        /// The bytes from one element to the next.
        const STRIDE: u64;
    }
}

impl<T: Pod> Contents for T {}

impl<T: Pod> sealed::Layout for T {
    const HEAD: u64 = 0;
    const STRIDE: u64 = {
        assert!(size_of::<T>() > 0, "a buffer cannot hold zero-sized elements");
        size_of::<T>() as u64
    };
}

/// The contents of a shader struct that ends in a runtime array: one `H`, then any number of `T`.
///
/// The length of a `Buffer<Headed<H, T>>` counts the `T`s. See
/// [`Gpu::upload_headed`](crate::Gpu::upload_headed) and
/// [`Gpu::download_headed_async`](crate::Gpu::download_headed_async).
#[derive(Debug)]
pub struct Headed<H, T>(PhantomData<(H, T)>);

impl<H: Pod, T: Pod> Contents for Headed<H, T> {}

impl<H: Pod, T: Pod> sealed::Layout for Headed<H, T> {
    const HEAD: u64 = size_of::<H>() as u64;
    const STRIDE: u64 = T::STRIDE;
}

/// `N` bytes that the shader's layout skips. All paddings are equal, whatever the GPU left there.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Padding<const N: usize>([u8; N]);

impl<const N: usize> Padding<N> {
    /// Zero bytes, for use in constants.
    pub const ZERO: Self = Padding([0; N]);
}

impl<const N: usize> Default for Padding<N> {
    fn default() -> Self {
        Self::ZERO
    }
}

impl<const N: usize> PartialEq for Padding<N> {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl<const N: usize> fmt::Debug for Padding<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("_")
    }
}

// SAFETY: a transparent wrapper of a byte array.
unsafe impl<const N: usize> Zeroable for Padding<N> {}
// SAFETY: as above.
unsafe impl<const N: usize> Pod for Padding<N> {}

/// An array element that the shader follows with `N` bytes of padding, as `std140` does.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(C, packed)]
pub struct Padded<T: Copy, const N: usize> {
    /// The element.
    pub value: T,
    padding: Padding<N>,
}

impl<T: Copy, const N: usize> From<T> for Padded<T, N> {
    fn from(value: T) -> Self {
        Padded { value, padding: Padding::ZERO }
    }
}

// SAFETY: both fields can be zeroed.
unsafe impl<T: Pod, const N: usize> Zeroable for Padded<T, N> {}
// SAFETY: both fields are `Pod`, and `packed` leaves no gap between or after them.
unsafe impl<T: Pod, const N: usize> Pod for Padded<T, N> {}
