//! What a proof assumes of sizes, beside the header.
//!
//! Few kernels are right for every `u32`, so a proof keeps sizes below a ceiling.

use std::collections::BTreeSet;

use cera_contract::{Contract, Expr};

/// One thing that a proof can assume.
#[derive(Clone, Debug, PartialEq)]
pub enum Limit {
    /// This argument is below the ceiling, or within half of it if it has a sign.
    Symbol(String),
    /// This buffer's length is below the ceiling.
    Len(String),
    /// The launch has at most as many threads as the ceiling.
    Threads,
    /// The operand of this [`Expr::Wrap`] is not above its type's range.
    Overflow(Expr),
    /// The operand of this [`Expr::Wrap`] is not below its type's range.
    Underflow(Expr),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Ceiling {
    pub below: i128,
    pub limits: Vec<Limit>,
}

impl Ceiling {
    pub const NONE: Ceiling = Ceiling { below: 1 << 31, limits: Vec::new() };

    /// Limits on `symbols`, the lengths and the threads. A size that the code computes is taken
    /// to fit its type, but an unsigned one may well wrap around below zero.
    pub fn new(contract: &Contract, below: i128, symbols: &BTreeSet<String>) -> Self {
        let mut limits: Vec<Limit> = symbols.iter().cloned().map(Limit::Symbol).collect();
        limits.extend(contract.bindings.iter().map(|binding| Limit::Len(binding.name.clone())));
        limits.push(Limit::Threads);
        let defined = contract.definitions.iter().map(|definition| &definition.value);
        for size in defined.chain(&contract.workgroup_size) {
            if let Expr::Wrap(ty, _) = size {
                let is_signed = ty.integer_range().is_some_and(|range| *range.start() < 0);
                limits.push(Limit::Overflow(size.clone()));
                limits.extend(is_signed.then(|| Limit::Underflow(size.clone())));
            }
        }
        Ceiling { below, limits }
    }

    /// These limits, and that nothing in the contract wraps around.
    pub fn without_wrapping(mut self, contract: &Contract) -> Self {
        let parts = contract.expressions().flat_map(Expr::parts);
        for wrap in parts.filter(|part| matches!(part, Expr::Wrap(..))) {
            for limit in [Limit::Overflow(wrap.clone()), Limit::Underflow(wrap.clone())] {
                self.limits.extend((!self.has(&limit)).then_some(limit));
            }
        }
        self
    }

    pub fn has(&self, limit: &Limit) -> bool {
        self.limits.contains(limit)
    }
}
