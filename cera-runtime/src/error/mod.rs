//! Everything that the runtime can refuse or report.

mod fault;
#[cfg(all(feature = "cpu", not(target_family = "wasm")))]
mod finding;

use cera_contract::Feature;
pub use fault::{Fault, FaultKind};
#[cfg(all(feature = "cpu", not(target_family = "wasm")))]
pub use finding::{Finding, FindingKind};

/// The software driver to advise. Those of some distributions cut loops short.
pub(crate) const LAVAPIPE: &str = "lavapipe from Mesa 26 or later, such as conda-forge's \
                                   `mesa-lavapipe`, with VK_DRIVER_FILES naming its .json file";

/// The result of a call to the runtime.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. A refused call queues nothing and leaves the [`Gpu`](crate::Gpu) usable.
///
/// A `subject` is the kernel's name, or the method's outside a launch.
///
/// ```
/// # let gpu = cera_runtime::Gpu::new()?;
/// use cera_runtime::{Error, Misuse};
///
/// let error = gpu.write(&mut gpu.zeros(3)?, &[1, 2]).unwrap_err();
/// assert!(matches!(error, Error::Resource { misuse: Misuse::Length { .. }, .. }));
/// # Ok::<(), cera_runtime::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// No adapter was found, or it gave no device.
    #[error("cannot open a GPU: {0}")]
    NoDevice(String),
    /// A launch breaks its kernel's contract.
    #[error(transparent)]
    Contract(#[from] cera_contract::Error),
    /// The device lacks a feature that a kernel needs, or its cooperative matrices.
    #[error("{kernel}: needs {needs}, which this device ({device}) does not have")]
    #[non_exhaustive]
    Unsupported {
        /// The kernel's name.
        kernel: String,
        /// The first feature that is missing.
        feature: Feature,
        /// What is missing of it, in words.
        needs: String,
        /// The adapter's name.
        device: String,
    },
    /// The driver would end a launch's loops early. See [`Gpu::loop_limit`](crate::Gpu::loop_limit).
    #[error(
        "{kernel}: this driver ({driver}) cuts an invocation's loops short after {rounds} rounds in \
         all, which makes the result wrong. Use a GPU, or {LAVAPIPE}"
    )]
    #[non_exhaustive]
    LoopsCut {
        /// The kernel's name.
        kernel: String,
        /// The driver's name and version.
        driver: String,
        /// The rounds that it allows.
        rounds: u32,
    },
    /// Something is beyond a limit of the device.
    #[error("{subject}: {what} is {needs}, but the device allows {allows} ({limit})")]
    #[non_exhaustive]
    Limit {
        /// The kernel or method.
        subject: String,
        /// What is too large.
        what: String,
        /// How large it is.
        needs: u64,
        /// The limit's value.
        allows: u64,
        /// The limit's name, as in [`wgpu::Limits`].
        limit: &'static str,
    },
    /// A buffer, texture or sampler cannot be used this way.
    #[error("{subject}: {name} {misuse}")]
    #[non_exhaustive]
    Resource {
        /// The kernel or method.
        subject: String,
        /// The binding's or argument's name.
        name: String,
        /// What is wrong with it.
        misuse: Misuse,
    },
    /// The sanitizer found a fault, in this launch or in one that was encoded before this call.
    #[error(transparent)]
    Sanitizer(Box<Fault>),
    /// An `assert` in the shader failed. Unlike a refused launch, this one has run to its end.
    #[error(transparent)]
    Assert(Box<cera_contract::print::FailedAssert>),
    /// Prints and asserts were asked for, and cannot run.
    #[error("cannot print or assert: {0}")]
    NoPrint(String),
    /// The interpreter ran into a fault. The launch has changed nothing.
    #[cfg(all(feature = "cpu", not(target_family = "wasm")))]
    #[error(transparent)]
    Cpu(Box<Finding>),
    /// The sanitizer was asked for, and cannot run.
    #[error("cannot sanitize: {0}")]
    NoSanitizer(String),
    /// A schedule was asked for, and the launch has no such one.
    #[error("cannot schedule {kernel}: {reason}")]
    #[non_exhaustive]
    NoSchedule {
        /// The kernel's name.
        kernel: String,
        /// Why not.
        reason: String,
    },
    /// Reloading was asked for, and is not on or cannot be.
    #[error("cannot reload: {0}")]
    NoReload(String),
    /// A call needs queued work to run, while that is only being recorded.
    #[error(
        "{subject}: cannot be used inside `Gpu::record` or `Gpu::tune`, where work does not run"
    )]
    #[non_exhaustive]
    Recording {
        /// The method.
        subject: String,
    },
    /// [`Gpu::replay_with`](crate::Gpu::replay_with) cannot set a param.
    #[error("replay: `{name}` {reason}")]
    #[non_exhaustive]
    Param {
        /// The name that was given.
        name: String,
        /// What is wrong with it or its value.
        reason: String,
    },
    /// Another thread queued work that seems to belong to a recording, which takes only the work of
    /// its own thread. That work has run. See [`Gpu::record`](crate::Gpu::record).
    #[error(
        "{subject}: another thread queued work {how}. That work has run, and is not recorded: \
         queue it from the thread that calls `{subject}`, or before the call"
    )]
    #[non_exhaustive]
    OtherThread {
        /// The method.
        subject: String,
        /// Why that work seems to belong to it.
        how: &'static str,
    },
    /// A wgpu callback called the `Gpu` whose submission was running that callback.
    #[error(
        "a wgpu callback cannot use the Gpu that is running it: pass the result out of the \
         callback, as through a channel, and go on from there"
    )]
    InCallback,
    /// [`Gpu::tune`](crate::Gpu::tune) was given nothing to choose from.
    #[error("{operation}: has no candidates")]
    #[non_exhaustive]
    NoCandidates {
        /// The operation's name.
        operation: String,
    },
    /// A profile was asked for, and there is none.
    #[error("cannot profile: {0}")]
    NoProfile(String),
    /// The device ran out of memory.
    #[error("{subject}: the device is out of memory")]
    #[non_exhaustive]
    OutOfMemory {
        /// What was being done.
        subject: String,
    },
    /// The device is gone. Every later call on this `Gpu` fails too.
    #[error("the device is lost: {0}")]
    DeviceLost(String),
    /// wgpu or the driver refused something that passed our own checks.
    #[error("{subject}: {message}")]
    #[non_exhaustive]
    Backend {
        /// What was being done.
        subject: String,
        /// The backend's own words.
        message: String,
    },
}

impl Error {
    /// Whether a kernel does not suit these arguments or this device, so that another may. Nothing
    /// was queued. A failure of the driver or of memory is no refusal, nor is a call out of order.
    ///
    /// ```
    /// # #[cera_runtime::kernel("scale.wgsl")] struct Scale;
    /// # let gpu = cera_runtime::Gpu::new()?;
    /// let (x, mut y) = (gpu.upload(&[1.0, 2.0])?, gpu.zeros(2)?);
    /// let too_long = Scale { x: &x, y: &mut y, params: ScaleParams { n: 5, gain: 3.0 } };
    /// assert!(gpu.launch(too_long).unwrap_err().is_refusal());
    /// # Ok::<(), cera_runtime::Error>(())
    /// ```
    pub fn is_refusal(&self) -> bool {
        match self {
            Error::Contract(_)
            | Error::Unsupported { .. }
            | Error::Limit { .. }
            | Error::NoCandidates { .. }
            | Error::NoSchedule { .. }
            | Error::NoPrint(_)
            | Error::NoSanitizer(_) => true,
            Error::Resource { misuse, .. } => !matches!(
                misuse,
                Misuse::OtherGpu
                    | Misuse::Unflushed
                    | Misuse::Unsubmitted
                    | Misuse::Overtaken { .. }
            ),
            #[cfg(all(feature = "cpu", not(target_family = "wasm")))]
            Error::Cpu(_) => false,
            Error::LoopsCut { .. }
            | Error::Sanitizer(_)
            | Error::Assert(_)
            | Error::NoReload(_)
            | Error::Recording { .. }
            | Error::Param { .. }
            | Error::OtherThread { .. }
            | Error::InCallback
            | Error::NoProfile(_)
            | Error::NoDevice(_)
            | Error::OutOfMemory { .. }
            | Error::DeviceLost(_)
            | Error::Backend { .. } => false,
        }
    }
}

/// What is wrong with a buffer, texture or sampler. It prints as the predicate of a sentence.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Misuse {
    /// It was made by another [`Gpu`](crate::Gpu).
    #[error("belongs to another Gpu")]
    OtherGpu,
    /// A slice's range is not inside its buffer.
    #[error("has {len} elements, so {start}..{end} is out of range")]
    OutOfRange {
        /// The first element asked for.
        start: usize,
        /// One past the last.
        end: usize,
        /// How many there are.
        len: usize,
    },
    /// It starts at an offset that this use does not allow.
    #[error("starts at byte {offset} of its buffer, which is not a multiple of {alignment}")]
    Misaligned {
        /// Its first byte.
        offset: u64,
        /// The alignment needed.
        alignment: u64,
    },
    /// It has the wrong number of elements for a write or a copy.
    #[error("has {has} elements, needs {needs}")]
    Length {
        /// Its element count.
        has: usize,
        /// The other side's.
        needs: usize,
    },
    /// It has the wrong number of elements for a tensor's shape.
    #[error("has {has} elements, but the shape {shape:?} has {needs}")]
    Shape {
        /// Its element count.
        has: usize,
        /// The extents.
        shape: Vec<usize>,
        /// Their product.
        needs: usize,
    },
    /// Its size does not suit this use.
    #[error("has {bytes} bytes, but {reason}")]
    Size {
        /// Its size.
        bytes: u64,
        /// What the size must be.
        reason: String,
    },
    /// It is written, and overlaps another argument.
    #[error("is written, and overlaps {other}")]
    Aliased {
        /// The other argument's name.
        other: String,
    },
    /// It shares a buffer with another argument, one of them is written, and that cannot be run.
    #[error("shares its buffer with {other}, but {reason}")]
    Sharing {
        /// The other argument's name.
        other: String,
        /// Why not.
        reason: &'static str,
    },
    /// It was created without a usage that is needed.
    #[error("was created without the usage {0}")]
    Usage(&'static str),
    /// It is not the kind of thing that the kernel takes.
    #[error("is {has}, needs {needs}")]
    Kind {
        /// What it is.
        has: String,
        /// What the kernel takes.
        needs: String,
    },
    /// [`Gpu::encode`](crate::Gpu::encode) cannot order its dispatch after queued work.
    #[error("has launches that are not submitted yet: call `Gpu::flush` before `Gpu::encode`")]
    Unflushed,
    /// The call would overtake a launch that [`Gpu::encode`](crate::Gpu::encode) has recorded.
    #[error(
        "is used by an encoded launch that is not submitted yet, and this call would overtake it: \
         submit that encoder first"
    )]
    Unsubmitted,
    /// In a browser, which cannot tell in time: a call has overtaken a launch in this pass.
    #[error(
        "has an earlier launch that `{by}` has overtaken: record it anew, and submit its encoder \
         before that call"
    )]
    Overtaken {
        /// The method or kernel.
        by: String,
    },
}

/// Names a resource in errors.
#[derive(Clone, Copy)]
pub(crate) struct Place<'a> {
    pub subject: &'a str,
    pub name: &'a str,
}

impl Place<'_> {
    pub fn refuse<T>(self, misuse: Misuse) -> Result<T> {
        Err(Error::Resource { subject: self.subject.into(), name: self.name.into(), misuse })
    }

    pub fn wrong_size<T>(self, bytes: u64, reason: impl Into<String>) -> Result<T> {
        self.refuse(Misuse::Size { bytes, reason: reason.into() })
    }

    pub fn wrong_kind<T>(self, has: impl Into<String>, needs: impl Into<String>) -> Result<T> {
        self.refuse(Misuse::Kind { has: has.into(), needs: needs.into() })
    }
}

/// Refuses `needs` if it is beyond the named field of a [`wgpu::Limits`].
macro_rules! within_limit {
    ($subject:expr, $needs:expr, $limits:ident.$limit:ident, $($what:tt)+) => {{
        let (needs, allows) = (u64::from($needs), u64::from($limits.$limit));
        if needs > allows {
            return Err($crate::error::Error::Limit {
                subject: $subject.to_string(),
                what: format!($($what)+),
                needs,
                allows,
                limit: stringify!($limit),
            });
        }
    }};
}
pub(crate) use within_limit;
