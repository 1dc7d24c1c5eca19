//! Compiles WGSL, Slang and GLSL compute shaders and checks each against its header.
//!
//! Data flows one way, and the modules are named for its stages:
//! [`source`] → [`front`] and [`header`] → [`check`] → [`Kernel`] → passes → [`back`].

pub mod back;
#[cfg(feature = "slang")]
pub mod build;
pub mod check;
pub mod config;
pub mod diagnostic;
#[cfg(feature = "fetch")]
pub mod fetch;
pub mod front;
pub mod header;
mod ir;
mod kernel;
mod loops;
mod passes;
pub mod prove;
pub mod source;
mod stack;
mod store;

pub use cera_contract as contract;
pub use diagnostic::{Diagnostic, Diagnostics, Severity};
pub use kernel::{Kernel, Options, Shader};
pub use naga;
