//! Shows that no two invocations use one place, one of them writing, with no barrier between.
//!
//! For each pair of accesses to one variable, of which one writes:
//!
//! 1. List the ways in which two invocations can make them unordered: in two workgroups, or in one
//!    [barrier interval](super::intervals) of one workgroup.
//! 2. For each way, rename the second access, and equate the two indices [digit](super::digits) by
//!    digit.
//! 3. Show that this has no solution: by [the sizes of the terms](super::equations), else by the
//!    solver from the equations alone, which many pairs share, else from all that is known.
//!
//! ```text
//! if x < n { y[row*n + x] = …; }     x = x' and row = row', as both x are below n;
//!                                    with row = g and x = l, that is one invocation
//! ```
//!
//! The pairs grow with the square of the outputs that an invocation has. So where the dispatch is a
//! constant, a buffer is first tried whole, by its [stamps](super::stamps).

use std::collections::{BTreeMap, BTreeSet, HashMap};

use cera_contract::{Binding, BufferLayout, Property};
use cera_interp::Site;
use cera_ir::index::{Atom, Cond, Definition, Poly, Range, Substitution, Terms};

use super::intervals::{Overlap, across_back_edges, free_loops, in_one_segment};
use super::stamps::MOST_POINTS;
use super::{Joint, both, differ, digits, equations};
use crate::logic::{Context, Effort};
use crate::symbolic::trace::{Access, Memory, Mode, Origin, Step};
use crate::symbolic::{Doubt, MOST_FAILURES, Obligation};

/// How many points of a census take about as long as the solver may over a pair.
const POINTS_PER_PAIR: i128 = 1 << 14;

/// Which atoms the second invocation has copies of.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Twin {
    OtherGroup,
    /// Those that vary, those of these loops, and all from an atom on.
    SameGroup(Vec<usize>, Option<Atom>),
}

/// An access, made ready for its pairs.
struct Row<'a> {
    access: &'a Access,
    /// Its first index, or that index's coordinates in a `write` view.
    columns: Vec<Column>,
    /// The range of each atom of its indices.
    ranges: HashMap<Atom, Range>,
}

struct Column {
    index: Poly,
    /// For each radix of the index that holds: the digit below, and all that is above.
    levels: Vec<(Poly, Poly)>,
}

/// Whether a barrier may be what keeps `access` from a race.
pub fn is_ordered(access: &Access) -> bool {
    access.origins.iter().any(|it| it.0 != Origin::Start)
}

/// Whether scalars of `binding` share words, and `accesses` store them by atomic updates of those.
pub(super) fn shares_words(binding: &Binding, accesses: &[&Access]) -> bool {
    let is_narrow = |it: &BufferLayout| it.element.scalars().any(|it| it.scalar.size() < 4);
    accesses.iter().any(|it| it.mode == Mode::AtomicWrite)
        && binding.buffer().is_some_and(is_narrow)
}

fn first_index(access: &Access) -> Option<(&Poly, &Poly)> {
    access.steps.iter().find_map(|step| match step {
        Step::Element(index, extent) => Some((index, extent)),
        _ => None,
    })
}

/// The numbers that are pairwise equal if `a` and `b` use one place, or `None` if they cannot.
fn coordinates(a: &Row, b: &Row) -> Option<Vec<(Poly, Poly)>> {
    let mut pairs = Vec::new();
    // Two variables on one binding may overlap anywhere.
    let steps = a.access.steps.iter().zip(&b.access.steps);
    for steps in steps.filter(|_| a.access.global == b.access.global) {
        match steps {
            (Step::Member(ours), Step::Member(theirs)) if ours != theirs => return None,
            (Step::Element(..), Step::Element(..)) if pairs.is_empty() => {
                for (a, b) in a.columns.iter().zip(&b.columns) {
                    let levels: Vec<_> = a.levels.iter().zip(&b.levels).collect();
                    pairs.extend(levels.iter().map(|(a, b)| (a.0.clone(), b.0.clone())));
                    let top = levels.last().map_or((&a.index, &b.index), |(a, b)| (&a.1, &b.1));
                    pairs.push((top.0.clone(), top.1.clone()));
                }
            }
            (Step::Element(ours, _), Step::Element(theirs, _)) => {
                pairs.push((ours.clone(), theirs.clone()));
            }
            _ => {}
        }
    }
    Some(pairs)
}

/// For each `a ^ c` among `atoms` whose `c` the twin shares: that `^ c` is its own inverse.
fn exclusive_ors(terms: &mut Terms, atoms: &BTreeSet<Atom>, twin: &mut Substitution) -> Vec<Cond> {
    let mut facts = Vec::new();
    for &atom in atoms {
        let Definition::Function("xor", a, b) = terms.definition(atom).clone() else { continue };
        let (ours, theirs) = (Poly::from(atom), twin.atom(terms, atom));
        for (a, c) in [(&a, &b), (&b, &a)] {
            let other = twin.poly(terms, a);
            if twin.poly(terms, c) == *c {
                for [this, that] in
                    [[(&ours, &theirs), (a, &other)], [(&ours, &other), (a, &theirs)]]
                {
                    let (this, that) = (terms.eq(this.0, this.1), terms.eq(that.0, that.1));
                    facts.push(terms.choose_cond(this, that, !that));
                }
            }
        }
    }
    facts
}

impl<'a> Joint<'a, '_> {
    /// The pairs that may race, and the atomic reads that may race with an update.
    pub(super) fn races(&mut self) -> (Vec<Obligation>, Vec<Obligation>) {
        let mut variables: BTreeMap<_, Vec<&Access>> = BTreeMap::new();
        for access in &self.trace.accesses {
            let slot = self.subject.module.global_variables[access.global].binding.as_ref();
            let key = slot.map(|it| (it.group, it.binding)).ok_or(access.global);
            let known = variables.entry(key).or_default();
            if !known.iter().any(|known| known.is_like(access)) {
                known.push(access);
            }
        }
        let (mut races, mut unfenced) = (Vec::<Obligation>::new(), Vec::new());
        let mut twins = HashMap::new();
        for accesses in variables.values().filter(|all| all.iter().any(|it| it.mode.writes())) {
            if self.is_shared_out(accesses) == Some(true) {
                continue;
            }
            // A store to a part of a word is made of atomic updates, but races as any store does.
            let binding = self.subject.binding(accesses[0].global).map(|it| it.1);
            let narrow = binding.filter(|it| shares_words(it, accesses)).map(|it| &it.name);
            let rows = self.rows(accesses);
            let pairs = (0..rows.len()).flat_map(|b| (0..=b).map(move |a| (a, b)));
            for (a, b) in pairs.map(|(a, b)| (&rows[a], &rows[b])) {
                let open = match (a.access.mode, b.access.mode) {
                    (Mode::Write, _) | (_, Mode::Write) => &mut races,
                    (a, b) if narrow.is_some() && (a.writes() || b.writes()) => &mut races,
                    (a, b) if a.writes() != b.writes() => &mut unfenced,
                    _ => continue,
                };
                let site = |row: &Row| Site { property: Property::Races, span: row.access.span };
                let is_allowed = [a, b].into_iter().any(|row| self.subject.allows(site(row)));
                let is_known =
                    |it: &Obligation| it.site == site(b) && it.other == Some(a.access.span);
                let is_enough = open.iter().filter(|it| !it.is_allowed).count() >= MOST_FAILURES;
                if !(open.iter().any(is_known) || is_enough && !is_allowed) {
                    let clash = self.clash(a, b, &mut twins);
                    let shared = narrow.cloned().map(Doubt::SharedWord);
                    let doubt = |it: &Obligation| shared.or(it.doubt.clone());
                    open.extend(clash.map(|it| Obligation { is_allowed, doubt: doubt(&it), ..it }));
                }
            }
        }
        (races, unfenced)
    }

    /// Whether each element of a buffer is used by one invocation alone, if its
    /// [stamps](super::stamps) tell that for less than the pairs of `accesses` would cost.
    fn is_shared_out(&mut self, accesses: &[&Access]) -> Option<bool> {
        let (grid, mut uses, mut cells) = (self.grid()?, Vec::new(), 0);
        for &access in accesses {
            let is_plain = access.memory == Memory::Storage && !access.is_collective;
            (is_plain && access.global == accesses[0].global).then_some(())?;
            let ((index, extent), counts) =
                (first_index(access)?, self.counts(access, MOST_POINTS));
            cells = cells.max(self.logic.range(&Context::default(), extent).hi);
            uses.push(grid.use_of(&mut self.logic.terms, index.clone(), &[access], counts)?);
        }
        let pairs = accesses.len() * (accesses.len() + 1) / 2;
        let census =
            grid.census(&self.logic.terms, uses, cells, pairs as i128 * POINTS_PER_PAIR)?;
        Some(!census.is_shared)
    }

    fn rows(&mut self, accesses: &[&'a Access]) -> Vec<Row<'a>> {
        let (indices, extents) = self.in_view(accesses).unwrap_or_else(|| {
            let own = |access: &&Access| Vec::from_iter(first_index(access).map(|it| it.0.clone()));
            let length = accesses.iter().find_map(|it| first_index(it)).map(|it| it.1.clone());
            (accesses.iter().map(own).collect(), Vec::from_iter(length))
        });
        let radices = extents.into_iter().enumerate().map(|(at, extent)| {
            let column = indices.iter().filter_map(|it| it.get(at).cloned()).collect();
            digits::radices(&self.logic.terms, self.trace, column, Some(extent))
        });
        let radices: Vec<_> = radices.collect();
        let rows = accesses.iter().zip(indices).map(|(&access, indices)| {
            let (context, columns) = (access.known(), indices.into_iter().zip(&radices));
            let columns = columns.map(|(index, it)| self.column(&context, index, it)).collect();
            let atoms = access.indices().flat_map(Poly::atoms);
            let ranges = atoms.map(|atom| (atom, self.logic.range(&context, &atom.into())));
            Row { access, columns, ranges: ranges.collect() }
        });
        rows.collect()
    }

    /// The coordinates of each of `accesses` and the extents, if all are to elements of a `write`
    /// [view](crate::view).
    fn in_view(&mut self, accesses: &[&Access]) -> Option<(Vec<Vec<Poly>>, Vec<Poly>)> {
        let (global, subject) = (accesses.first()?.global, self.subject);
        let is_apart = subject.binding(global)?.1.access == cera_contract::Access::Write;
        let view = self.launch.view(subject, global).filter(|_| is_apart)?;
        let all = accesses.iter().map(|access| self.coordinates_in(view, access));
        Some((all.collect::<Option<_>>()?, view.axes.iter().map(|it| it.extent.clone()).collect()))
    }

    /// `index`, with its digits in as many of `radices` as are shown to hold.
    fn column(
        &mut self,
        context: &Context,
        index: Poly,
        radices: &[(Poly, Option<Poly>)],
    ) -> Column {
        let mut levels = Vec::<(Poly, Poly)>::new();
        for (radix, _) in radices {
            let terms = &mut self.logic.terms;
            let (high, low) = digits::split(terms, levels.last().map_or(&index, |it| &it.1), radix);
            let ends = [terms.le(0, &low), terms.lt(&low, radix)];
            let is_digit = terms.all(ends);
            if !self.logic.proves(context, is_digit, Effort::Linear) {
                break;
            }
            levels.push((low, high));
        }
        Column { index, levels }
    }

    /// A way for `a` and `b` to race that is not ruled out.
    fn clash(
        &mut self,
        a: &Row,
        b: &Row,
        twins: &mut HashMap<Twin, Substitution<'a>>,
    ) -> Option<Obligation> {
        let (trace, terms) = (self.trace, &mut self.logic.terms);
        let mut overlaps: Vec<_> =
            in_one_segment(a.access, b.access).into_iter().map(|it| (a, b, it)).collect();
        let orders = [(a, b), (b, a)].into_iter().take(if std::ptr::eq(a, b) { 1 } else { 2 });
        for (a, b) in orders {
            let across = across_back_edges(terms, trace, a.access, b.access);
            overlaps.extend(across.into_iter().map(|it| (a, b, it)));
        }
        let mut loops: Vec<usize> =
            [a, b].iter().flat_map(|it| free_loops(trace, it.access)).collect();
        loops.sort();
        loops.dedup();
        let ways = overlaps
            .into_iter()
            .map(|(a, b, it)| (Twin::SameGroup(loops.clone(), it.apart_from), a, b, it));
        let apart = (a.access.memory != Memory::Workgroup)
            .then(|| (Twin::OtherGroup, a, b, Overlap::default()));

        let mut open = ways.chain(apart).find_map(|(kind, a, b, overlap)| {
            let twin = twins.entry(kind.clone()).or_insert_with_key(|kind| match kind.clone() {
                Twin::OtherGroup => Substitution::renaming(|atom| trace.moves(atom)),
                Twin::SameGroup(loops, from) => Substitution::renaming(move |atom| {
                    let is_apart = from.is_some_and(|from| atom >= from)
                        || loops.iter().any(|&id| trace.loops[id].atoms.contains(&atom));
                    trace.varies(atom) || is_apart && trace.moves(atom)
                }),
            });
            self.meet([a, b], &overlap, twin, kind == Twin::OtherGroup)
        })?;
        (open.site.span, open.other) = (b.access.span, Some(a.access.span));
        Some(open)
    }

    /// Unless it is shown not to happen: that `a`, and `b` as `twin` renames it, use one place.
    fn meet(
        &mut self,
        [a, b]: [&Row; 2],
        overlap: &Overlap,
        twin: &mut Substitution,
        is_other_group: bool,
    ) -> Option<Obligation> {
        let (launch, trace, terms) = (self.launch, self.trace, &mut self.logic.terms);
        let pairs = coordinates(a, b)?.into_iter();
        let gaps: Vec<Poly> =
            pairs.map(|(ours, theirs)| ours - twin.poly(terms, &theirs)).collect();
        let theirs = b.ranges.iter().map(|(&atom, &range)| (atom, range));
        let mut theirs: Vec<(Atom, Range)> = theirs.collect();
        theirs.sort_by_key(|it| it.0);
        let theirs = theirs
            .into_iter()
            .filter_map(|(atom, range)| Some((twin.atom(terms, atom).as_atom()?, range)));
        let theirs: HashMap<Atom, Range> = theirs.collect();
        let range = |atom| {
            let known = [a.ranges.get(&atom), theirs.get(&atom)].into_iter().flatten();
            known.fold(terms.atom_range(atom), |so_far, &range| so_far.meet(range))
        };
        let gaps = equations::simplify(gaps, &|poly| Range::of(poly.terms(), &mut &range))?;

        let is_collective = a.access.is_collective && b.access.is_collective;
        let ids: Vec<Poly> = match trace.subgroup {
            _ if is_other_group => launch.group_id.to_vec(),
            Some(subgroup) if is_collective => vec![subgroup.into()],
            _ => launch.local_id.to_vec(),
        };
        let is_settled = |id: &Poly| {
            let gap = id - twin.poly(terms, id);
            gap == 0.into() || gaps.contains(&gap) || gaps.contains(&-&gap)
        };
        if ids.iter().all(is_settled) {
            return None;
        }

        let inside = launch.is_inside(terms);
        let mut path = twin.conds(terms, &inside);
        path.push(differ(terms, twin, &ids));
        if let (false, Some(subgroup), Some(lane)) = (is_other_group, trace.subgroup, trace.lane) {
            path.push(differ(terms, twin, &[subgroup.into(), lane.into()]));
        }
        let equal: Vec<Cond> = gaps.iter().map(|gap| terms.eq(gap, 0)).collect();
        let goal = !terms.all(equal);
        let bare = Context { path, facts: Vec::new() };
        let mut context = both(terms, &a.access.known(), twin, &b.access.known());
        context.path.extend(bare.path.iter().chain(&overlap.conds[0]));
        context.path.extend(twin.conds(terms, &overlap.conds[1]));
        context.facts.extend(&overlap.facts);
        for (ours, theirs) in &overlap.links {
            let theirs = twin.poly(terms, theirs);
            context.path.push(terms.eq(ours, theirs));
        }
        let support = terms.support(goal);
        let ours = [a, b].into_iter().flat_map(|it| it.access.indices());
        let ours = ours.flat_map(|index| terms.poly_support(index)).collect();
        context.path.extend(exclusive_ors(terms, &ours, twin));
        let is_data = terms.has_data(&support);
        let other_group = Some(launch.group_id.each_ref().map(|id| twin.poly(terms, id)));

        let effort = if is_data { Effort::WideLinear } else { Effort::Nonlinear };
        let is_proved = self.logic.proves(&context, goal, Effort::Intervals)
            || goal != Cond::FALSE && self.logic.proves(&bare, goal, Effort::Linear)
            || self.logic.proves(&context, goal, effort);
        let doubt = is_data.then_some(Doubt::Data);
        let obligation = Obligation::new(Property::Races, b.access.span, goal);
        (!is_proved).then_some(Obligation { context, doubt, other_group, ..obligation })
    }
}
