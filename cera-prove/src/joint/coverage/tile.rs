//! Covers a buffer by tiles that a workgroup's stores fill between them.
//!
//! Each digit of a store is a *corner*, which the workgroup's id and long loops move, plus an
//! *offset*, which has few values: it is made of local ids, short loops and constants.
//!
//! 1. Enumerate the offsets of all stores that have one corner. They must fill the *tile*: on each
//!    axis, from 0 up to the corner's least stride.
//! 2. For each store, [invert](super::witness) the corner alone, for any element that has one of its
//!    offsets.
//!
//! ```text
//! y[128*g + (l ^ 5)] = …;          the offsets l ^ 5 and 64 + l, for l in 0..64, fill 0..128,
//! y[128*g + 64 + l] = …;           in whatever order
//! ```

use std::collections::{BTreeMap, BTreeSet};

use cera_ir::index::{Atom, Cond, Poly};

use super::witness::Kept;
use super::{Target, Writer};
use crate::joint::stamps::{Counts, points, value_at};
use crate::joint::{Joint, digits};
use crate::logic::{Context, Effort};

/// The most iterations of a loop that is enumerated.
const MOST_ITERATIONS: i128 = 64;
/// The most cells of a tile, and the most offsets of one store.
const MOST_CELLS: i128 = 1 << 18;

/// A writer, taken apart.
struct Piece<'w, 'a> {
    writer: &'w Writer<'a>,
    /// The atoms that are enumerated, each with its number of values.
    counts: Counts,
    offsets: Vec<Poly>,
    /// The conditions on its way that are about those atoms alone.
    guards: Vec<Cond>,
}

impl Joint<'_, '_> {
    /// Whether the writers of some corner are shown to write `target`.
    pub(super) fn fill_tiles(&mut self, writers: &[Writer], target: &Target) -> bool {
        let mut corners: BTreeMap<Vec<Poly>, Vec<Piece>> = BTreeMap::new();
        for writer in writers {
            let piece = self.piece(writer);
            let corner =
                writer.digits.iter().zip(&piece.offsets).map(|(digit, offset)| digit - offset);
            corners.entry(corner.collect()).or_default().push(piece);
        }
        corners.iter().any(|(corner, pieces)| {
            let Some(sides) = self.sides(corner, target) else { return false };
            let Some(needed) = self.enumerate(pieces, &sides) else { return false };
            needed.into_iter().all(|piece| self.reaches(piece, &sides, target))
        })
    }

    fn piece<'w, 'a>(&mut self, writer: &'w Writer<'a>) -> Piece<'w, 'a> {
        let (mut counts, first) = (self.counts_of(writer, MOST_ITERATIONS), writer.accesses[0]);
        // An atom that shares a term with one that is not enumerated belongs to the corner.
        let terms = &mut self.logic.terms;
        let all = writer.digits.iter().flat_map(Poly::terms);
        let supports: Vec<BTreeSet<Atom>> =
            all.map(|it| terms.poly_support(&Poly::term(&it.0, 1))).collect();
        let is_known = |counts: &Counts, support: &BTreeSet<Atom>| {
            let is_free = |&&atom: &&Atom| terms.is_free(atom);
            support.iter().filter(is_free).all(|atom| counts.contains_key(atom))
        };
        while let Some(mixed) = supports.iter().find(|support| {
            !is_known(&counts, support) && support.iter().any(|atom| counts.contains_key(atom))
        }) {
            counts.retain(|atom, _| !mixed.contains(atom));
        }

        let mut supports = supports.iter();
        let offsets = writer.digits.iter().map(|digit| {
            let terms = digit.terms().iter().zip(&mut supports);
            terms.filter(|it| is_known(&counts, it.1)).map(|it| it.0.clone()).collect()
        });
        let offsets = offsets.collect();
        let is_common =
            |cond: &&Cond| writer.accesses.iter().all(|it| it.context.path.contains(cond));
        let common = first.context.path.iter().filter(is_common);
        let mut guards: Vec<Cond> = common.flat_map(|&cond| terms.conjuncts(cond)).collect();
        guards.retain(|&cond| is_known(&counts, &terms.reach(&[cond], &[]).1));
        Piece { writer, counts, offsets, guards }
    }

    /// The extents of the tile at `corner`.
    fn sides(&mut self, corner: &[Poly], target: &Target) -> Option<Vec<i128>> {
        let sides = corner.iter().zip(&target.extents).map(|(corner, extent)| {
            let mut strides =
                digits::strides(corner, &|it| self.trace.is_fixed(&self.logic.terms, it));
            let base = strides.remove([].as_slice());
            match strides.values().min_by_key(|stride| digits::magnitude(stride)) {
                Some(least) => least.constant(),
                None if base.is_none() => Some(self.logic.range(&Context::default(), extent).hi),
                None => None,
            }
        });
        let sides: Vec<i128> = sides.collect::<Option<_>>()?;
        let cells = sides.iter().fold(1i128, |cells, &side| cells.saturating_mul(side));
        (sides.iter().all(|&side| side > 0) && cells <= MOST_CELLS).then_some(sides)
    }

    /// Enough of `pieces` to fill a tile, if all of them do.
    fn enumerate<'p, 'w, 'a>(
        &self,
        pieces: &'p [Piece<'w, 'a>],
        sides: &[i128],
    ) -> Option<Vec<&'p Piece<'w, 'a>>> {
        let terms = &self.logic.terms;
        let mut is_filled = vec![false; sides.iter().product::<i128>() as usize];
        let needed = pieces.iter().filter(|piece| {
            let points = points(&piece.counts);
            let mut is_needed = false;
            for point in 0..if points <= MOST_CELLS { points } else { 0 } {
                let values = |atom| value_at(&piece.counts, point, atom);
                let cell = piece.offsets.iter().zip(sides).try_fold(0, |cell, (offset, &side)| {
                    let offset =
                        terms.value(offset, &values).filter(|it| (0..side).contains(it))?;
                    Some(cell * side + offset)
                });
                if let Some(cell) = cell.filter(|&cell| !is_filled[cell as usize])
                    && piece.guards.iter().all(|&guard| terms.holds(guard, &values) == Some(true))
                {
                    (is_filled[cell as usize], is_needed) = (true, true);
                }
            }
            is_needed
        });
        let needed = needed.collect();
        is_filled.iter().all(|&it| it).then_some(needed)
    }

    /// Whether `piece` is shown to write each element that has one of its offsets.
    fn reaches(&mut self, piece: &Piece, sides: &[i128], target: &Target) -> bool {
        let atoms = &piece.counts.keys().copied().collect();
        let kept = Kept { atoms, offsets: &piece.offsets, sides };
        let Some(witness) = self.witness(piece.writer, &target.digits, Some(kept)) else {
            return false;
        };
        let terms = &mut self.logic.terms;
        let mut context = target.context.with(piece.guards.iter().copied().chain(witness.given));
        context.path.extend(piece.counts.iter().map(|(&atom, &count)| terms.lt(atom, count)));
        context.path.extend(piece.offsets.iter().zip(sides).map(|(it, &side)| terms.lt(it, side)));
        self.logic.proves_each(&context, witness.goal, Effort::Nonlinear)
    }
}
