//! From naga's IR to a [`Nest`].

mod builder;
mod expression;
mod inline;
mod promote;
mod simplify;

use naga::{Module, Span};

pub use self::builder::Builder;
use crate::{Malformed, Nest, verify};

/// The most expressions and statements of an entry point with its calls inlined. A function that
/// calls another twice doubles them, so a few lines can ask for any number.
const MOST_INLINED: usize = 500_000;
/// The most ops and merged values that the passes may make of those.
const MOST_WORK: usize = 4 * MOST_INLINED;

/// Why a module does not lift.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// It is over the budget.
    #[error("it is too large with its calls inlined")]
    TooLarge,
    /// It uses this, there.
    #[error("{0} is not modelled")]
    Unsupported(&'static str, Span),
    /// A pass broke a rule of the IR.
    #[error(transparent)]
    Malformed(#[from] Malformed),
}

impl Error {
    /// The code that is to blame. It is undefined if no one place is.
    pub fn span(&self) -> Span {
        match self {
            Error::TooLarge => Span::UNDEFINED,
            Error::Unsupported(_, span) => *span,
            Error::Malformed(malformed) => malformed.span,
        }
    }
}

/// Lifts the first entry point of a valid module.
///
/// It recurses as deeply as blocks and calls nest. The result has passed [`verify`].
pub fn lift(module: &Module) -> Result<Nest, Error> {
    let mut builder = inline::inline(module)?;
    after("inline", &builder.nest, false)?;
    promote::promote(&mut builder)?;
    after("promote", &builder.nest, false)?;
    let mut nest = builder.nest;
    simplify::simplify(&mut nest);
    after("simplify", &nest, true)?;
    Ok(nest)
}

/// Shows what `pass` has made. Whoever watches that also learns which pass broke a rule.
fn after(pass: &str, nest: &Nest, is_last: bool) -> Result<(), Malformed> {
    let entry = nest.module.entry_points[0].name.as_str();
    tracing::debug!(entry, pass, ops = nest.op_count(), "ran a pass");
    tracing::trace!("after {pass}:\n{nest}");
    if is_last || tracing::enabled!(tracing::Level::DEBUG) { verify(nest) } else { Ok(()) }
}
