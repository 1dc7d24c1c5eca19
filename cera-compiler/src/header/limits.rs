//! The most that a header may hold. Past these it is refused, so that checking stays quick.

use crate::Diagnostic;
use crate::source::Span;

/// The bytes of one comment block, prose included.
pub const HEADER_BYTES: usize = 256 * 1024;
/// The directives of one comment block.
pub const DIRECTIVES: usize = 512;
/// The bytes of one directive, white space aside.
pub const DIRECTIVE_BYTES: usize = 4096;
/// The lines that one directive may wrap over.
pub const DIRECTIVE_LINES: usize = 256;
/// The bindings of one entry point.
pub const BINDINGS: usize = 256;
/// The definitions, the conditions, the assumptions and the host fields of one entry point, each.
pub const SYMBOLS: usize = 256;
/// The words of params that are not a struct.
pub const WORDS: usize = 256;

pub(crate) fn exceeded(what: &str, limit: usize, span: impl Into<Option<Span>>) -> Diagnostic {
    Diagnostic::error(format!("more than {limit} {what}")).label(span, "")
}
