//! Reads flat indices as numbers in a mixed radix, so that a question about products becomes one
//! about sums.
//!
//! ```text
//! (c*h + y)*w + x        radices w and h        digits x, y and c
//! ```
//!
//! The radices are guessed from the strides of the atoms that move. Whoever uses the digits proves
//! that they are in range.

use std::collections::BTreeMap;

use cera_ir::index::{Atom, Monomial, Poly, Terms, gcd};

use crate::symbolic::trace::Trace;

/// `poly` as a sum of `stride * monomial`, where each stride is fixed and each monomial's atoms
/// are not. The empty monomial has the fixed rest.
pub fn strides(poly: &Poly, is_fixed: &dyn Fn(Atom) -> bool) -> BTreeMap<Monomial, Poly> {
    let mut strides = BTreeMap::new();
    for (monomial, by) in poly.terms() {
        let (fixed, moving): (Monomial, Monomial) = monomial.iter().partition(|&&it| is_fixed(it));
        let stride = strides.entry(moving).or_insert_with(|| Poly::from(0));
        *stride = &*stride + Poly::term(&fixed, *by);
    }
    strides
}

/// A key by which a stride sorts behind those that it is likely to exceed.
pub fn magnitude(stride: &Poly) -> (usize, i128) {
    stride.terms().iter().map(|term| (term.0.len(), term.1.abs())).max().unwrap_or_default()
}

/// `(high, low)` with `poly = high*radix + low`.
pub fn split(terms: &Terms, poly: &Poly, radix: &Poly) -> (Poly, Poly) {
    let (lead, by) = radix.terms().last().expect("a radix is not 0");
    let high = poly.split(lead, *by).0;
    let low = poly - &high * radix;
    // In `row*n + (n - 1 - x)`, one `n` is the low digit's.
    if terms.range(&low).hi < 0 { (high - 1, low + radix) } else { (high, low) }
}

fn content(poly: &Poly) -> i128 {
    poly.terms().iter().fold(0, |so_far, term| gcd(so_far, term.1))
}

/// The radices of some indices into an array of `length` elements, lowest first, each with what
/// is left of the length above it. That is `None` once a radix does not divide it.
pub fn radices(
    terms: &Terms,
    trace: &Trace,
    mut indices: Vec<Poly>,
    mut length: Option<Poly>,
) -> Vec<(Poly, Option<Poly>)> {
    const MOST: usize = 6;
    let mut radices = Vec::new();
    while radices.len() < MOST {
        let all = indices.iter().flat_map(|it| strides(it, &|atom| trace.is_fixed(terms, atom)));
        let symbolic =
            all.filter(|(moving, stride)| !moving.is_empty() && stride.constant().is_none());
        let primitive = symbolic.map(|(_, stride)| {
            let by = content(&stride) * stride.terms().last().map_or(1, |term| term.1.signum());
            stride.map_coefficients(|it| it / by)
        });
        let rest = |radix: &Poly| length.as_ref()?.divided_by(radix);
        let Some(base) = primitive.min_by_key(|it| (rest(it).is_none(), magnitude(it))) else {
            break;
        };
        let highs = indices.iter().map(|index| split(terms, index, &base).0);
        let scale = highs.chain(rest(&base)).fold(0, |so_far, it| gcd(so_far, content(&it)));
        let radix = base * scale.max(1);
        indices = indices.iter().map(|index| split(terms, index, &radix).0).collect();
        length = rest(&radix);
        radices.push((radix, length.clone()));
    }
    radices
}
