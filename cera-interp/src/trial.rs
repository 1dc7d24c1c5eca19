//! What goes into a run, and what comes out of it.

use std::fmt;

use cera_contract::Plan;
use naga::Span;

/// A valid launch, one of its invocations, and what memory holds.
#[derive(Clone, Debug)]
pub struct Trial {
    /// The launch's argument block.
    pub arguments: Vec<u8>,
    /// The element count of each binding.
    pub lens: Vec<u64>,
    /// What `Scope::plan` makes of those two.
    pub plan: Plan,
    /// The global invocation id.
    pub id: [u32; 3],
    /// Seeds the contents of memory. With 0 it holds zeros.
    pub data: u64,
}

/// Why a run ended early.
#[derive(Debug)]
pub enum End {
    /// It met a fault that was looked for.
    Fault(Fault),
    /// It has taken all the steps that it was given.
    OutOfFuel,
    /// Its course depends on something that the interpreter cannot compute.
    Lost,
}

/// Something wrong that an invocation was seen to do.
#[derive(Clone, Debug, PartialEq)]
pub struct Fault {
    /// Where.
    pub site: Site,
    /// What the invocation does: `reads input[2] of 2`.
    pub what: String,
}

/// An index, a division or a loop.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Site {
    /// Which of the three it is.
    pub property: Property,
    /// The span of its expression or statement in the module.
    pub span: Span,
}

/// Something that a kernel should hold to, and that a [`Fault`] breaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Property {
    /// Every index is in range, in any address space.
    Bounds,
    /// No integer is divided by zero, nor the least one by -1.
    Division,
    /// Every loop ends.
    Termination,
}

impl Property {
    /// Every property.
    pub const ALL: [Property; 3] = [Property::Bounds, Property::Division, Property::Termination];
}

impl fmt::Display for Property {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Property::Bounds => "bounds",
            Property::Division => "division",
            Property::Termination => "termination",
        })
    }
}
