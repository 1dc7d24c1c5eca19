//! The middle IR of cera's compiler: which invocation touches which element, worked out once.
//!
//! [`lift`] makes a [`Nest`] of naga's IR, the [`analysis`] modules and the prover read it, and
//! [`lower`] makes naga's IR of it again. [`termination`] is the one argument that a loop ends.
//!
//! ```
//! let source = "
//!     @group(0) @binding(0) var<storage, read_write> y: array<u32>;
//!     @compute @workgroup_size(1) fn main(@builtin(workgroup_id) id: vec3u) {
//!         for (var i = 0u; i < 4u; i++) { y[4u * id.x + i] = i; }
//!     }";
//! let nest = cera_ir::lift(&naga::front::wgsl::parse_str(source)?)?;
//! assert!(cera_ir::report(&nest, None).contains("write y[%i + 4*workgroup_id.x]"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! This crate is an inner part of the compiler. Its API is no public promise.

pub mod analysis;
mod counted;
pub mod index;
mod layout;
mod lift;
mod lower;
mod nest;
pub mod operands;
mod print;
mod report;
pub mod termination;
mod verify;

pub use counted::Counted;
pub use layout::{has_axes, part, part_count};
pub use lift::{Builder, Error, lift};
pub use lower::lower;
pub use nest::*;
pub use report::report;
pub use verify::{Malformed, verify};
