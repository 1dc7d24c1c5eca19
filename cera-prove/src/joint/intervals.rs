//! When two invocations of a workgroup can make two accesses with no barrier between.
//!
//! A *barrier interval* is what a workgroup runs from one barrier to the next. The back edges in it
//! cut it into *segments*, each of which begins at an [`Origin`]. So two accesses share an interval
//! in one of three ways:
//!
//! 1. They have one origin. Then every uniform atom is the same for both.
//! 2. The later one's origin is a back edge, on which the earlier one's is still in force. Then the
//!    later one has its own copy of the loop's atoms, which the earlier one's successors define.
//! 3. As 2, but over several back edges. Nothing relates the copies.
//!
//! ```text
//! for (var k = 0u; k < n; k++) {
//!     tile[k % 2][l] = x;            way 2 pairs this store at k + 1
//!     workgroupBarrier();
//!     x = tile[k % 2][63 - l];       with this load at k, and their indices differ
//! }
//! ```
//!
//! A loop with no barrier for the memory in question does not keep invocations in step, so two
//! accesses may be in any of its iterations.

use std::collections::BTreeSet;

use cera_ir::index::{Atom, Cond, Poly, Terms};

use crate::symbolic::trace::{Access, Origin, Trace};

/// One way for two accesses to be in the same interval.
#[derive(Default)]
pub struct Overlap {
    /// From this atom on, none is common to the two.
    pub apart_from: Option<Atom>,
    /// What then holds of the earlier one, and of the later one.
    pub conds: [Vec<Cond>; 2],
    /// More of the earlier one: how the loops ended that it went on to.
    pub facts: Vec<Cond>,
    /// Pairs of equals: a value of the earlier one, and one of the later one.
    pub links: Vec<(Poly, Poly)>,
}

/// The loops around `access` that do not keep invocations in step.
pub fn free_loops<'a>(trace: &'a Trace, access: &'a Access) -> impl Iterator<Item = usize> + 'a {
    let is_free = |&id: &usize| !trace.loops[id].barriers.contains(access.memory.barrier());
    access.loops.iter().copied().filter(is_free)
}

fn cond_of(access: &Access, origin: Origin) -> Option<Cond> {
    access.origins.iter().find(|it| it.0 == origin).map(|it| it.1)
}

/// Way 1.
pub fn in_one_segment(a: &Access, b: &Access) -> Vec<Overlap> {
    let common = a.origins.iter().filter_map(|&(origin, ours)| Some([ours, cond_of(b, origin)?]));
    let mut common: Vec<[Cond; 2]> = common.collect();
    // Accesses that follow each other have all their origins in common, and one is in force.
    if a.origins == b.origins {
        common = vec![[Cond::TRUE; 2]];
    }
    let overlap =
        |conds: [Cond; 2]| Overlap { conds: conds.map(|it| vec![it]), ..Overlap::default() };
    common.into_iter().map(overlap).collect()
}

/// Ways 2 and 3.
pub fn across_back_edges(
    terms: &mut Terms,
    trace: &Trace,
    earlier: &Access,
    later: &Access,
) -> Vec<Overlap> {
    let on_edge = |id: usize| &trace.loops[id].origins[later.memory as usize];
    let edges_behind = |id: usize| {
        on_edge(id).iter().filter_map(|it| match it.0 {
            Origin::Again(id) => Some(id),
            _ => None,
        })
    };
    // What the back edge knows of a free loop is about its end, and the access may be earlier.
    let free: Vec<usize> = free_loops(trace, earlier).collect();
    let still_holds = |support: &BTreeSet<Atom>| {
        free.iter().all(|&id| support.range(trace.loops[id].atoms.clone()).next().is_none())
    };

    let mut overlaps = Vec::new();
    for &(origin, theirs) in &later.origins {
        let Origin::Again(near) = origin else { continue };
        let (mut far, mut pending) = (BTreeSet::new(), Vec::from_iter(edges_behind(near)));
        while let Some(id) = pending.pop() {
            if far.insert(id) {
                pending.extend(edges_behind(id));
            }
        }
        let start = |id: usize| trace.loops[id].atoms.start;
        let outermost = far.iter().map(|&id| start(id)).fold(start(near), Atom::min);
        let edges = [(near, None)].into_iter().chain(far.iter().map(|&id| (id, Some(outermost))));
        for (id, far_from) in edges {
            let edge = &trace.loops[id];
            for &(origin, at_edge) in on_edge(id) {
                let Some(ours) = cond_of(earlier, origin) else { continue };
                let mut conds: Vec<Cond> = edge.onward().iter().copied().chain([at_edge]).collect();
                conds.retain(|&cond| still_holds(&terms.support(cond)));
                conds.push(ours);
                let mut facts = edge.back.facts.clone();
                facts.retain(|&cond| still_holds(&terms.support(cond)));
                let mut links = Vec::new();
                if far_from.is_none() {
                    links.push((Poly::from(edge.count) + 1, edge.count.into()));
                    let uniform = edge.successors.iter().filter(|(now, next)| {
                        !trace.varies(*now) && still_holds(&terms.poly_support(next))
                    });
                    links.extend(uniform.map(|(now, next)| (next.clone(), Poly::from(*now))));
                }
                let apart_from = Some(far_from.unwrap_or(start(near)));
                overlaps.push(Overlap { apart_from, conds: [conds, vec![theirs]], facts, links });
            }
        }
    }
    overlaps
}
