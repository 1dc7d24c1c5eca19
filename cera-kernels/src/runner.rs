//! How a pipeline runs: on which GPU, in blocks of what size, and whether it is timed.

use std::cell::RefCell;
use std::ops::Range;
use std::time::{Duration, Instant};

use cera_runtime::Gpu;

use crate::Result;

/// Half of the 128 MiB that every WebGPU device can bind, which leaves room for a block's margins.
const BLOCK_BYTES: usize = 64 << 20;

/// Runs the stages of pipelines on one GPU.
///
/// ```
/// let gpu = cera_runtime::Gpu::new()?;
/// let run = cera_kernels::Runner::new(&gpu).timed();
/// let ones = run.stage("upload", |gpu| Ok(gpu.upload(&[1.0f32; 64])?))?;
/// assert_eq!((ones.len(), run.times()[0].0), (64, "upload"));
/// # Ok::<(), cera_kernels::Error>(())
/// ```
pub struct Runner<'a> {
    gpu: &'a Gpu,
    block_bytes: usize,
    times: Option<RefCell<Vec<(&'static str, Duration)>>>,
}

impl<'a> Runner<'a> {
    /// A runner that only queues its stages.
    pub fn new(gpu: &'a Gpu) -> Self {
        Self { gpu, block_bytes: BLOCK_BYTES, times: None }
    }

    /// Waits for the GPU after each stage, and adds up how long each took.
    #[cfg(not(target_family = "wasm"))]
    pub fn timed(self) -> Self {
        Self { times: Some(RefCell::default()), ..self }
    }

    /// Sets the size that a pipeline's largest buffer should keep to: 64 MiB unless set. A clip
    /// that needs more is taken in overlapping blocks, with the same result. A
    /// `Denoiser` has blocks of its own, below 26 MB.
    pub fn with_block_bytes(self, block_bytes: usize) -> Self {
        Self { block_bytes, ..self }
    }

    /// The GPU that the stages run on.
    pub fn gpu(&self) -> &'a Gpu {
        self.gpu
    }

    /// Runs one stage. If the runner is timed, its time is added to that of `name`.
    pub fn stage<T>(&self, name: &'static str, work: impl FnOnce(&Gpu) -> Result<T>) -> Result<T> {
        let Some(times) = &self.times else { return work(self.gpu) };
        let start = Instant::now();
        let result = work(self.gpu)?;
        // This waits too, but `wait` would empty the pool, and later stages would be timed with
        // allocations that an untimed run does not make.
        #[cfg(not(target_family = "wasm"))]
        self.gpu.time(|| Ok(()))?;
        let mut times = times.borrow_mut();
        match times.iter_mut().find(|(stage, _)| *stage == name) {
            Some((_, total)) => *total += start.elapsed(),
            None => times.push((name, start.elapsed())),
        }
        Ok(result)
    }

    /// Each stage's wall-clock time so far, in the order of first use. It includes compiling the
    /// stage's shaders.
    pub fn times(&self) -> Vec<(&'static str, Duration)> {
        self.times.as_ref().map(|times| times.borrow().clone()).unwrap_or_default()
    }

    /// How many items of `floats` values each fit in a block.
    pub(crate) fn block_len(&self, floats: usize) -> usize {
        (self.block_bytes / size_of::<f32>() / floats).max(1)
    }

    /// Splits `0..count` into ranges whose items, of `floats` values each, fit in a block.
    pub(crate) fn blocks(&self, count: usize, floats: usize) -> impl Iterator<Item = Range<usize>> {
        let step = self.block_len(floats);
        (0..count).step_by(step).map(move |start| start..count.min(start + step))
    }
}
