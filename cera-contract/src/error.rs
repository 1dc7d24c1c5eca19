//! How a launch can break its contract.

use std::fmt;
use std::ops::RangeInclusive;

use crate::{EvalError, Expr, Mismatch};

/// A launch that breaks its kernel's contract.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{kernel}: {violation}")]
pub struct Error {
    /// The kernel's name.
    pub kernel: String,
    /// What is wrong.
    pub violation: Box<Violation>,
}

/// What is wrong with a launch.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Violation {
    /// A buffer has the wrong number of elements.
    Length {
        /// The buffer's name.
        buffer: String,
        /// Its element count.
        has: u64,
        /// The count that its shape gives.
        needs: u32,
        /// Whether more would have been fine.
        at_least: bool,
        /// The shape worked out: `rows*cols = 3*4 = 12`.
        working: String,
    },
    /// The strides of a `write` view do not keep its elements apart.
    Overlap {
        /// The buffer's name.
        buffer: String,
        /// The view worked out: `[rows: stride][n] = [2: 3][4]`.
        working: String,
    },
    /// A tensor has the wrong shape.
    Shape {
        /// The binding's name.
        name: String,
        /// Its extents.
        shape: Vec<u64>,
        /// What is wrong with them.
        mismatch: Mismatch,
    },
    /// A `Requires:` condition is false.
    Requires {
        /// The condition.
        condition: Expr,
        /// The values of its symbols.
        values: Vec<(String, i128)>,
    },
    /// A `Requires:` condition that compares floats is false.
    FloatRequires {
        /// The condition.
        condition: Expr,
        /// The values of its symbols: `p = 1.5`.
        values: String,
    },
    /// An expression has no value.
    Eval {
        /// What the expression gives.
        what: String,
        /// Why it has no value.
        cause: EvalError,
    },
    /// A length, count or computed param is negative or too large.
    OutOfRange {
        /// What the value is.
        what: String,
        /// Its expression worked out.
        working: String,
        /// The value.
        value: i128,
        /// The values allowed.
        range: RangeInclusive<i128>,
    },
    /// The dispatch has more threads than a `u32` counts.
    TooManyThreads {
        /// The workgroup count.
        groups: [u32; 3],
        /// The workgroup size.
        size: [u32; 3],
    },
    /// An untyped launch has an argument block of the wrong size, or the wrong number of bindings.
    Malformed {
        /// The bytes and bindings given.
        given: (usize, usize),
        /// The bytes and bindings needed.
        needed: (usize, usize),
    },
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Length { buffer, has, at_least, working, .. } => {
                let plural = if *has == 1 { "" } else { "s" };
                let least = if *at_least { "at least " } else { "" };
                write!(f, "{buffer} has {has} element{plural}, needs {least}{working}")
            }
            Self::Overlap { buffer, working } => write!(
                f,
                "{buffer} is written as {working}, whose axes overlap: each stride must step beyond all that the smaller ones reach"
            ),
            Self::Shape { name, shape, mismatch } => {
                write!(f, "{name} is {shape:?}, but {mismatch}")
            }
            Self::Requires { condition, values } => {
                write!(f, "requires {condition}")?;
                for (index, (name, value)) in values.iter().enumerate() {
                    write!(f, ", {}{name} = {value}", if index == 0 { "but " } else { "" })?;
                }
                Ok(())
            }
            Self::FloatRequires { condition, values } => {
                write!(f, "requires {condition}, but {values}")
            }
            Self::Eval { what, cause } => write!(f, "cannot compute {what}: {cause}"),
            Self::OutOfRange { what, working, value, range } => {
                write!(f, "{what} is {working}, which ")?;
                match (*range.start(), *range.end()) {
                    (0, _) if *value < 0 => f.write_str("is negative"),
                    (least, _) if *value < least => write!(f, "is below {least}"),
                    (_, most) if most == u32::MAX.into() => {
                        write!(f, "overflows u32 (at most {most})")
                    }
                    (_, most) => write!(f, "overflows its type (at most {most})"),
                }
            }
            Self::TooManyThreads { groups, size } => write!(
                f,
                "the thread count overflows u32: {groups:?} workgroups of {size:?} (at most {} in all)",
                u32::MAX
            ),
            Self::Malformed { given, needed } => write!(
                f,
                "got {} bytes of arguments and {} bindings, needs {} and {}",
                given.0, given.1, needed.0, needed.1
            ),
        }
    }
}
