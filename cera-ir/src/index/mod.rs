//! The index algebra: polynomials over atoms, conditions on them, and intervals.
//!
//! `row * n + col` with a symbolic `n` is not affine, so an index is a [`Poly`]. Whatever is no sum
//! or product (a quotient, a remainder, a choice, a loaded value) is an [`Atom`], whose
//! [`Definition`] is kept in [`Terms`]. All arithmetic here is exact: wrapping is a remainder.

mod evaluate;
mod poly;
mod range;
mod substitution;
mod terms;

pub use poly::{Atom, Monomial, Poly, gcd, without};
pub use range::{Range, range_of};
pub use substitution::Substitution;
pub use terms::{Cond, Definition, Node, Source, Support, Terms};
