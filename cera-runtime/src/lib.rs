//! Typed, validated launches of compute shaders on wgpu.
//!
//! [`kernel`] reads a shader's header comment, checks it against the code and generates a
//! launcher. A [`Gpu`] [calls](Gpu::call) it on tensors, or [launches](Gpu::launch) it on
//! buffers of your own, and validates either.
//!
//! ```
//! use cera_runtime::{Gpu, kernel};
//!
//! #[kernel("scale.wgsl")]
//! struct Scale;
//!
//! let gpu = Gpu::new()?;
//! let x = gpu.tensor(&[1.0, 2.0, 3.0], [3])?;
//! let y = gpu.call(ScaleCall { x: &x, gain: 2.0 })?;
//! assert_eq!(gpu.download(&y)?, [2.0, 4.0, 6.0]);
//! # Ok::<(), cera_runtime::Error>(())
//! ```
//!
//! That launcher comes from `shaders/scale.wgsl`, as do those in the other examples:
//!
#![doc = concat!("```wgsl\n", include_str!("../shaders/scale.wgsl"), "```")]
//!
//! | feature | adds |
//! |---|---|
//! | `schedule`, on by default | the scheduler, for [`GpuOptions::schedule`] |
//! | `sanitize` | an instrumented form of each kernel, for [`GpuOptions::sanitize`] |
//! | `cpu` | the interpreter, for [`GpuOptions::cpu`] |
//! | `reload` | the compiler, for [`GpuOptions::reload`] |
//! | `glam`, `mint` | `#[kernel(…, math = glam)]`: that library's vectors and matrices in params and structs |
//! | `serde` | `#[kernel(…, serde)]`: `Serialize` and `Deserialize` for params and structs |
//! | `ndarray` | `Gpu::upload_array` and `Gpu::download_array` |
//!
//! A kernel that is only known at run time is launched through a [`Call`].

// wgpu's objects are not `Send` on wasm.
#![cfg_attr(target_family = "wasm", allow(clippy::arc_with_non_send_sync))]

#[doc(hidden)]
#[path = "private.rs"]
pub mod __private;
// Each knows only those before it: error, device, memory, launch, optimise and debug, gpu.
mod debug;
mod device;
mod error;
mod gpu;
mod interop;
mod launch;
mod memory;
mod optimise;

pub use bytemuck::{self, Pod};
pub use cera_contract as contract;
pub use cera_contract::print::{FailedAssert, Line, Printed};
pub use cera_macros::kernel;
pub use debug::reload::Reload;
pub use device::{KernelTime, Profile};
pub use error::{Error, Fault, FaultKind, Misuse, Result};
#[cfg(all(feature = "cpu", not(target_family = "wasm")))]
pub use error::{Finding, FindingKind};
#[cfg(feature = "glam")]
pub use glam;
pub use gpu::{Callable, Gpu, GpuOptions};
pub use half::f16;
pub use launch::{Bound, Call, Kernel, Launch, Route};
pub use memory::{
    Buffer, Contents, Float, Headed, Input, Memory, Output, Padded, Padding, SLICE_ALIGNMENT,
    Slice, SliceMut, Tensor,
};
#[cfg(feature = "mint")]
pub use mint;
#[cfg(feature = "ndarray")]
pub use ndarray;
pub use optimise::sequence::{ParamValue, Sequence};
#[doc(hidden)]
pub use optimise::specialise::Tried;
pub use wgpu;
