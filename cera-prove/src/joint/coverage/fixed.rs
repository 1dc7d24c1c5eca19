//! Covers a buffer by the [stamps](crate::joint::stamps) of a dispatch of a fixed size.

use cera_ir::index::{Poly, Range};

use super::{Target, Writer};
use crate::joint::Joint;
use crate::joint::stamps::{Grid, MOST_CELLS, MOST_POINTS, Use};
use crate::logic::{Context, Effort};

impl Joint<'_, '_> {
    /// Whether the stamps of `writers` are shown to leave out nothing of `target`.
    pub(super) fn fill_grid(&mut self, writers: &[Writer], target: &Target) -> bool {
        let Some(grid) = self.grid() else { return false };
        let sides = target.extents.iter().map(|it| self.logic.range(&Context::default(), it).hi);
        let sides: Vec<i128> = sides.collect();
        let cells = sides.iter().fold(1i128, |cells, &side| cells.saturating_mul(side));
        if !sides.iter().chain([&cells]).all(|it| (1..=MOST_CELLS).contains(it)) {
            return false;
        }
        let uses =
            writers.iter().filter_map(|it| self.sure_use(&grid, it, target, &sides)).collect();
        grid.census(&self.logic.terms, uses, cells, MOST_POINTS).is_some_and(|it| it.is_whole)
    }

    /// What `writer` uses of a buffer of at most `sides`, if it is shown to store wherever the guard
    /// holds and the element exists.
    fn sure_use(
        &mut self,
        grid: &Grid,
        writer: &Writer,
        target: &Target,
        sides: &[i128],
    ) -> Option<Use> {
        let counts = self.counts_of(writer, MOST_POINTS);
        let (terms, digits) = (&mut self.logic.terms, writer.digits.iter().zip(sides));
        let cell = digits.clone().fold(Poly::from(0), |cell, (digit, &side)| cell * side + digit);
        let mut found = grid.use_of(terms, cell, &writer.accesses, counts)?;
        // The highest digit is out of range exactly where the cell is, once the others are not.
        let inside =
            digits.skip(1).map(|(digit, side)| terms.within(digit, Range::new(0, side - 1)));
        let guards: Vec<_> = inside.chain([found.guard]).collect();
        found.guard = terms.all(guards);

        let atoms = found.counts.iter().chain(&grid.groups);
        let mut path = vec![found.guard];
        path.extend(atoms.clone().map(|(&atom, &count)| terms.lt(atom, count)));
        for (digit, extent) in writer.digits.iter().zip(&target.extents) {
            path.extend([terms.le(0, digit), terms.lt(digit, extent)]);
        }
        let values = atoms.map(|(&atom, _)| (atom, atom.into())).collect();
        let goal = self.makes(writer, values, Vec::new());
        let context = Context { path, facts: Vec::new() };
        self.logic.proves_each(&context, goal, Effort::Nonlinear).then_some(found)
    }
}
