//! What the interpreter can find.

use std::fmt;

use cera_contract::SourceLine;
pub use cera_interp::Kind as FindingKind;

/// A fault that [`Gpu::cpu`](crate::Gpu::cpu) ran into. The launch has changed nothing.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// The kernel's name.
    pub kernel: String,
    /// What kind of fault it is.
    pub kind: FindingKind,
    /// The buffer, texture or variable, if it is about one.
    pub variable: Option<String>,
    /// The global id of the invocation. Unwritten outputs and broken assumptions have none.
    pub invocation: Option<[u32; 3]>,
    /// The line to blame.
    pub line: Option<SourceLine>,
    /// The other invocation of a race, or one that does not reach a barrier, and its line.
    pub other: Option<([u32; 3], Option<SourceLine>)>,
    /// What happens, with the invocation as its subject if there is one.
    pub(crate) what: String,
}

impl std::error::Error for Finding {}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: ", self.kernel)?;
        if let Some(SourceLine { file, line, .. }) = &self.line {
            write!(f, "{file}:{line}: ")?;
        }
        f.write_str(match self.kind {
            FindingKind::OutOfBounds => "out of bounds: ",
            FindingKind::Division => "division: ",
            FindingKind::Race => "race: ",
            FindingKind::WorkgroupRace => "race, missing barrier: ",
            FindingKind::UnfencedAtomic => "missing barrier after an atomic update: ",
            FindingKind::DivergentBarrier => "divergent barrier: ",
            FindingKind::UnwrittenRead => "uninitialised read: ",
            FindingKind::Unwritten => "unwritten output: ",
            FindingKind::Assumption => "broken assumption: ",
            FindingKind::NotFinite => "not finite: ",
            FindingKind::EndlessLoop => "endless loop: ",
            FindingKind::Unsupported => "cannot run on the CPU: ",
        })?;
        if let Some(invocation) = self.invocation {
            write!(f, "{} ", who(invocation))?;
        }
        f.write_str(&self.what)?;
        if let Some(line) = &self.line {
            write!(f, "\n    {}", line.source)?;
        }
        match &self.other {
            Some((other, Some(SourceLine { file, line, source }))) => {
                write!(f, "\n{} is at {file}:{line}\n    {source}", who(*other))
            }
            _ => Ok(()),
        }
    }
}

fn who(invocation: [u32; 3]) -> String {
    match invocation {
        [x, 0, 0] => format!("invocation {x}"),
        [x, y, z] => format!("invocation ({x}, {y}, {z})"),
    }
}
