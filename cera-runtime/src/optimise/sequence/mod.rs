//! Work that is validated once, and queued any number of times.

mod change;
mod overlap;
pub(crate) mod recording;
mod step;

use std::fmt;
use std::sync::{Arc, Mutex};

pub use change::ParamValue;
use foldhash::HashMap;
pub(crate) use overlap::Bystanders;
pub(crate) use recording::{Mode, Recording};
pub(crate) use step::Step;

/// Launches, writes, copies and clears that [`Gpu::record`](crate::Gpu::record) has validated.
///
/// It keeps its buffers alive, but does not borrow them: write new inputs into them between replays.
#[derive(Clone)]
pub struct Sequence {
    /// The id of the device that it was validated for.
    pub(crate) device: u64,
    pub(crate) steps: Vec<Arc<Step>>,
    /// Where each param is that a replay has set.
    sites: Arc<Mutex<HashMap<String, Arc<[change::Site]>>>>,
}

impl Sequence {
    pub(crate) fn new(device: u64, steps: Vec<Arc<Step>>) -> Self {
        Sequence { device, steps, sites: Arc::default() }
    }
}

impl fmt::Debug for Sequence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sequence").field("steps", &self.steps.len()).finish_non_exhaustive()
    }
}
