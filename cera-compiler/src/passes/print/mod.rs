//! A kernel's prints and asserts: `strip` takes them out of the text that runs by default, and
//! `record` makes them write to a buffer.

mod liveness;
mod record;
mod strip;

pub(crate) use self::record::Recording;
pub(super) use self::record::record;
pub(super) use self::strip::strip;
