//! How a shape can disagree with the header's.

use std::fmt;

use crate::{Expr, Shape};

/// What is wrong with a shape. It prints as the clause after "x is \[4, 9\], but".
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mismatch {
    /// It has another number of axes.
    Rank {
        /// The header's shape.
        needs: Shape,
    },
    /// An axis has another extent.
    Extent {
        /// Which one, or `None` for the number of elements.
        axis: Option<usize>,
        /// What the header has there.
        value: Expr,
        /// That, worked out: `64 / 8 = 8`.
        working: String,
        /// Each solved symbol that it depends on, with the binding and the axis that it is from.
        sources: Vec<(String, String, Option<usize>)>,
    },
    /// No value of a symbol gives an axis its extent, or every value does.
    Unsolved {
        /// The symbol.
        symbol: String,
        /// What the header has there.
        axis: Expr,
        /// The extent.
        extent: i128,
    },
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Rank { needs } => match needs.axes.len() {
                1 => write!(f, "needs 1 axis: {needs}"),
                rank => write!(f, "needs {rank} axes: {needs}"),
            },
            Self::Extent { axis: Some(axis), value: Expr::Int(extent), .. } => {
                write!(f, "its axis {axis} must be {extent}")
            }
            Self::Extent { value, working, sources, .. } => {
                write!(f, "{value} is {working}")?;
                for (index, (symbol, binding, axis)) in sources.iter().enumerate() {
                    match index {
                        0 if *value == Expr::symbol(symbol) => f.write_str(", from ")?,
                        0 => write!(f, ", with {symbol} from ")?,
                        _ => write!(f, " and {symbol} from ")?,
                    }
                    match axis {
                        Some(axis) => write!(f, "axis {axis} of {binding}")?,
                        None => write!(f, "the length of {binding}")?,
                    }
                }
                Ok(())
            }
            Self::Unsolved { symbol, axis, extent } => {
                write!(f, "{axis} = {extent} gives no value for {symbol}")
            }
        }
    }
}
