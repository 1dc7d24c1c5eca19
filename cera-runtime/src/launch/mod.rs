//! From a call to a dispatch.
//!
//! A [`Request`] is validated against its contract and the device. [`Launcher::prepare`] then finds
//! its pipeline and its bind groups, each in a cache, and gives a [`Dispatch`] that can be recorded
//! any number of times. A layer above may run a [`Substitute`] in place of that pipeline.

mod bind;
mod buffers;
mod call;
mod dispatch;
mod driver_cache;
mod handles;
mod indirect;
#[cfg(all(feature = "cpu", not(target_family = "wasm")))]
mod interpreted;
mod kernel;
mod layout;
mod matrices;
mod pipeline;
mod prepare;
mod request;
mod support;
mod textures;
mod views;
mod watch;

use bind::BindGroups;
#[cfg(all(feature = "sanitize", not(target_family = "wasm")))]
pub(crate) use buffers::alignment;
pub(crate) use call::Resource;
pub use call::{Bound, Call, Launch, Run, put};
pub(crate) use dispatch::{Dispatch, Rival, Substitute};
pub(crate) use handles::Handles;
#[cfg(all(feature = "sanitize", not(target_family = "wasm")))]
pub(crate) use kernel::Instrumented;
pub use kernel::Kernel;
#[cfg(all(feature = "reload", not(target_family = "wasm")))]
pub(crate) use kernel::Origin;
pub(crate) use layout::Layout;
pub use pipeline::Route;
pub(crate) use pipeline::{Pipeline, Recipe, override_values};
pub(crate) use prepare::{Launcher, Prepared, survey};
#[cfg(all(any(feature = "cpu", feature = "sanitize"), not(target_family = "wasm")))]
pub(crate) use request::Validated;
pub(crate) use request::{Request, Target};
pub(crate) use support::check_kernel;
pub use textures::extents;
pub(crate) use watch::Outcome;
#[cfg(all(feature = "cpu", not(target_family = "wasm")))]
pub(crate) use {interpreted::Code, textures::view_dimension};

/// What errors call the buffer of an indirect dispatch.
pub(crate) const COUNTS: &str = "the workgroup count";
