//! A strided view in any launch, and an index as coordinates in it.
//!
//! ```text
//! [rows: stride][n] from offset        offset + r*stride + c   has the coordinates (r, c)
//! ```
//!
//! If each coordinate is below its extent, the index is that of an element of the view, and so is
//! in the buffer. Two such indices into a `write` view are equal only if their coordinates are, as
//! a launch refuses strides that overlap. Neither argument multiplies by a stride.

use cera_ir::index::{Cond, Poly, Terms};

pub struct View {
    pub offset: Poly,
    /// Those of [`Shape::runs`](cera_contract::Shape::runs).
    pub axes: Vec<Axis>,
    /// The length of the whole buffer.
    pub len: Poly,
}

pub struct Axis {
    pub extent: Poly,
    pub stride: Poly,
}

impl View {
    /// For each axis, a number such that `index` is the offset plus each times its stride.
    ///
    /// Which term belongs to which axis is a guess, but the sum is exact.
    pub fn coordinates(&self, index: &Poly) -> Option<Vec<Poly>> {
        let (mut rest, mut found) = (index - &self.offset, vec![Poly::from(0); self.axes.len()]);
        let leads = self.axes.iter().enumerate();
        let mut leads: Vec<_> =
            leads.filter_map(|(at, axis)| Some((at, axis.stride.terms().last()?))).collect();
        // A stride that is a multiple of another takes its terms first.
        leads.sort_by_key(|(_, (monomial, by))| std::cmp::Reverse((monomial.len(), by.abs())));
        for (at, (monomial, by)) in leads {
            found[at] = Some(rest.split(monomial, *by).0).filter(Poly::is_tame)?;
            rest = rest - &found[at] * &self.axes[at].stride;
        }
        (rest == 0.into()).then_some(found)
    }

    /// That each of `coordinates` is within its axis.
    pub fn contains(&self, terms: &mut Terms, coordinates: &[Poly]) -> Cond {
        let pairs = coordinates.iter().zip(&self.axes);
        let sides: Vec<Cond> =
            pairs.flat_map(|(at, axis)| [terms.le(0, at), terms.lt(at, &axis.extent)]).collect();
        terms.all(sides)
    }
}
