//! Other libraries' types, each behind the feature of its name.

#[cfg(feature = "ndarray")]
mod arrays;
#[cfg(any(feature = "glam", feature = "mint"))]
pub(crate) mod math;
#[cfg(feature = "serde")]
pub mod serial;
