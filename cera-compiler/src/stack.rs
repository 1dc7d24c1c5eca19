//! Room for the stages that recurse as deeply as a shader nests, whatever thread calls them.

use tracing::dispatcher;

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
    // A new thread knows neither the caller's subscriber nor its span.
    let (subscriber, span) = (dispatcher::get_default(Clone::clone), tracing::Span::current());
    let work = || dispatcher::with_default(&subscriber, || span.in_scope(&work));
    std::thread::scope(|scope| {
        match std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work) {
            Ok(thread) => thread.join().unwrap_or_else(|_| {
                let message = format!("the compiler crashed on {}", file.path().display());
                Err(Diagnostic::error(message).into())
            }),
            // Some targets have no threads.
            Err(_) => work(),
        }
    })
}
