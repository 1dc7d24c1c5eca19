//! The core kernels' operations, run by the fastest kernel that suits the shape and the device.
//!
//! [`launch`] and [`tune`] take the same struct as [`Gpu::launch`], and keep its contract. Results
//! can differ from the core kernel's by rounding, as sums are taken in another order.
//!
//! ```
//! use cera_kernels::kernels::{LinearRows, LinearRowsParams};
//! use cera_kernels::ops;
//!
//! # fn main() -> cera_kernels::Result<()> {
//! let gpu = cera_runtime::Gpu::new()?;
//! let params = LinearRowsParams { n_rows: 1, n_in: 2, n_out: 1 };
//! let (x, weight) = (gpu.upload(&[1.0, 2.0])?, gpu.upload(&[3.0, 4.0])?);
//! let (bias, mut out) = (gpu.upload(&[0.5])?, gpu.zeros(1)?);
//! ops::launch(&gpu, LinearRows { x: &x, weight: &weight, bias: &bias, out: &mut out, params })?;
//! assert_eq!(gpu.download(&out)?, [11.5]);
//! # Ok(()) }
//! ```

mod argmax;
mod conv;
mod launchers;
mod plain;
mod products;

use cera_runtime::{Gpu, Result};

pub use self::argmax::Argmax;
pub use self::products::{MatmulF16, MatmulF16Params};

/// The name of the plain kernel, which every operation has and which needs no optional feature
/// but those of its element type.
pub const CORE: &str = "core";

/// An operation with several implementations: [`Conv2dDirect`], [`MelProject`], [`LinearRows`],
/// [`LayernormBatch`], [`OverlapAdd`], [`Argmax`] or [`MatmulF16`].
///
/// [`Conv2dDirect`]: crate::kernels::Conv2dDirect
/// [`MelProject`]: crate::kernels::MelProject
/// [`LinearRows`]: crate::kernels::LinearRows
/// [`LayernormBatch`]: crate::kernels::LayernormBatch
/// [`OverlapAdd`]: crate::kernels::OverlapAdd
pub trait Op: sealed::Sealed {
    /// The implementations that are worth trying for these params, the likely fastest first.
    /// [`CORE`] is among them. The device or a kernel's contract may yet refuse any other.
    fn candidates(&self, gpu: &Gpu) -> Vec<&'static str>;

    /// Queues the implementation `name`, and says whether it did: `false` if there is none of that
    /// name for these params on this device.
    fn launch_as(&mut self, gpu: &Gpu, name: &str) -> Result<bool> {
        match self.queue(gpu, name) {
            None => Ok(false),
            Some(Err(error)) if name != CORE && error.is_refusal() => Ok(false),
            Some(outcome) => outcome.map(|()| true),
        }
    }
}

mod sealed {
    pub trait Sealed {
        /// The operation's name, and the params that decide which implementation is fastest.
        fn key(&self) -> (&'static str, Vec<u32>);

        /// Launches the implementation `name`, if there is one.
        fn queue(&mut self, gpu: &super::Gpu, name: &str) -> Option<super::Result<()>>;
    }
}
use sealed::Sealed;

/// Queues `op` with the first of its [candidates](Op::candidates) that can run.
///
/// # Errors
/// As [`Gpu::launch`] of the core kernel.
pub fn launch(gpu: &Gpu, mut op: impl Op) -> Result<()> {
    for name in op.candidates(gpu) {
        if op.launch_as(gpu, name)? {
            break;
        }
    }
    Ok(())
}

/// Queues `op` with the candidate that is fastest on this adapter, and returns its name.
///
/// The first call for a shape compiles and times them all, which can take seconds, and
/// [`Gpu::tune`] remembers the winner. So this suits shapes that recur, and [`launch`] the others.
///
/// # Errors
/// As [`Gpu::launch`] of the core kernel.
pub fn tune(gpu: &Gpu, mut op: impl Op) -> Result<&'static str> {
    let ((operation, shape), names) = (op.key(), op.candidates(gpu));
    let queue = |name| op.queue(gpu, name).expect("each candidate has a launcher");
    match gpu.tune(operation, &shape, &names, queue) {
        // The caller knows only the core kernel, so the refusal should be in its words.
        Err(error) if error.is_refusal() => op.launch_as(gpu, CORE).map(|_| CORE),
        outcome => outcome,
    }
}

/// `names` with `first` moved to the front.
fn led_by(first: &'static str, names: &[&'static str]) -> Vec<&'static str> {
    std::iter::once(first).chain(names.iter().copied().filter(|name| *name != first)).collect()
}
