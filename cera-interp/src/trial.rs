//! What goes into a run, and what comes out of it.

use cera_contract::Plan;
pub use cera_contract::Property;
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
    /// For each binding that is a texture: its width, its height, and its depth or layers. It may
    /// be empty if there is none.
    pub extents: Vec<[u32; 3]>,
    /// The global invocation id.
    pub id: [u32; 3],
    /// Seeds the contents of memory. With 0 it holds zeros, with an odd seed small numbers, and
    /// with an even one any; but always what the contract's `Assumes:` admit.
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
    /// Its global id.
    pub invocation: [u32; 3],
    /// For a race, the earlier access. For a barrier, an invocation that does not reach it.
    pub other: Option<([u32; 3], Span)>,
    /// The place in memory: `tile[3]`.
    pub element: Option<String>,
}

/// An index, a division, a loop, an access to memory or a barrier.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Site {
    /// What can go wrong there.
    pub property: Property,
    /// The span of its expression or statement in the module.
    pub span: Span,
}
