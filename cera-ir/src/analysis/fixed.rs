//! Polynomials that are the same for all invocations, as expressions that a launch can evaluate.

use cera_contract::{Expr, Op};

use crate::index::{Atom, Definition, Poly, Terms};

/// `free` gives the expression of an atom that has no definition, if the launch fixes it.
pub(super) fn expr(
    terms: &Terms,
    poly: &Poly,
    free: &dyn Fn(Atom) -> Option<Expr>,
) -> Option<Expr> {
    let sum = poly.terms().iter().map(|(monomial, by)| {
        let factors = monomial.iter().map(|&it| atom(terms, it, free));
        let by = (*by != 1).then_some(Some(Expr::Int(*by)));
        Some(Expr::product(by.into_iter().chain(factors).collect::<Option<Vec<_>>>()?))
    });
    let sum = sum.collect::<Option<Vec<_>>>()?;
    Some(sum.into_iter().reduce(|a, b| Expr::binary(Op::Add, a, b)).unwrap_or(Expr::Int(0)))
}

fn atom(terms: &Terms, atom: Atom, free: &dyn Fn(Atom) -> Option<Expr>) -> Option<Expr> {
    let (op, a, b) = match terms.definition(atom) {
        Definition::Free(_) => return free(atom),
        Definition::Quotient(a, b) => (Op::Div, a, b),
        Definition::Remainder(a, b) => (Op::Rem, a, b),
        _ => return None,
    };
    // Each level is written out, so a chain of them must not be followed far.
    let is_shallow = a.atoms().all(|inner| terms.is_free(inner));
    let by = b.constant().filter(|&by| by > 0 && is_shallow)?;
    Some(Expr::binary(op, expr(terms, a, free)?, Expr::Int(by)))
}
