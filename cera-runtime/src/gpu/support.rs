//! What a device can run.

use super::Gpu;
use crate::device::loop_cut;
use crate::error::Result;
use crate::launch::{self, Kernel};

impl Gpu {
    /// Whether this device can run `kernel`. [`check_support`](Self::check_support) says why not.
    ///
    /// ```
    /// # #[cera_runtime::kernel("scale.wgsl")] struct Scale;
    /// # let gpu = cera_runtime::Gpu::new()?;
    /// assert!(gpu.supports(Scale::kernel()));
    /// # Ok::<(), cera_runtime::Error>(())
    /// ```
    pub fn supports(&self, kernel: &Kernel) -> bool {
        self.check_support(kernel).is_ok()
    }

    /// Checks the features, cooperative matrices and limits that `kernel` needs whatever its
    /// arguments are. Limits that depend on its buffers or overrides are checked by each launch.
    pub fn check_support(&self, kernel: &Kernel) -> Result<()> {
        launch::check_kernel(&self.layers.device, kernel)
    }

    /// The rounds after which this device's driver ends an invocation's loops, if it has that fault.
    /// A launch that gets there is then refused with [`Error::LoopsCut`](crate::Error::LoopsCut).
    ///
    /// It is found by running a long loop, once in a process, on any adapter but a real GPU.
    ///
    /// ```
    /// # let gpu = cera_runtime::Gpu::new()?;
    /// if let Some(rounds) = gpu.loop_limit()? {
    ///     eprintln!("this driver cannot run more than {rounds} rounds");
    /// }
    /// # Ok::<(), cera_runtime::Error>(())
    /// ```
    pub fn loop_limit(&self) -> Result<Option<u32>> {
        Ok(loop_cut::find(&self.layers.device)?.map(|cut| cut.rounds))
    }
}
