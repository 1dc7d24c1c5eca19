//! The mistakes that need no solver: a barrier that not all reach, and a dispatch that is too short.
//!
//! An error here refuses a kernel, so each has a *witness*: a valid launch in which it happens.
//! `launches` makes a few small ones, and `run` follows an invocation through the middle IR as far
//! as integers decide its way. What these miss is left to the prover.
//!
//! | module | finds |
//! |---|---|
//! | `standard` | the barriers that WGSL's own rules refuse. No other can be divergent |
//! | `barriers` | two invocations of a workgroup that do not meet at one of those |
//! | `guards` | each comparison of an id with a size, and the workgroups that it asks for |
//! | `short` | an element that only an invocation beyond the dispatch would store to |

mod barriers;
mod guards;
mod integer;
mod launches;
mod run;
mod short;
mod standard;

use cera_contract::{Contract, Property};

use crate::Diagnostic;
use crate::allowance::Allowance;
use crate::front::{Entry, Unit};
use crate::header::Dispatch;
use crate::passes::Lowered;
use crate::source::Span;

/// A kernel that agrees with its header.
#[derive(Clone, Copy)]
pub(crate) struct Subject<'a> {
    pub unit: &'a Unit,
    pub entry: &'a Entry,
    pub contract: &'a Contract,
    pub lowered: &'a Lowered,
    pub allowances: &'a [Allowance],
    /// The header's dispatch.
    pub dispatch: Option<&'a Dispatch>,
}

/// What was found.
#[derive(Default)]
pub(crate) struct Hazards {
    pub errors: Vec<(Property, Diagnostic)>,
    pub warnings: Vec<Diagnostic>,
    /// The positions of the allowances without which there would be an error.
    pub needed: Vec<usize>,
}

/// Looks for both mistakes. The kernel is lifted only if it may have one.
pub(crate) fn find(subject: Subject<'_>) -> Hazards {
    let mut hazards = Hazards::default();
    barriers::find(subject, &mut hazards);
    short::find(subject, &mut hazards);
    hazards
}

impl Subject<'_> {
    fn locate(&self, span: naga::Span) -> Option<Span> {
        self.unit.line_map.locate(span)
    }
}

/// Whether `module` passes WGSL's own uniformity analysis.
pub(crate) fn is_uniform(module: &naga::Module) -> bool {
    standard::refusals(module).is_empty()
}
