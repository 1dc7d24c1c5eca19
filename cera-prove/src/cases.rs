//! Keeps the limits of a proof off the values that its header names.
//!
//! What a header names, its author means to pass: with `skip < n || skip == 4294967295`, a proof for
//! small values of `skip` alone would mislead. So each large number of the header gives a *case*,
//! and a limit that rules a case out is left off.

use std::collections::BTreeSet;

use cera_contract::{Contract, Expr, Op, Scope};
use cera_ir::index::{Cond, Terms};

use crate::launch::Launch;
use crate::limits::Ceiling;
use crate::logic::{Effort, Logic, Solver};
use crate::subject::Subject;

/// A comparison with a number of this size can single out a value that a ceiling cuts off, as
/// `id / 65536 == 65535` does.
const LARGE: u128 = 65_535;
/// No ceiling cuts off a smaller number.
const HUGE: u128 = 1 << 29;

impl Ceiling {
    /// Whether these limits leave no launch that meets `conditions`.
    fn rules_out(&self, subject: &Subject, conditions: &[Expr], solver: &mut Solver) -> bool {
        let mut terms = Terms::new();
        let (_, axioms) = Launch::new(subject, conditions, self, &mut terms);
        Logic::new(terms, axioms, solver).proves(&Default::default(), Cond::FALSE, Effort::Linear)
    }

    /// As many of these limits as leave each of the header's cases possible.
    pub fn sparing_cases(self, subject: &Subject, solver: &mut Solver) -> Self {
        let cases = cases(subject.contract, &subject.pinned);
        let has_cases = !cases.is_empty();
        let kept = self.sparing(cases, subject, solver);
        // With no solver left to ask, a limit that rules a case out would go unnoticed.
        if has_cases && !solver.budget.allows_queries() { Ceiling::NONE } else { kept }
    }

    fn sparing(self, mut cut: Vec<Expr>, subject: &Subject, solver: &mut Solver) -> Self {
        let mut rules_out = |ceiling: &Ceiling, case: &Expr| {
            ceiling.rules_out(subject, std::slice::from_ref(case), solver)
        };
        cut.retain(|case| rules_out(&self, case) && !rules_out(&Ceiling::NONE, case));
        if cut.is_empty() {
            return self;
        }
        let mut kept = Ceiling { below: self.below, ..Ceiling::NONE };
        for limit in self.limits {
            kept.limits.push(limit);
            if cut.iter().any(|case| rules_out(&kept, case)) {
                kept.limits.pop();
            }
        }
        kept
    }
}

/// Whether `contract` names a value that the usual limits would cut off.
pub fn names_large_values(contract: &Contract) -> bool {
    !cases(contract, &[]).is_empty()
}

/// For each large number that `contract` names, conditions on a launch that reaches it.
fn cases(contract: &Contract, pinned: &[(String, i128)]) -> Vec<Expr> {
    let constants = Scope::new(contract, &[], &[]);
    let mut large_symbols = BTreeSet::new();
    let reaches = |expr: &Expr, size: u128| {
        expr.parts().any(|part| part.eval(&constants).is_ok_and(|it| it.unsigned_abs() >= size))
    };
    let is_large = |expr: &Expr, symbols: &BTreeSet<&str>| {
        reaches(expr, LARGE) || expr.symbols().any(|name| symbols.contains(name))
    };
    for definition in &contract.definitions {
        if is_large(&definition.value, &large_symbols) {
            large_symbols.insert(definition.name.as_str());
        }
    }

    let mut cases = Vec::new();
    for part in contract.expressions().flat_map(Expr::parts) {
        if let Expr::Binary(op, left, right) = part
            && op.is_comparison()
            && !contract.compares_floats(part)
            && is_large(part, &large_symbols)
        {
            // The rest of the header may leave out the very number, but not those beyond it.
            cases.extend((*op != Op::Eq).then(|| part.clone()));
            // Of a strict comparison, the last value that meets it.
            let (left, right) = ((**left).clone(), (**right).clone());
            let next = |expr| Expr::binary(Op::Add, expr, Expr::Int(1));
            cases.push(match op {
                Op::Lt => Expr::binary(Op::Eq, next(left), right),
                Op::Gt => Expr::binary(Op::Eq, left, next(right)),
                _ => Expr::binary(Op::Eq, left, right),
            });
        }
    }
    for item in contract.overrides.iter().filter(|item| item.ty.integer_range().is_some()) {
        let default = item.default.map(|it| it as i128).filter(|it| it.unsigned_abs() >= HUGE);
        cases.extend(
            default.map(|it| Expr::binary(Op::Eq, Expr::symbol(&item.name), Expr::Int(it))),
        );
    }
    // A huge shape, dispatch or given value holds in every launch, so the case is any launch.
    let is_huge = contract.expressions().any(|expr| reaches(expr, HUGE))
        || pinned.iter().any(|(_, value)| value.unsigned_abs() >= HUGE);
    cases.extend(is_huge.then_some(Expr::Int(1)));
    cases
}
