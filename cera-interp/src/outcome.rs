//! What comes out of a whole dispatch.

use cera_contract::print::{FailedAssert, Line};
use naga::Span;

/// How a launch went. It is the same on every run, with any number of threads.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Outcome {
    /// The fault that stopped it: the first of the first workgroup that has one.
    pub fault: Option<Finding>,
    /// The first [`Kind::UnfencedAtomic`] that is no fault: one in a buffer or a texture, or on a
    /// variable that the code updates with `atomicCompareExchangeWeak`.
    pub warning: Option<Finding>,
    /// The first invocation's first failed assert. It stops nothing, so it may explain the fault.
    pub failed_assert: Option<FailedAssert>,
    /// What was printed until then, in the order of `cera_contract::print`.
    pub prints: Vec<Line>,
    /// The prints beyond `Options::most_prints`.
    pub dropped_prints: u64,
    /// What the invocation `Options::trace` ran until then.
    pub trace: Vec<Step>,
    /// The steps beyond `Options::most_steps`.
    pub dropped_steps: u64,
}

/// Something wrong that a launch was seen to do.
#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    /// What kind of thing it is.
    pub kind: Kind,
    /// The expression or statement. It is undefined where no one place is to blame.
    pub span: Span,
    /// The global id of the invocation, if it is one that does it.
    pub invocation: Option<[u32; 3]>,
    /// For a race, the earlier access. For a barrier, an invocation that does not reach it.
    pub other: Option<([u32; 3], Span)>,
    /// The buffer, texture or variable, if there is one: `tile`.
    pub variable: Option<String>,
    /// The place in it: `tile[3]`.
    pub element: Option<String>,
    /// What happens. If there is an invocation, it is the subject: `reads x[70] of 70`, or
    /// `writes tile[3], which invocation 2 reads, with no workgroupBarrier between`. If not, it is
    /// a whole clause: `no invocation writes y[256]; 744 of 1000 elements are left unwritten`.
    pub what: String,
}

/// The kinds of [`Finding`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// An index or a texel is out of range.
    OutOfBounds,
    /// An integer is divided by zero, or the least one by -1. WGSL defines the result, so only a
    /// trial reports it.
    Division,
    /// Two invocations use one place in a buffer or a texture, one of them writing, in no order.
    Race,
    /// The same in workgroup memory.
    WorkgroupRace,
    /// One invocation reads what another updates atomically, in no order.
    UnfencedAtomic,
    /// Some invocations of a workgroup reach a barrier, and others do not.
    DivergentBarrier,
    /// Memory is read that nothing wrote.
    UnwrittenRead,
    /// The launch leaves an element of a `write` buffer unwritten.
    Unwritten,
    /// An element breaks an `Assumes:` when the launch starts.
    Assumption,
    /// A NaN or an infinity, if `Options::finite` asks.
    NotFinite,
    /// A loop comes back to a state that it has been in.
    EndlessLoop,
    /// The kernel or the launch is beyond the interpreter: ray queries, say.
    Unsupported,
}

/// One statement that the traced invocation ran. A line of source is often several.
#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    /// The statement, or the expression that has a name.
    pub span: Span,
    /// What it set, and to what: `("i", "3")`, `("y[3]", "(1.5, 0.0)")`.
    pub sets: Vec<(String, String)>,
}

impl Finding {
    /// One that no invocation and no place in memory is a part of.
    pub(crate) fn new(kind: Kind, span: Span, what: String) -> Self {
        Finding { kind, span, invocation: None, other: None, variable: None, element: None, what }
    }

    pub(crate) fn unsupported(what: &str, span: Span) -> Box<Self> {
        Box::new(Finding::new(
            Kind::Unsupported,
            span,
            format!("the interpreter cannot run {what}"),
        ))
    }
}
