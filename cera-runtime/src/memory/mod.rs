//! Typed buffers, their slices, tensors, the transfers between them, and the pool that reuses their memory.

mod allocation;
mod buffer;
mod contents;
mod float;
mod pool;
mod retired;
pub(crate) mod tensor;
mod transfer;
mod unwritten;

pub(crate) use allocation::{Allocation, Held, Ownership, Region};
pub(crate) use buffer::len_of;
pub use buffer::{Buffer, Input, Output, SLICE_ALIGNMENT, Slice, SliceMut};
pub use contents::{Contents, Headed, Padded, Padding};
pub use float::Float;
pub use pool::Memory;
pub(crate) use pool::{Pool, PoolUser};
pub(crate) use retired::Retired;
pub use tensor::Tensor;
pub(crate) use transfer::Transfer;
#[cfg(all(feature = "sanitize", not(target_family = "wasm")))]
pub(crate) use unwritten::Gaps;
