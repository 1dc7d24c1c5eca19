//! What the sanitizer can find.

use std::fmt;

use cera_contract::Site;

/// A fault that the sanitizer found in a launch.
///
/// The launch has run, unless it breaks an assumption and was not encoded into the caller's pass.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fault {
    /// The kernel's name.
    pub kernel: String,
    /// What went wrong.
    pub kind: FaultKind,
    /// The buffer or variable. A barrier has none.
    pub variable: String,
    /// The index in it. A variable that is no array has none.
    pub index: Option<i64>,
    /// The access in the source. For [`FaultKind::Unwritten`] it is the first one that writes the buffer.
    pub site: Option<Site>,
    /// The global id of the invocation. Elements that are left unwritten or break an assumption
    /// have none.
    pub invocation: Option<[u32; 3]>,
    /// In a race or at a missing barrier, the other invocation's access, if it is known.
    pub other_site: Option<Site>,
}

/// The kinds of [`Fault`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FaultKind {
    /// An index is out of bounds.
    OutOfBounds {
        /// The length of what is indexed, in the code's elements.
        len: u32,
    },
    /// Elements of a `write` buffer are left unwritten. The fault's index is the first.
    Unwritten {
        /// How many.
        count: u64,
        /// How many had to be written.
        len: u64,
    },
    /// An element of a `write` buffer is read before it is written.
    ReadBeforeWrite,
    /// An element of a buffer is written or read while another invocation writes it.
    Race {
        /// That invocation.
        other: [u32; 3],
    },
    /// Two invocations use workgroup memory, one of them writing, with no barrier between.
    MissingBarrier {
        /// The one that came first, if it is known.
        other: Option<[u32; 3]>,
        /// Whether that one wrote.
        other_writes: bool,
    },
    /// An element is read that nothing has written since [`scratch`](crate::Gpu::scratch) made it.
    UnwrittenRead,
    /// The invocation reaches a barrier more often than another of its workgroup.
    DivergentBarrier,
    /// An element is not what an `Assumes:` line says. The fault's site is that line.
    BrokenAssumption {
        /// The element, or the component of it.
        value: i128,
        /// The condition that it breaks.
        condition: String,
        /// The other symbols of that condition, with their values.
        given: Vec<(String, i128)>,
    },
}

impl std::error::Error for Fault {}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Fault { kernel, variable, .. } = self;
        write!(f, "{kernel}: ")?;
        let site = self.site.as_ref();
        if let Some(Site { file, line: line @ 1.., .. }) = site {
            write!(f, "{file}:{line}: ")?;
        }
        let element =
            self.index.map_or_else(|| variable.clone(), |index| format!("{variable}[{index}]"));
        let verb = |writes| if writes { "writes" } else { "reads" };
        let writes = site.is_some_and(|site| site.writes);
        let access = format!("{} {} {element}", who(self.invocation), verb(writes));
        match self.kind {
            FaultKind::OutOfBounds { len } => write!(f, "out of bounds: {access} of {len}"),
            FaultKind::Unwritten { count, len } => {
                write!(
                    f,
                    "unwritten output: no invocation writes {element}; {count} of {len} elements are left unwritten"
                )
            }
            FaultKind::ReadBeforeWrite => {
                write!(
                    f,
                    "{access} before it is written; if its old contents matter, its header must say `read-write`"
                )
            }
            FaultKind::Race { other } if writes => {
                write!(
                    f,
                    "race: two invocations write one element: {access}, and so does {}",
                    who(Some(other))
                )
            }
            FaultKind::Race { other } => {
                write!(f, "race: {access} while {} writes it", who(Some(other)))
            }
            FaultKind::MissingBarrier { other, other_writes } => {
                write!(
                    f,
                    "missing barrier: {access} and {} {} it, with no workgroup barrier between",
                    who(other),
                    verb(other_writes)
                )
            }
            FaultKind::UnwrittenRead => {
                write!(
                    f,
                    "unwritten input: {access}, which nothing has written since `scratch` made it"
                )
            }
            FaultKind::DivergentBarrier => {
                write!(
                    f,
                    "divergent barrier: {} waits here more often than another of its workgroup",
                    who(self.invocation)
                )
            }
            FaultKind::BrokenAssumption { value, ref condition, ref given } => {
                write!(
                    f,
                    "broken assumption: {element} is {value}, but the header assumes {condition}"
                )?;
                let words = std::iter::once(", where").chain(std::iter::repeat(" and"));
                words
                    .zip(given)
                    .try_for_each(|(word, (name, value))| write!(f, "{word} {name} = {value}"))
            }
        }?;
        let quote = |f: &mut fmt::Formatter<'_>, site: &Site| match site.source.as_str() {
            "" => Ok(()),
            source => write!(f, "\n    {source}"),
        };
        site.map_or(Ok(()), |site| quote(f, site))?;
        let is_elsewhere = |other: &&Site| {
            other.line > 0 && site.is_none_or(|it| (&it.file, it.line) != (&other.file, other.line))
        };
        if let Some(other) = self.other_site.as_ref().filter(is_elsewhere) {
            write!(f, "\n  the other {} it at {}:{}:", verb(other.writes), other.file, other.line)?;
            quote(f, other)?;
        }
        Ok(())
    }
}

fn who(invocation: Option<[u32; 3]>) -> String {
    match invocation {
        Some([x, 0, 0]) => format!("invocation {x}"),
        Some([x, y, z]) => format!("invocation ({x}, {y}, {z})"),
        None => "another invocation".to_owned(),
    }
}
