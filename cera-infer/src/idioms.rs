//! The ways in which code spells a remainder, a rounding or an element, and what it means by them.

use std::collections::BTreeSet;

use cera_ir::index::{Atom, Definition, Poly};

use crate::algebra::{Algebra, divide, is_zero, kept};

/// `poly` with `mod(a, b) - a` for each `-div(a, b)*b` that varies.
pub fn with_remainders(algebra: &mut Algebra, mut poly: Poly) -> Poly {
    let mut last = algebra.terms.horizon();
    while let Some(atom) = poly.atoms().filter(|&atom| atom < last).max() {
        last = atom;
        if let Definition::Quotient(a, b) = algebra.terms.definition(atom).clone()
            && !algebra.is_fixed(atom)
        {
            let (times, _) = divide(&kept(&poly, |_, by| by < 0), &(&b * atom));
            if !is_zero(&times) && times.is_tame() {
                let remainder = algebra.terms.divide(&a, &b).1;
                let changed = &poly + times * (a - remainder - b * atom);
                poly = if changed.is_tame() { changed } else { poly };
            }
        }
    }
    poly
}

/// `poly` with `ceil(a / b)` for each `a / b + min(a % b, 1)`, in any spelling.
pub fn with_ceilings(algebra: &mut Algebra, mut poly: Poly) -> Poly {
    for atom in poly.atoms().collect::<BTreeSet<_>>() {
        let Definition::Choice(cond, yes, no) = algebra.terms.definition(atom).clone() else {
            continue;
        };
        let tested = algebra.terms.literal(cond).and_then(|it| it.atoms().next());
        let Some((rest, Definition::Remainder(a, b))) =
            tested.map(|it| (it, algebra.terms.definition(it).clone()))
        else {
            continue;
        };
        let at = |value: i128| {
            let arm = |it: &Poly| it.substitute(&|it| (it == rest).then(|| value.into()));
            let test = arm(&algebra.terms.literal(cond)?)?.constant()?;
            arm(if test >= 0 { &yes } else { &no })?.constant()
        };
        if algebra.all_fixed(&(&a + &b)) && [0, 1, 2, 1 << 20].map(at) == [0, 1, 1, 1].map(Some) {
            let whole = algebra.ceil(&a, &b) - algebra.floor(&a, &b);
            poly = poly.substitute(&|it| (it == atom).then(|| whole.clone())).unwrap_or(poly);
        }
    }
    poly
}

/// `row*n / 4` as `row*(n / 4)`: who counts rows in vectors means each row to be whole vectors.
/// Each such quotient is added to `presumed`.
pub fn in_vectors(
    algebra: &mut Algebra,
    presumed: &mut BTreeSet<Atom>,
    a: &Poly,
    b: &Poly,
) -> Option<Poly> {
    let by = b.constant().filter(|&by| by > 1)?;
    let digits = algebra.digits(a);
    let is_whole = |stride: &Poly| stride.constant().is_none_or(|it| it % by == 0);
    let is_plain =
        digits.values().all(|it| it.terms().len() == 1 && it.terms()[0].1 > 0 && is_whole(it));
    (is_plain && digits.values().any(|it| it.terms()[0].1 % by != 0)).then_some(())?;
    let mut quotient = algebra.floor(&algebra.split(a).0, b);
    for (digit, stride) in &digits {
        let (size, times) = &stride.terms()[0];
        let is_broken = |it: &Poly| it.terms()[0].0 == *size && it.terms()[0].1 % by != 0;
        let part = if digits.values().any(is_broken) {
            let vectors = algebra.floor(&Poly::term(size, 1), b);
            presumed.extend(vectors.as_atom());
            vectors * *times
        } else {
            algebra.floor(stride, b)
        };
        quotient = quotient + part * Poly::term(digit, 1);
    }
    Some(quotient)
}

/// The last element of `size` bytes that is used of the word at `index`, which has `word` bytes.
///
/// A narrow element is found in its word by `div(byte, word)`, and then that byte is what is meant.
pub fn in_elements(algebra: &mut Algebra, index: &Poly, word: i128, size: i128) -> Poly {
    let (mut bytes, mut rest) = (index * word, word - 1);
    for atom in index.atoms().filter(|&atom| index.coefficient(&[atom]) == 1) {
        if let Definition::Quotient(part, by) = algebra.terms.definition(atom)
            && let Some(by) = by.constant().filter(|by| word % by == 0 && rest > 0)
        {
            (bytes, rest) = (bytes - Poly::from(atom) * word + part * (word / by), 0);
        }
    }
    algebra.floor(&(bytes + rest), &size.into())
}
