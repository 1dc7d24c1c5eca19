//! Rewrites polynomials and conditions, through the definitions of their atoms.
//!
//! It serves two ends. A *renaming* gives some free atoms copies of their own, which makes a second
//! invocation of what is known of one. An *assignment* puts polynomials in the place of atoms:
//!
//! ```text
//! id := 4*q + r, with r in 0..=3       turns   id / 4 < n   into   q < n
//! ```

use std::collections::HashMap;

use super::{Atom, Cond, Definition, Node, Poly, Range, Source, Terms};

/// A map from terms to terms. It remembers its results, so an atom has one image.
pub struct Substitution<'a> {
    atoms: HashMap<Atom, Poly>,
    nodes: HashMap<u32, Cond>,
    is_renamed: Box<dyn Fn(Atom) -> bool + 'a>,
    /// Whether each image has the range of its atom, so that what is known of a bitwise function
    /// can be met by its image too.
    keeps_ranges: bool,
}

impl<'a> Substitution<'a> {
    /// Gives each free atom that `is_renamed` a copy.
    pub fn renaming(is_renamed: impl Fn(Atom) -> bool + 'a) -> Self {
        let (atoms, nodes) = Default::default();
        Substitution { atoms, nodes, is_renamed: Box::new(is_renamed), keeps_ranges: true }
    }

    /// Puts `values` in the place of their atoms, as [`assigning`](Self::assigning) does, and keeps
    /// every other free atom.
    pub fn of(values: impl IntoIterator<Item = (Atom, Poly)>) -> Self {
        Substitution::renaming(|_| false).assigning(values)
    }

    /// The same renaming, but for the atoms of `values`, which may also be defined ones.
    ///
    /// Terms were simplified by their atoms' ranges and definitions. So an image means what its
    /// original did only where the values meet those.
    pub fn assigning(mut self, values: impl IntoIterator<Item = (Atom, Poly)>) -> Self {
        assert!(self.atoms.is_empty(), "values are assigned before any image is taken");
        self.atoms.extend(values);
        Substitution { keeps_ranges: false, ..self }
    }

    /// The image of `poly`. One that would be too large is any integer.
    pub fn poly(&mut self, terms: &mut Terms, poly: &Poly) -> Poly {
        let mut is_changed = false;
        for atom in poly.atoms() {
            is_changed |= self.atom(terms, atom).as_atom() != Some(atom);
        }
        if !is_changed {
            return poly.clone();
        }
        let image = poly.substitute(&|atom| self.atoms.get(&atom).cloned());
        image.unwrap_or_else(|| terms.free(Source::Control, Range::ALL).into())
    }

    /// The image of `cond`.
    pub fn cond(&mut self, terms: &mut Terms, cond: Cond) -> Cond {
        if !self.nodes.contains_key(&cond.node) {
            let image = match terms.node(cond.node).clone() {
                Node::NotNegative(poly) => {
                    let poly = self.poly(terms, &poly);
                    terms.not_negative(&poly)
                }
                Node::All(parts) => {
                    let parts = self.conds(terms, &parts);
                    terms.all(parts)
                }
            };
            self.nodes.insert(cond.node, image);
        }
        if cond.negated { !self.nodes[&cond.node] } else { self.nodes[&cond.node] }
    }

    /// The image of each of `conds`.
    pub fn conds(&mut self, terms: &mut Terms, conds: &[Cond]) -> Vec<Cond> {
        conds.iter().map(|&cond| self.cond(terms, cond)).collect()
    }

    /// The image of `atom`.
    pub fn atom(&mut self, terms: &mut Terms, atom: Atom) -> Poly {
        if let Some(known) = self.atoms.get(&atom) {
            return known.clone();
        }
        let (old, range) = (terms.definition(atom).clone(), terms.atom_range(atom));
        let new = match &old {
            Definition::Free(_) => old.clone(),
            Definition::Quotient(a, b) => {
                Definition::Quotient(self.poly(terms, a), self.poly(terms, b))
            }
            Definition::Remainder(a, b) => {
                Definition::Remainder(self.poly(terms, a), self.poly(terms, b))
            }
            Definition::Choice(cond, a, b) => Definition::Choice(
                self.cond(terms, *cond),
                self.poly(terms, a),
                self.poly(terms, b),
            ),
            Definition::Function(name, a, b) => {
                Definition::Function(name, self.poly(terms, a), self.poly(terms, b))
            }
            Definition::Element(source, buffer, offset) => {
                Definition::Element(*source, *buffer, self.poly(terms, offset))
            }
        };
        let image = match new {
            Definition::Free(source) if (self.is_renamed)(atom) => terms.free(source, range).into(),
            _ if new == old => atom.into(),
            Definition::Quotient(a, b) => terms.divide(&a, &b).0,
            Definition::Remainder(a, b) => terms.divide(&a, &b).1,
            Definition::Choice(cond, a, b) if self.keeps_ranges => {
                terms.choose_within(cond, &a, &b, range)
            }
            Definition::Choice(cond, a, b) => terms.choose(cond, &a, &b),
            _ => {
                let fact = if self.keeps_ranges { terms.fact(atom) } else { Cond::TRUE };
                terms.define(new, range, |terms, image| {
                    self.atoms.insert(atom, image.into());
                    self.cond(terms, fact)
                })
            }
        };
        self.atoms.insert(atom, image.clone());
        image
    }
}
