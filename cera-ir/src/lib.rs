//! The middle IR of cera's compiler: which invocation touches which element, worked out once.
//!
//! This crate is an inner part of the compiler. Its API is no public promise.

mod counted;
pub mod index;
mod layout;
mod lift;
mod nest;
pub mod operands;
mod print;
pub mod termination;
mod verify;

pub use counted::Counted;
pub use layout::{has_axes, part, part_count};
pub use lift::{Error, lift};
pub use nest::*;
pub use verify::{Malformed, verify};
