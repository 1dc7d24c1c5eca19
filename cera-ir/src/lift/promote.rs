//! The second pass: the invocation's own variables become values (SROA, then mem2reg).
//!
//! **Split.** Each variable becomes a tree. A leaf is a *cell*, which is only ever read and written
//! whole, or memory, if a computed index selects from it. `struct { n: u32, tile: array<f32, 8> }`
//! with `tile[i]` becomes the cell `n` and the memory `tile`.
//!
//! **Rename.** One walk keeps the value that each cell holds. Writes are logged, so that the end of
//! a region can tell its target what has changed since that op began, and then undo its own. An op
//! gets a result for each cell that some jump to it has changed, and a loop carries each cell that
//! its body stores to. Most of those are never used, and the next pass removes them.

use std::collections::{BTreeSet, HashMap, HashSet};

use naga::{Handle, Module, ScalarKind, Type, TypeInner};

use super::{Builder, Error};
use crate::{
    Carried, Def, Kind, Nest, OpId, Operator, Place, RegionId, Step, Target, Value, VariableId,
    part, part_count,
};

/// An array with more scalars than this is not split.
const MOST_SCALARS: u32 = 64;

/// A position in [`Promotion::cells`].
type CellId = usize;

enum Tree {
    Cell(CellId),
    Memory(VariableId),
    Parts(Handle<Type>, Vec<Tree>),
}

struct Cell {
    name: String,
    ty: Handle<Type>,
    value: Value,
}

/// A part of a variable, by its literal indices.
type Part = (VariableId, Vec<u32>);

/// How the code uses the parts of the invocation's own variables.
#[derive(Default)]
struct Uses {
    /// Those that a literal index selects from.
    opened: HashSet<Part>,
    /// Those that must stay memory.
    pinned: HashSet<Part>,
}

/// The jumps that have reached an op so far.
struct Arrivals {
    /// The length of the log when the op began.
    since: usize,
    /// Each jump's region, and the cells that it has changed, in order.
    jumps: Vec<(RegionId, Vec<(CellId, Value)>)>,
}

struct Promotion<'a> {
    to: &'a mut Builder,
    /// By variable. A global one has none.
    trees: &'a [Option<Tree>],
    cells: Vec<Cell>,
    /// Each write of a cell, with what it held before.
    log: Vec<(CellId, Value)>,
    arrivals: HashMap<OpId, Arrivals>,
    /// By value of the first pass, what has taken its place.
    replaced: Vec<Value>,
}

pub(super) fn promote(to: &mut Builder) -> Result<(), Error> {
    let (uses, mut cells, mut trees) = (Uses::of(&to.nest), Vec::new(), Vec::new());
    for (id, variable) in (0..).map(VariableId).zip(to.nest.variables.clone()) {
        let mut part = (id, Vec::new());
        let is_own = variable.global.is_none();
        trees.push(
            is_own.then(|| uses.split(to, &mut cells, &mut part, variable.name, variable.ty)),
        );
        to.check_budget()?;
    }
    let (body, replaced) = (to.nest.body, (0..to.nest.values.len() as u32).map(Value).collect());
    let (log, arrivals) = Default::default();
    Promotion { to, trees: &trees, cells, log, arrivals, replaced }.region(body, &[])
}

impl Uses {
    fn of(nest: &Nest) -> Uses {
        let mut uses = Uses::default();
        nest.walk(nest.body, &mut |op| {
            let kind = &nest[op].kind;
            let Some(place) = kind.place().filter(|it| nest[it.root].global.is_none()) else {
                return;
            };
            if !matches!(kind, Kind::Load { .. } | Kind::Store { .. }) {
                uses.pinned.insert((place.root, Vec::new()));
            } else if !place.path.is_empty() {
                uses.note(nest, place);
            }
        });
        uses
    }

    fn note(&mut self, nest: &Nest, place: &Place) {
        let mut part = (place.root, Vec::new());
        for (step, ty) in nest.steps(place).0 {
            let count = part_count(&ty).unwrap_or(0);
            let Some(index) = nest.position(step.index).filter(|&index| index < count) else {
                self.pinned.insert(part);
                return;
            };
            self.opened.insert(part.clone());
            part.1.push(index);
        }
    }

    fn split(
        &self,
        to: &mut Builder,
        cells: &mut Vec<Cell>,
        part: &mut Part,
        name: String,
        ty: Handle<Type>,
    ) -> Tree {
        let inner = to.nest.module.types[ty].inner.clone();
        let count = part_count(&inner).unwrap_or(0);
        let (scalars, has_integers) = census(&to.nest.module, &inner);
        let (is_small, is_opened) =
            (scalars <= MOST_SCALARS, count > 0 && self.opened.contains(part));
        let is_long = !is_small && matches!(inner, TypeInner::Array { .. });
        if (is_opened && is_long) || (!self.pinned.is_empty() && self.pinned.contains(part)) {
            return Tree::Memory(to.variable(name, ty));
        }
        // The analyses follow integers only as scalars. Floats stay together where they can.
        if !(is_opened || (count > 0 && is_small && has_integers)) {
            cells.push(Cell { name, ty, value: to.zero(ty) });
            to.charge(1);
            return Tree::Cell(cells.len() - 1);
        }
        let parts = (0..count).map(|index| {
            let name = match &inner {
                _ if name.is_empty() => String::new(),
                TypeInner::Struct { members, .. } => {
                    format!(
                        "{name}.{}",
                        members[index as usize].name.as_deref().unwrap_or_default()
                    )
                }
                TypeInner::Vector { .. } => format!("{name}.{}", &"xyzw"[index as usize..][..1]),
                _ => format!("{name}.{index}"),
            };
            let ty = to.part_type(ty, index);
            part.1.push(index);
            let tree = self.split(to, cells, part, name, ty);
            part.1.pop();
            tree
        });
        Tree::Parts(ty, parts.collect())
    }
}

/// The number of scalars in a `ty`, and whether any is no float. It stops past [`MOST_SCALARS`].
fn census(module: &Module, ty: &TypeInner) -> (u32, bool) {
    let of_part = |index| part(module, ty, index).map_or((1, false), |it| census(module, &it.1));
    match (ty, part_count(ty)) {
        (TypeInner::Scalar(scalar), _) => (1, scalar.kind != ScalarKind::Float),
        (_, None) => (1, false),
        (TypeInner::Struct { .. }, Some(count)) => (0..count).fold((0, false), |sum, index| {
            let (scalars, has_integers) =
                if sum.0 > MOST_SCALARS { (0, false) } else { of_part(index) };
            (sum.0.saturating_add(scalars), sum.1 || has_integers)
        }),
        (_, Some(count)) => {
            let (scalars, has_integers) = of_part(0);
            (scalars.saturating_mul(count), has_integers)
        }
    }
}

impl Tree {
    fn cells(&self, found: &mut BTreeSet<CellId>) {
        match self {
            Tree::Cell(cell) => _ = found.insert(*cell),
            Tree::Memory(_) => {}
            Tree::Parts(_, parts) => parts.iter().for_each(|part| part.cells(found)),
        }
    }
}

impl<'a> Promotion<'a> {
    /// The part of a tree that `place` lies in, and the steps that remain, which only memory has.
    fn resolve<'p>(&self, place: &'p Place) -> Option<(&'a Tree, &'p [Step])> {
        let (mut tree, mut path) = (self.trees[place.root.index()].as_ref()?, &place.path[..]);
        while let (Tree::Parts(_, parts), [step, rest @ ..]) = (tree, path) {
            let index = self.to.nest.position(step.index).expect("a computed index pins its part");
            (tree, path) = (&parts[index as usize], rest);
        }
        Some((tree, path))
    }

    fn set(&mut self, cell: CellId, value: Value) {
        self.to.name(value, &self.cells[cell].name);
        self.log.push((cell, std::mem::replace(&mut self.cells[cell].value, value)));
    }

    fn load(&mut self, tree: &Tree) -> Value {
        match *tree {
            Tree::Cell(cell) => self.cells[cell].value,
            Tree::Memory(root) => self.to.define(
                Kind::Load { place: Place { root, path: Vec::new() } },
                self.to.nest[root].ty,
            ),
            Tree::Parts(ty, ref parts) => {
                let parts: Vec<Value> = parts.iter().map(|part| self.load(part)).collect();
                self.to.charge(parts.len());
                self.to.compose(parts, ty)
            }
        }
    }

    fn store(&mut self, tree: &Tree, value: Value) {
        match *tree {
            Tree::Cell(cell) => self.set(cell, value),
            Tree::Memory(root) => {
                _ = self.to.run(Kind::Store { place: Place { root, path: Vec::new() }, value })
            }
            Tree::Parts(_, ref parts) => {
                self.to.charge(parts.len());
                for (index, part) in (0..).zip(parts) {
                    let value = self.to.extract(value, index);
                    self.store(part, value);
                }
            }
        }
    }

    /// Renames in `region`. If it is a loop's body, the loop carries the cells `carried`.
    fn region(&mut self, region: RegionId, carried: &[CellId]) -> Result<(), Error> {
        let (outer, since) = (std::mem::take(&mut self.to.open), self.log.len());
        for op in std::mem::take(&mut self.to.nest[region].ops) {
            self.to.check_budget()?;
            self.op(op)?;
        }
        self.to.nest[region].ops = std::mem::replace(&mut self.to.open, outer);
        match self.to.nest[region].jump.target {
            Target::After(op) => {
                let arrivals = self.arrivals.get_mut(&op).expect("a jump goes to an enclosing op");
                let written = self.log[arrivals.since..].iter();
                let mut changed: Vec<_> =
                    written.map(|&(cell, _)| (cell, self.cells[cell].value)).collect();
                self.to.charge(changed.len());
                changed.sort_unstable_by_key(|it| it.0);
                changed.dedup_by_key(|it| it.0);
                arrivals.jumps.push((region, changed));
            }
            Target::Repeat(_) => {
                self.to.nest[region].jump.values =
                    carried.iter().map(|&cell| self.cells[cell].value).collect();
            }
            Target::Return | Target::Unreachable => {}
        }
        self.undo(since);
        Ok(())
    }

    fn undo(&mut self, since: usize) {
        for (cell, before) in self.log.drain(since..).rev() {
            self.cells[cell].value = before;
        }
    }

    fn op(&mut self, op: OpId) -> Result<(), Error> {
        self.to.span = self.to.nest[op].span;
        let mut kind =
            std::mem::replace(&mut self.to.nest[op].kind, Kind::Block { body: RegionId(u32::MAX) });
        // The trees were made for the indices that were literals in the first pass.
        let resolved = kind.place().and_then(|place| self.resolve(place));
        let resolved = resolved.map(|(tree, rest)| (tree, rest.len()));
        kind.map_uses(|value| self.replaced[value.index()]);
        let known = match (&mut kind, resolved) {
            (kind, Some((&Tree::Memory(root), rest))) => {
                let place = kind.place_mut().expect("it was resolved");
                *place = Place { root, path: place.path.split_off(place.path.len() - rest) };
                None
            }
            (&mut Kind::Store { value, .. }, Some((tree, _))) => {
                self.store(tree, value);
                return Ok(());
            }
            (_, Some((tree, _))) => Some(self.load(tree)),
            (Kind::Pure { operator: Operator::Extract(index), operands }, _) => {
                self.to.known_part(operands[0], *index)
            }
            (kind @ (Kind::If { .. } | Kind::Block { .. } | Kind::Loop { .. }), _) => {
                self.merge(op, kind)?;
                None
            }
            _ => None,
        };
        match known {
            Some(value) => {
                let old = self.to.nest[op].results[0];
                self.replaced[old.index()] = value;
                if let Some(name) = self.to.nest[old].name.take() {
                    self.to.name(value, &name);
                }
            }
            None => self.to.fill(op, kind),
        }
        Ok(())
    }

    /// Renames in the regions of `op`, and gives it its results and what it carries.
    fn merge(&mut self, op: OpId, kind: &mut Kind) -> Result<(), Error> {
        let since = self.log.len();
        self.arrivals.insert(op, Arrivals { since, jumps: Vec::new() });
        let mut stored = Vec::new();
        if let Kind::Loop { carried, body } = kind {
            stored.extend(self.stored_in(*body));
            for &cell in &stored {
                let Cell { ty, value: start, .. } = self.cells[cell];
                let value = self.to.value(ty, Def::Carried(op));
                carried.push(Carried { value, start });
                self.set(cell, value);
            }
        }
        kind.regions().try_for_each(|region| self.region(region, &stored))?;
        self.undo(since);

        let jumps = self.arrivals.remove(&op).expect("it was inserted above").jumps;
        let changed: BTreeSet<CellId> = jumps.iter().flat_map(|it| &it.1).map(|it| it.0).collect();
        self.to.charge(changed.len() * jumps.len());
        self.to.check_budget()?;
        for (region, own) in jumps {
            let value = |cell: &CellId| match own.binary_search_by_key(cell, |it| it.0) {
                Ok(at) => own[at].1,
                Err(_) => self.cells[*cell].value,
            };
            self.to.nest[region].jump.values = changed.iter().map(value).collect();
        }
        for cell in changed {
            let result = self.to.value(self.cells[cell].ty, Def::Result(op));
            self.to.nest[op].results.push(result);
            self.set(cell, result);
        }
        Ok(())
    }

    fn stored_in(&mut self, region: RegionId) -> BTreeSet<CellId> {
        let (nest, mut stored, mut visited) = (&self.to.nest, BTreeSet::new(), 0);
        nest.walk(region, &mut |op| {
            visited += 1;
            if let Kind::Store { place, .. } = &nest[op].kind
                && let Some((tree, _)) = self.resolve(place)
            {
                tree.cells(&mut stored);
            }
        });
        // Looking at an op is far cheaper than making one.
        self.to.charge(visited / 8);
        stored
    }
}
