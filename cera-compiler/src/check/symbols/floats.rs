//! The comparisons of floats in a `Requires:` line.

use cera_contract::{Expr, Op};

use super::{Symbols, narrow};
use crate::Diagnostic;
use crate::check::constants;
use crate::source::Span;

impl Symbols<'_> {
    /// As [`resolve_condition`](Self::resolve_condition), where floats may be compared.
    pub fn resolve_requirement(&mut self, expr: &Expr, span: &Span) -> Expr {
        match expr {
            Expr::Binary(op @ (Op::And | Op::Or), left, right) => {
                let left = self.resolve_requirement(left, span);
                Expr::binary(*op, left, self.resolve_requirement(right, span))
            }
            Expr::Binary(op, left, right) if op.is_comparison() => {
                let [left, right] = [left, right].map(|side| self.respell(side, ""));
                let floats = [&left, &right].map(|side| self.use_float(side));
                let comparable = |side: &Expr, is_float| is_float || side.literal().is_some();
                if floats.contains(&true)
                    && comparable(&left, floats[0])
                    && comparable(&right, floats[1])
                {
                    return Expr::binary(*op, left, right);
                }
                self.resolve_integers(expr, span)
            }
            _ => self.resolve_integers(expr, span),
        }
    }

    fn resolve_integers(&mut self, expr: &Expr, span: &Span) -> Expr {
        let before = self.findings.len();
        let resolved = self.resolve_condition(expr, span);
        if let Some(decimal) = expr.leaves().find(|leaf| matches!(leaf, Expr::Float(_)))
            && !self.findings[before..].iter().any(|it| it.severity == crate::Severity::Error)
        {
            let name = expr.symbols().next().unwrap_or_default();
            let message = format!("`{name}` is no float param, but is compared with `{decimal}`");
            let finding = Diagnostic::error(message).label(narrow(span, name), "");
            self.findings.push(finding.help("compare an integer with a whole number"));
        }
        resolved
    }

    /// Whether `side` is a float that the caller sets. An override is then part of the contract.
    fn use_float(&mut self, side: &Expr) -> bool {
        let Expr::Symbol(name) = side else { return false };
        if let Some(scalar) = self.param(name) {
            return scalar.integer_range().is_none();
        }
        let module = self.code.module;
        let found = module.overrides.iter().find(|(_, item)| {
            item.name.as_ref() == Some(name)
                && constants::settable(module, item)
                    .is_some_and(|it| it.ty.integer_range().is_none())
        });
        self.overrides.extend(found.map(|(handle, _)| handle));
        found.is_some()
    }
}
