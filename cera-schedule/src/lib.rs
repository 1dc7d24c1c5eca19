//! Other ways to run one kernel at one shape, which give the same bits.
//!
//! A [`Schedule`] says which invocations of the kernel as written become one, how those are grouped,
//! how far loops are unrolled, and whether operands go through workgroup memory. Each of the old
//! invocations still makes its own operations in its own order.
//!
//! 1. `space` finds the axes along which invocations have work, also within a flat index.
//! 2. `survey` runs the code once on those axes, and tables its accesses and loops.
//! 3. `legality` shows from the table that no invocation uses what another writes.
//! 4. `choices` lists schedules, and `cost` ranks them.
//! 5. `plan` says what one means for each access, and `emit` writes its code.
//!
//! This crate is an inner part of cera. Its API is no public promise.

#![forbid(unsafe_code)]

mod choices;
mod cost;
mod emit;
mod footprint;
mod legality;
mod plan;
mod schedule;
mod scheduler;
mod shape;
mod space;
mod striding;
mod survey;
mod work;

pub use schedule::Schedule;
pub use scheduler::{Scheduled, Scheduler};
pub use shape::{Limits, Params, Refusal, Shape};
