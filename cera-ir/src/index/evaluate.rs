//! The numbers that terms stand for, once their free atoms have values.

use super::{Atom, Cond, Definition, Node, Poly, Terms};

/// The value of each free atom that has one.
pub type Values<'a> = &'a dyn Fn(Atom) -> Option<i128>;

impl Terms {
    /// The value of `poly`, unless it needs an atom that has none.
    pub fn value(&self, poly: &Poly, values: Values) -> Option<i128> {
        poly.terms().iter().try_fold(0i128, |sum, (monomial, by)| {
            let times = |so_far: i128, &atom| so_far.checked_mul(self.atom_value(atom, values)?);
            sum.checked_add(monomial.iter().try_fold(*by, times)?)
        })
    }

    /// Whether `cond` holds, unless that needs an atom that has no value.
    pub fn holds(&self, cond: Cond, values: Values) -> Option<bool> {
        let holds = match self.node(cond.node) {
            Node::NotNegative(poly) => self.value(poly, values)? >= 0,
            Node::All(parts) => {
                parts.iter().try_fold(true, |all, &part| Some(all && self.holds(part, values)?))?
            }
        };
        Some(holds != cond.negated)
    }

    fn atom_value(&self, atom: Atom, values: Values) -> Option<i128> {
        let both = |a, b| self.value(a, values).zip(self.value(b, values));
        match self.definition(atom) {
            Definition::Free(_) => values(atom),
            Definition::Quotient(a, b) => {
                both(a, b).map(|(a, b)| if b > 0 { a.div_euclid(b) } else { 0 })
            }
            Definition::Remainder(a, b) => {
                both(a, b).map(|(a, b)| if b > 0 { a.rem_euclid(b) } else { 0 })
            }
            Definition::Choice(cond, a, b) => {
                self.value(if self.holds(*cond, values)? { a } else { b }, values)
            }
            Definition::Function(name, a, b) => {
                let (a, b) = both(a, b).filter(|&(a, b)| a >= 0 && b >= 0)?;
                match *name {
                    "and" => Some(a & b),
                    "or" => Some(a | b),
                    "xor" => Some(a ^ b),
                    "power" => (a < 64).then(|| 1 << a),
                    _ => None,
                }
            }
            Definition::Element(..) => None,
        }
    }
}
