//! Buffers, their slices, and the ways in and out of them.

mod allocation;
mod buffer;
mod contents;
mod create;
mod download;
mod pool;
mod transfer;

pub(crate) use allocation::{Allocation, Held, Region};
pub use buffer::{Buffer, Input, Output, SLICE_ALIGNMENT, Slice, SliceMut};
pub use contents::{Contents, Headed, Padded, Padding};
#[cfg(not(target_family = "wasm"))]
pub(crate) use download::Poller;
pub use pool::Memory;
pub(crate) use pool::Pool;
pub(crate) use transfer::Transfer;
