//! The conditions that inference can state.

use cera_ir::index::Poly;

/// A condition on fixed values.
#[derive(Clone, Debug, PartialEq)]
pub enum Condition {
    /// `a > 0`
    Positive(Poly),
    /// `a % b == 0`
    Multiple(Poly, Poly),
    /// `a <= b`
    AtMost(Poly, Poly),
    /// `a == b`
    Equal(Poly, Poly),
    /// One of two holds.
    Either(Box<[Condition; 2]>),
}
