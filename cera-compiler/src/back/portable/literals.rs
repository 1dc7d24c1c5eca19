//! The largest `f32`, whose shortest digits are a little more than it is. naga writes those, and Tint
//! refuses a number beyond the type's range before it rounds.

use naga::{Expression, Literal, Module};

use crate::ir;

/// A little less than `f32::MAX`, to which it rounds.
const WITHIN: &str = "3.4028234e38f";

pub(in crate::back) fn has_largest(module: &Module) -> bool {
    let mut all =
        ir::functions(module).map(|it| &it.expressions).chain([&module.global_expressions]);
    let is_largest = |it: &Expression| matches!(it, Expression::Literal(Literal::F32(value)) if value.abs() == f32::MAX);
    all.any(|arena| arena.iter().any(|(_, expression)| is_largest(expression)))
}

pub(in crate::back) fn respell(wgsl: &str) -> String {
    let (beyond, ends_word) =
        (format!("{}f", f32::MAX), |c: char| !c.is_alphanumeric() && c != '_' && c != '.');
    let pieces = wgsl.split_inclusive(ends_word).flat_map(|piece| {
        let (word, rest) = piece.split_at(piece.trim_end_matches(ends_word).len());
        [if word == beyond { WITHIN } else { word }, rest]
    });
    pieces.collect()
}
