//! The element types of a kernel that serves both single and half precision.

use std::fmt::Debug;

use bytemuck::Pod;
use half::f16;

/// `f32` or [`f16`](struct@f16): the bound of every generic launcher whose variants are those two.
///
/// ```
/// use cera_runtime::{Float, Gpu, Result, Tensor};
///
/// fn weights<T: Float>(gpu: &Gpu, values: &[f32]) -> Result<Tensor<T>> {
///     let values: Vec<T> = values.iter().map(|&value| T::from_f32(value)).collect();
///     gpu.tensor(&values, [values.len()])
/// }
/// ```
pub trait Float: sealed::Sealed + Pod + Debug + Default + PartialOrd + Send + Sync {
    /// Whether it is `f16`.
    const IS_HALF: bool;

    /// The nearest value.
    fn from_f32(value: f32) -> Self;

    /// The same value.
    fn to_f32(self) -> f32;
}

mod sealed {
    pub trait Sealed {}
    impl Sealed for f32 {}
    impl Sealed for half::f16 {}
}

impl Float for f32 {
    const IS_HALF: bool = false;

    fn from_f32(value: f32) -> Self {
        value
    }

    fn to_f32(self) -> f32 {
        self
    }
}

impl Float for f16 {
    const IS_HALF: bool = true;

    fn from_f32(value: f32) -> Self {
        f16::from_f32(value)
    }

    fn to_f32(self) -> f32 {
        f16::to_f32(self)
    }
}
