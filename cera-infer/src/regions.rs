//! Parts of one buffer, each at an offset that the host gives, as in an arena.
//!
//! ```text
//! pool[to + i] = pool[from + i];       to == from || from + n <= to || to + n <= from
//! ```

use cera_ir::index::{Atom, Poly};

use crate::algebra::{Algebra, Role, is_zero, kept};
use crate::condition::Condition;
use crate::model::Use;
use crate::reach::Layout;

/// More parts than these make more conditions than anybody would read.
const MOST_REGIONS: usize = 8;

struct Region {
    start: Poly,
    end: Poly,
    is_written: bool,
    /// Each index, less the start.
    indices: Vec<Poly>,
}

/// That no written part of a buffer overlaps another, unless each invocation has the same one
/// element of both. `uses` are all of that buffer's, each with its layout.
pub fn apart<'a>(
    algebra: &mut Algebra,
    uses: impl Iterator<Item = (&'a Use, &'a Layout)>,
) -> Vec<Condition> {
    let mut regions: Vec<Region> = Vec::new();
    for (it, layout) in uses {
        let is_size = |atom: Atom| {
            let sizes = layout.axes.iter().flat_map(|axis| [&axis.stride, &axis.most]);
            let sizes = sizes.chain(&it.facts);
            sizes.flat_map(|size| algebra.terms.poly_support(size)).any(|it| it == atom)
        };
        let is_start =
            |atom| matches!(algebra.role(atom), Some(Role::Symbol(..))) && !is_size(atom);
        let start =
            kept(&layout.offset, |atoms, by| by == 1 && matches!(*atoms, [it] if is_start(it)));
        let (end, index) = (algebra.tidy(&layout.end()), &it.index - &start);
        match regions.iter_mut().find(|known| known.start == start) {
            Some(known) => {
                known.end = algebra.max(&known.end, &end);
                known.is_written |= it.writes;
                known.indices.push(index);
            }
            None => {
                regions.push(Region { start, end, is_written: it.writes, indices: vec![index] })
            }
        }
    }
    if regions.len() > MOST_REGIONS {
        return Vec::new();
    }
    let pairs = (0..regions.len()).flat_map(|a| (0..a).map(move |b| (b, a)));
    let pairs = pairs.map(|(a, b)| (&regions[a], &regions[b]));
    pairs.filter(|(a, b)| a.is_written || b.is_written).map(|(a, b)| disjoint(a, b)).collect()
}

fn disjoint(a: &Region, b: &Region) -> Condition {
    let is_in_place = a.indices.iter().chain(&b.indices).all(|it| *it == a.indices[0]);
    let same = is_in_place.then(|| Condition::Equal(a.start.clone(), b.start.clone()));
    let before = [(a, b), (b, a)].into_iter().filter(|(_, second)| !is_zero(&second.start));
    let before =
        before.map(|(first, second)| Condition::AtMost(first.end.clone(), second.start.clone()));
    let all = same.into_iter().chain(before).reduce(|a, b| Condition::Either([a, b].into()));
    all.expect("two regions do not both start at 0")
}
