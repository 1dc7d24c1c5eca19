//! What a [`Nest`](crate::Nest) is asked. Each analysis reads it and changes nothing.

mod accesses;
mod coverage;
mod dependence;
mod fixed;
mod in_place;
mod phases;
mod ranges;
mod steering;
mod symbolic;
mod uniformity;

pub use accesses::{Access, Accesses, Ideal, Index, Mode};
pub use coverage::coverage;
pub use in_place::in_place;
pub use ranges::{Ranges, loops_end_if};
pub use steering::steering;
pub use uniformity::Uniformity;
