//! Simplifies equations by the sizes of their terms: the GCD test and Banerjee's bounds test of
//! dependence analysis, with which most pairs of accesses need no solver.
//!
//! ```text
//! 64*(g - g') + l - l' = 0,  l and l' in 0..=63       gives  g = g' and l = l'
//! 64*(g - g') + l - l' + 16 = 0,  in 0..=15           has no solution
//! ```

use std::collections::BTreeSet;

use cera_ir::index::{Poly, Range};

/// Polynomials that are all 0 exactly if those of `pending` are, or `None` if they cannot be.
pub fn simplify(mut pending: Vec<Poly>, range: &dyn Fn(&Poly) -> Range) -> Option<Vec<Poly>> {
    let mut simple = Vec::new();
    'equations: while let Some(poly) = pending.pop() {
        if !Range::point(0).within(range(&poly)) {
            return None;
        }
        let moduli: BTreeSet<i128> = poly.variable_terms().iter().map(|it| it.1.abs()).collect();
        for modulus in moduli.into_iter().rev().filter(|&modulus| modulus > 1) {
            // `poly = modulus*high + low`, so `low` is a multiple of the modulus.
            let (high, low) = (&poly - poly.offset()).split(&[], modulus);
            let low = low + poly.offset();
            let values = range(&low);
            let (first, last) = (-(-values.lo).div_euclid(modulus), values.hi.div_euclid(modulus));
            if first > last {
                return None;
            } else if first == last {
                pending.extend([high + first, low - first * modulus]);
                continue 'equations;
            }
        }
        simple.extend((poly.constant().is_none()).then_some(poly));
    }
    Some(simple)
}

#[cfg(test)]
mod tests {
    use cera_ir::index::Atom;

    use super::*;

    #[test]
    fn digits_part_and_gaps_are_seen() {
        let [g, l] = [0, 1].map(|atom| Poly::from(Atom(atom)));
        let within = |most: i128| {
            move |poly: &Poly| {
                let range =
                    |atom| if atom == Atom(1) { Range::new(-most, most) } else { Range::ALL };
                Range::of(poly.terms(), &mut { range })
            }
        };
        let flat = &g * 64 + &l;
        assert_eq!(simplify(vec![flat.clone()], &within(63)), Some(vec![l, g]));
        assert_eq!(simplify(vec![flat.clone()], &within(64)), Some(vec![flat.clone()]));
        assert_eq!(simplify(vec![&flat + 16], &within(15)), None);
        assert!(simplify(vec![flat + 16], &within(16)).is_some());
    }
}
