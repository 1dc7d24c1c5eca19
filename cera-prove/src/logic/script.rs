//! Writes a query as SMT-LIB.

use std::collections::BTreeSet;
use std::fmt::Write;

use cera_ir::index::{Atom, Cond, Node, Poly, Terms};

use super::quick::Known;

/// How the solver sees a product of atoms.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Products {
    /// As a variable of its own. That allows more than is possible, so `unsat` still holds.
    Opaque,
    Exact,
}

/// Declares what `asserted` and `mentioned` need, and asserts the former with every definition.
pub(super) fn script(
    terms: &Terms,
    known: &Known,
    asserted: &[Cond],
    mentioned: &[Atom],
    products: Products,
) -> String {
    let (nodes, atoms) = terms.reach(asserted, mentioned);
    let mut monomials: BTreeSet<Vec<Atom>> = atoms.iter().map(|&atom| vec![atom]).collect();
    let mut definitions = String::new();
    // Writing to a string cannot fail.
    for &node in &nodes {
        let body = match terms.node(node) {
            Node::NotNegative(poly) => {
                monomials.extend(poly.variable_terms().iter().map(|term| term.0.clone()));
                format!("(>= {} {})", sum(poly, products), number(-poly.offset()))
            }
            Node::All(parts) => {
                let parts: Vec<String> = parts.iter().map(|&part| cond(part)).collect();
                format!("(and true {})", parts.join(" "))
            }
        };
        let _ = writeln!(definitions, "(define-fun c{node} () Bool {body})");
    }

    let mut text = String::new();
    for monomial in monomials.iter().filter(|m| m.len() == 1 || products == Products::Opaque) {
        let (name, range) = (name(monomial), known.range(terms, &Poly::term(monomial, 1)));
        let _ = writeln!(text, "(declare-const {name} Int)");
        for (relation, end) in [(">=", range.lower()), ("<=", range.upper())] {
            // Larger bounds only slow the solver's arithmetic down.
            if let Some(end) = end.filter(|end| end.abs() < 1 << 48) {
                let _ = writeln!(text, "(assert ({relation} {name} {}))", number(end));
            }
        }
    }
    text += &definitions;
    let facts = atoms.iter().map(|&atom| terms.fact(atom));
    for fact in facts.chain(asserted.iter().copied()).collect::<BTreeSet<Cond>>() {
        let _ = writeln!(text, "(assert {})", cond(fact));
    }
    text
}

pub(super) fn name(monomial: &[Atom]) -> String {
    monomial.iter().map(|atom| format!("x{}", atom.0)).collect()
}

pub(super) fn cond(cond: Cond) -> String {
    if cond.negated { format!("(not c{})", cond.node) } else { format!("c{}", cond.node) }
}

fn number(value: i128) -> String {
    if value < 0 { format!("(- {})", value.unsigned_abs()) } else { value.to_string() }
}

fn sum(poly: &Poly, products: Products) -> String {
    let terms = poly.variable_terms().iter().map(|(monomial, by)| {
        let factors = match products {
            Products::Opaque => name(monomial),
            Products::Exact => monomial.chunks(1).map(name).collect::<Vec<_>>().join(" "),
        };
        format!(" (* {} {factors})", number(*by))
    });
    format!("(+ 0{})", terms.collect::<String>())
}
