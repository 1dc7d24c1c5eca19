//! Compiles WGSL, Slang and GLSL compute shaders and checks each against its header.
//!
//! Data flows one way, and the modules are named for its stages:
//! [`source`] → [`front`] and [`header`] → [`check`] → [`Kernel`] → passes → [`back`].
//!
//! ```
//! use cera_compiler::source::SourceFile;
//! use cera_compiler::{Shader, back};
//!
//! let source = "
//!     // binding 0: y  u32, write  [n]
//!     // Host: n
//!     // Dispatch: n workgroups of 1
//!     @group(0) @binding(0) var<storage, read_write> y: array<u32>;
//!     @compute @workgroup_size(1)
//!     fn count(@builtin(workgroup_id) id: vec3u) { y[id.x] = id.x; }";
//! let shader = Shader::compile(&SourceFile::new("count.wgsl", source), None, &Default::default())?;
//! let kernel = shader.kernel(shader.entry(None)?)?;
//! assert_eq!(kernel.contract().bindings[0].shape().unwrap().to_string(), "[n]");
//! assert!(kernel.program()?.plain.contains("fn count("));
//! assert!(back::contract_json(&kernel).contains("\"count\""));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod arithmetic;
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
mod warning;

pub use cera_contract as contract;
pub use diagnostic::{Diagnostic, Diagnostics, Severity};
pub use kernel::{Kernel, Options, Shader};
pub use naga;
pub use warning::Warning;
