//! Turns wgpu's errors, which panic by default, into values.

use super::Device;
use crate::error::{Error, Result};

/// Catches the errors that a device raises from now on.
pub(super) struct Scopes([wgpu::ErrorScopeGuard; 3]);

impl Scopes {
    pub fn push(device: &wgpu::Device) -> Self {
        use wgpu::ErrorFilter::{Internal, OutOfMemory, Validation};

        Scopes([Validation, Internal, OutOfMemory].map(|filter| device.push_error_scope(filter)))
    }

    /// Stops catching at once. The future gives what was caught.
    pub fn pop(mut self) -> impl Future<Output = Option<wgpu::Error>> {
        self.0.reverse();
        let [memory, internal, invalid] = self.0.map(|scope| scope.pop());
        // Running out of memory comes first, as it is the cause of the validation errors after it.
        async { memory.await.or(internal.await).or(invalid.await) }
    }
}

/// Runs `work`, and returns the error that it raised on `device`, if any.
#[cfg(not(target_family = "wasm"))]
pub(crate) fn capture<T>(
    device: &wgpu::Device,
    work: impl FnOnce() -> T,
) -> (T, Option<wgpu::Error>) {
    let scopes = Scopes::push(device);
    (work(), pollster::block_on(scopes.pop()))
}

/// A browser reports errors only later. What fails here is reported by the guard around its use.
#[cfg(target_family = "wasm")]
pub(crate) fn capture<T>(_: &wgpu::Device, work: impl FnOnce() -> T) -> (T, Option<wgpu::Error>) {
    (work(), None)
}

/// Runs `work`, and returns the message of its panic, if any.
pub(crate) fn caught<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)).map_err(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no message").to_owned()
    })
}

/// For a thread that compiles. naga and drivers recurse as deeply as a shader nests, and only the
/// pages that they touch are used.
#[cfg(not(target_family = "wasm"))]
pub(crate) const COMPILER_STACK: usize = 256 << 20;

/// wgpu's `error` as one of ours.
pub(super) fn failure(subject: &str, error: wgpu::Error) -> Error {
    let subject = subject.to_owned();
    match error {
        wgpu::Error::OutOfMemory { .. } => Error::OutOfMemory { subject },
        error => Error::Backend { subject, message: error.to_string().trim().to_owned() },
    }
}

impl Device {
    pub fn alive(&self) -> Result<()> {
        #[cfg(target_family = "wasm")]
        self.late.check()?;
        self.lost.get().map_or(Ok(()), |reason| Err(Error::DeviceLost(reason.clone())))
    }

    /// Notes a loss for which wgpu raises no error, and gives the error of every call from now on.
    pub(super) fn lose(&self) -> Error {
        let reason = self.lost.get_or_init(|| "it was destroyed, or its driver failed".into());
        Error::DeviceLost(reason.clone())
    }

    /// Runs wgpu calls that may fail.
    #[cfg(not(target_family = "wasm"))]
    pub fn guard<T>(&self, subject: &str, work: impl FnOnce(&wgpu::Device) -> T) -> Result<T> {
        let (value, error) = capture(&self.raw, || work(&self.raw));
        if error.is_some() {
            self.probe();
        }
        self.alive()?;
        error.map_or(Ok(value), |error| Err(failure(subject, error)))
    }

    /// Runs wgpu calls that may fail. A later call reports it if they do.
    #[cfg(target_family = "wasm")]
    pub fn guard<T>(&self, subject: &str, work: impl FnOnce(&wgpu::Device) -> T) -> Result<T> {
        self.alive()?;
        Ok(self.late.watch(&self.raw, subject, || work(&self.raw)))
    }

    /// As [`guard`](Self::guard), for work that compiles a shader. naga panics on some, and needs
    /// more stack for others than the caller's thread may have.
    #[cfg(not(target_family = "wasm"))]
    pub fn compile<T: Send>(
        &self,
        subject: &str,
        work: impl FnOnce(&wgpu::Device) -> T + Send,
    ) -> Result<T> {
        let failed = |message| Error::Backend { subject: subject.to_owned(), message };
        let work = || self.guard(subject, |device| caught(|| work(device)));
        let outcome = std::thread::scope(|scope| {
            let builder = std::thread::Builder::new().name("cera-compile".into());
            let thread = builder.stack_size(COMPILER_STACK).spawn_scoped(scope, work);
            let thread =
                thread.map_err(|error| failed(format!("cannot start a thread: {error}")))?;
            thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        });
        outcome?.map_err(|panic| failed(format!("wgpu's shader compiler crashed: {panic}")))
    }

    /// A browser compiles elsewhere.
    #[cfg(target_family = "wasm")]
    pub fn compile<T>(&self, subject: &str, work: impl FnOnce(&wgpu::Device) -> T) -> Result<T> {
        self.guard(subject, work)
    }

    /// Finds out whether the device is lost, which wgpu reports only as faults of other objects.
    ///
    /// A lost device alone hands out a buffer that cannot be mapped without raising an error.
    #[cfg(not(target_family = "wasm"))]
    fn probe(&self) {
        let (mapped, error) = capture(&self.raw, || {
            let buffer = self.raw.create_buffer(&wgpu::BufferDescriptor {
                label: None,
                size: 4,
                usage: wgpu::BufferUsages::MAP_WRITE,
                mapped_at_creation: true,
            });
            buffer.get_mapped_range_mut(..).is_ok()
        });
        if !mapped && error.is_none() {
            self.lose();
        }
    }

    /// A buffer of `size` bytes, a whole number of words, that starts with `parts`.
    #[cfg(not(target_family = "wasm"))]
    pub fn create_buffer(
        &self,
        subject: &str,
        usage: wgpu::BufferUsages,
        size: u64,
        parts: &[&[u8]],
    ) -> Result<wgpu::Buffer> {
        tracing::trace!(subject, size, "creating a buffer");
        let mapped_at_creation = size > 0 && !parts.is_empty();
        let descriptor = wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation };
        let buffer =
            self.guard(subject, |device| device.create_buffer(&descriptor)).map_err(|error| {
                match error {
                    Error::OutOfMemory { .. } => {
                        Error::OutOfMemory { subject: format!("{subject} of {size} bytes") }
                    }
                    other => other,
                }
            })?;
        if mapped_at_creation {
            let view = buffer.get_mapped_range_mut(..);
            let mut view = view.map_err(|_| Error::DeviceLost("it gave no memory".into()))?;
            let mut start = 0;
            for part in parts {
                view.slice(start..start + part.len()).copy_from_slice(part);
                start += part.len();
            }
            drop(view);
            self.guard(subject, |_| buffer.unmap())?;
        }
        Ok(buffer)
    }

    /// A buffer of `size` bytes, a whole number of words, that starts with `parts`.
    ///
    /// It is not mapped at creation: a browser throws if it lacks the memory, and wgpu then panics.
    #[cfg(target_family = "wasm")]
    pub fn create_buffer(
        &self,
        subject: &str,
        mut usage: wgpu::BufferUsages,
        size: u64,
        parts: &[&[u8]],
    ) -> Result<wgpu::Buffer> {
        usage |= wgpu::BufferUsages::COPY_DST;
        let descriptor =
            wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false };
        self.guard(&format!("{subject} of {size} bytes"), |device| {
            let buffer = device.create_buffer(&descriptor);
            match parts {
                [] => {}
                [words] if words.len() % 4 == 0 => self.queue.write_buffer(&buffer, 0, words),
                _ => {
                    let mut words = parts.concat();
                    words.resize(words.len().next_multiple_of(4), 0);
                    self.queue.write_buffer(&buffer, 0, &words);
                }
            }
            buffer
        })
    }
}
