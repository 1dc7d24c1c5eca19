//! Room for the stages that recurse as deeply as a shader nests, whatever thread calls them.

use crate::Diagnostic;
use crate::source::SourceFile;

/// Enough for naga and us, unoptimised, on anything within the limits. Pages are only used when
/// touched.
const STACK_BYTES: usize = 256 << 20;

/// Runs `work` on a stack of its own, and turns a panic in it into an error about `file`.
pub(crate) fn guarded<T: Send, E: Send + From<Diagnostic>>(
    file: &SourceFile,
    work: impl Fn() -> Result<T, E> + Sync,
) -> Result<T, E> {
    std::thread::scope(|scope| {
        match std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, &work) {
            Ok(thread) => thread.join().unwrap_or_else(|_| {
                let message = format!("the compiler crashed on {}", file.path().display());
                Err(Diagnostic::error(message).into())
            }),
            // Some targets have no threads.
            Err(_) => work(),
        }
    })
}
