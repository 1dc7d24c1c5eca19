//! Lists the elements that a dispatch of a fixed size uses, workgroup by workgroup.
//!
//! It inverts no index and asks no solver, so the ids may find their tile in any way. What keeps it
//! cheap is that most workgroups have the same *stamp*: the same offsets from a *corner*, which is
//! the terms of the index that the workgroup's id decides.
//!
//! 1. Give each access a *guard*: the conditions on its way that ids and counts decide.
//! 2. Take from each comparison of the guards the terms that the workgroup's id decides. Workgroups
//!    have one stamp if each of these *parts* is the same for them, or outweighs the other terms.
//! 3. Enumerate the invocations once for each stamp, and put it at each workgroup's corner.
//!
//! ```text
//! c = min(64*g, 936);  if c + l >= 64*g { y[c + l] = …; }      the part is c - 64*g
//!
//! g in 0..15      the part is 0        the stamp 0..64,   at 64*g
//! g = 15          the part is -24      the stamp 24..64,  at 936
//! ```
//!
//! An access is made only where its guard holds, so a buffer has no race if no two invocations have
//! an element in common. Coverage also needs the converse, which it has the solver show.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use cera_ir::index::{Atom, Cond, Definition, Poly, Range, Terms};

use super::Joint;
use crate::symbolic::trace::Access;

/// The most elements of a buffer. Each takes a byte.
pub const MOST_CELLS: i128 = 1 << 27;
/// The most workgroups and invocations that are gone through for one buffer.
pub const MOST_POINTS: i128 = 1 << 19;

/// Atoms that are enumerated, each with its number of values.
pub type Counts = BTreeMap<Atom, i128>;

/// How many combinations of values `counts` has.
pub fn points(counts: &Counts) -> i128 {
    counts.values().fold(1, |all, &count| all.saturating_mul(count))
}

/// The value of `atom` in the combination of the number `point`.
pub fn value_at(counts: &Counts, point: i128, atom: Atom) -> Option<i128> {
    let count = counts.get(&atom)?;
    Some(point / counts.range(..atom).map(|it| it.1).product::<i128>() % count)
}

/// An element that is used wherever `guard` holds.
pub struct Use {
    /// The atoms of both, but for the workgroup's id.
    pub counts: Counts,
    pub cell: Poly,
    pub guard: Cond,
}

/// The ids of a dispatch of a fixed size.
pub struct Grid {
    pub groups: Counts,
    locals: Counts,
}

/// What a launch uses of a buffer.
pub struct Census {
    /// Whether that is every element.
    pub is_whole: bool,
    /// Whether two invocations may have one in common.
    pub is_shared: bool,
}

/// The offsets that a workgroup uses.
struct Stamp {
    /// The start and the end of each stretch of them.
    runs: Vec<[i128; 2]>,
    /// Whether two of its invocations use one.
    is_shared: bool,
}

impl Joint<'_, '_> {
    /// The grid, if the dispatch and the workgroup size are constants.
    pub(super) fn grid(&self) -> Option<Grid> {
        let launch = self.launch;
        let counts = |ids: &[Poly; 3], counts: &[Poly; 3]| {
            let axes =
                ids.iter().zip(counts).filter_map(|(id, count)| Some((id.as_atom()?, count)));
            axes.map(|(id, count)| Some((id, count.constant()?))).collect::<Option<Counts>>()
        };
        let groups = counts(&launch.group_id, &launch.groups)?;
        Some(Grid { groups, locals: counts(&launch.local_id, &launch.size)? })
    }

    /// The local ids that have a constant count, and the loops in which `access` is made at most
    /// `most` times.
    pub(super) fn counts(&mut self, access: &Access, most: i128) -> Counts {
        let (launch, trace, mut counts) = (self.launch, self.trace, Counts::new());
        for (id, size) in launch.local_id.iter().zip(&launch.size) {
            counts.extend(id.as_atom().zip(size.constant()));
        }
        for count in access.loops.iter().map(|&id| trace.loops[id].count) {
            let last = self.logic.range(&access.context, &count.into()).hi;
            counts.extend((last < most).then_some((count, last + 1)));
        }
        counts
    }
}

impl Grid {
    /// The use of `cell` by any of `accesses`, if the workgroup's id and `counts` decide `cell`.
    pub fn use_of(
        &self,
        terms: &mut Terms,
        cell: Poly,
        accesses: &[&Access],
        counts: Counts,
    ) -> Option<Use> {
        let is_known = |terms: &Terms, support: &BTreeSet<Atom>| {
            support.iter().all(|atom| match terms.definition(*atom) {
                Definition::Free(_) => counts.contains_key(atom) || self.groups.contains_key(atom),
                other => !matches!(other, Definition::Element(..)),
            })
        };
        is_known(terms, &terms.poly_support(&cell)).then_some(())?;
        let ways = accesses.iter().map(|access| {
            let mut way: Vec<Cond> =
                access.context.path.iter().flat_map(|&it| terms.conjuncts(it)).collect();
            way.retain(|&cond| {
                let support = terms.support(cond);
                is_known(terms, &support)
            });
            terms.all(way)
        });
        let ways: Vec<Cond> = ways.collect();
        Some(Use { counts, cell, guard: terms.any(ways) })
    }

    /// What `uses` touch of a buffer of `cells`, unless that takes more than `most` points to find.
    pub fn census(&self, terms: &Terms, uses: Vec<Use>, cells: i128, most: i128) -> Option<Census> {
        let mut corners: BTreeMap<Poly, Vec<Use>> = BTreeMap::new();
        for it in uses {
            let (corner, offset) = self.part_of(terms, &it.cell);
            corners.entry(corner).or_default().push(Use { cell: offset, ..it });
        }
        let spend = |left: &mut i128, amount: i128| {
            *left = left.saturating_sub(amount);
            (*left >= 0).then_some(())
        };
        let (mut points_left, mut marks_left) = (most.min(MOST_POINTS), 2 * MOST_CELLS);
        spend(&mut points_left, points(&self.groups).saturating_mul(corners.len() as i128))?;
        (0..=MOST_CELLS).contains(&cells).then_some(())?;

        let (mut is_used, mut is_shared) = (vec![0u8; cells as usize], false);
        for (corner, uses) in &corners {
            let each = uses.iter().fold(0i128, |all, it| all.saturating_add(points(&it.counts)));
            let (parts, mut stamps) = (self.parts(terms, uses), HashMap::new());
            let parts = parts.or_else(|| {
                let by_id = self.groups.keys().map(|&id| (id.into(), Range::ALL));
                (each.saturating_mul(points(&self.groups)) <= points_left).then(|| by_id.collect())
            })?;
            for group in 0..points(&self.groups) {
                let ids = |atom| value_at(&self.groups, group, atom);
                let key = parts.iter().map(|(part, matters)| {
                    Some(terms.value(part, &ids)?.clamp(matters.lo, matters.hi))
                });
                let stamp = match stamps.entry(key.collect::<Option<Vec<i128>>>()?) {
                    Entry::Occupied(known) => known.into_mut(),
                    Entry::Vacant(new) => {
                        spend(&mut points_left, each)?;
                        new.insert(self.stamp(terms, uses, &ids)?)
                    }
                };
                is_shared |= stamp.is_shared;
                let corner = terms.value(corner, &ids)?;
                let place = |offset: i128| corner.saturating_add(offset).clamp(0, cells) as usize;
                for &[start, end] in &stamp.runs {
                    spend(&mut marks_left, end - start)?;
                    let run = &mut is_used[place(start)..place(end)];
                    is_shared |= run.contains(&1);
                    run.fill(1);
                }
            }
        }
        Some(Census { is_whole: !is_used.contains(&0), is_shared })
    }

    /// For each free atom that `poly` depends on, whether it is of the workgroup's id.
    fn are_of_group(&self, terms: &Terms, poly: &Poly) -> Vec<bool> {
        let free = terms.poly_support(poly).into_iter().filter(|&atom| terms.is_free(atom));
        free.map(|atom| self.groups.contains_key(&atom)).collect()
    }

    /// The terms of `poly` that the workgroup's id decides, and the others with the constant.
    fn part_of(&self, terms: &Terms, poly: &Poly) -> (Poly, Poly) {
        let part = poly
            .variable_terms()
            .iter()
            .filter(|term| !self.are_of_group(terms, &Poly::term(&term.0, 1)).contains(&false));
        let part: Poly = part.cloned().collect();
        (part.clone(), poly - part)
    }

    /// The parts that decide the stamp of `uses`, each with the range beyond which it changes nothing.
    /// Where a term mixes the two kinds of id, no two workgroups are known to be alike.
    fn parts(&self, terms: &Terms, uses: &[Use]) -> Option<BTreeMap<Poly, Range>> {
        let mut parts: BTreeMap<Poly, Range> = BTreeMap::new();
        for Use { counts, cell, guard } in uses {
            let mut rests = vec![cell.clone()];
            for margin in terms.comparisons(&[*guard]) {
                let (part, rest) = self.part_of(terms, &margin);
                let Range { lo, hi } = Range::of(rest.terms(), &mut |atom| {
                    counts
                        .get(&atom)
                        .map_or(terms.atom_range(atom), |count| Range::new(0, count - 1))
                });
                let matters = Range::new(-hi - 1, -lo);
                parts.entry(part).and_modify(|it| *it = it.join(matters)).or_insert(matters);
                rests.push(rest);
            }
            if rests.iter().any(|rest| self.are_of_group(terms, rest).contains(&true)) {
                return None;
            }
        }
        Some(parts)
    }

    /// The stamp of the workgroup `ids`. The cells of `uses` are offsets.
    fn stamp(
        &self,
        terms: &Terms,
        uses: &[Use],
        ids: &dyn Fn(Atom) -> Option<i128>,
    ) -> Option<Stamp> {
        let (mut users, mut is_shared) = (BTreeMap::new(), false);
        for Use { counts, cell, guard } in uses {
            for point in 0..points(counts) {
                let values = |atom| value_at(counts, point, atom).or_else(|| ids(atom));
                if terms.holds(*guard, &values)? {
                    let user = self
                        .locals
                        .iter()
                        .try_fold(0, |user, (&id, count)| Some(user * count + values(id)?))?;
                    is_shared |= *users.entry(terms.value(cell, &values)?).or_insert(user) != user;
                }
            }
        }
        let offsets = Vec::from_iter(users.into_keys());
        let runs = offsets.chunk_by(|a, b| a + 1 == *b).map(|run| [run[0], run[run.len() - 1] + 1]);
        Some(Stamp { runs: runs.collect(), is_shared })
    }
}
