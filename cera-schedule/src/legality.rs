//! Shows that no invocation uses a byte that another writes, unless a barrier lies between.
//!
//! Then the invocations may run in any order, or side by side in one. At one shape an address is a
//! linear form over a box, so a clash is a solution of one bounded linear equation. It is searched
//! from the largest coefficient down, where the others leave each unknown very few values.
//!
//! ```text
//! c[4800*y + 4*x],  x < 1200         4800*Δy + 4*Δx in -3..=3  only for Δy = Δx = 0
//! ```

use cera_ir::Nest;
use naga::AddressSpace;

use crate::shape::{Refusal, refuse};
use crate::survey::{Access, Axis, Survey, Variable};

/// The most values that one search tries.
const MOST_TRIES: i128 = 10_000;

/// `coefficient * x`, for `x` in `range`.
struct Unknown {
    coefficient: i128,
    range: [i128; 2],
    /// Whether a value other than 0 means two invocations.
    parts_them: bool,
}

pub fn check(nest: &Nest, axes: &[Axis], survey: &Survey) -> Result<(), Refusal> {
    let slot = |access: &Access| nest.slot(nest[access.root].global);
    for store in survey.accesses.iter().filter(|it| it.writes) {
        let is_shared = store.space == AddressSpace::WorkGroup;
        for other in &survey.accesses {
            let is_same =
                other.root == store.root || slot(store).is_some() && slot(store) == slot(other);
            let name = &nest[store.root].name;
            if !is_same || is_shared && other.phase != store.phase {
                continue;
            } else if other.root != store.root
                || store.address().is_guess
                || other.address().is_guess
            {
                return refuse(format!(
                    "an index into `{name}` is not linear in the invocation's id"
                ));
            } else if may_clash(axes, [store, other], is_shared) {
                return refuse(format!("two invocations may use one element of `{name}`"));
            }
        }
    }
    Ok(())
}

fn may_clash(axes: &[Axis], [a, b]: [&Access; 2], is_one_workgroup: bool) -> bool {
    let (ours, theirs) = (a.address(), b.address());
    let (mut unknowns, mut are_two) = (Vec::new(), false);
    for (position, axis) in axes.iter().enumerate() {
        let [p, q] = [&ours, &theirs].map(|it| it.coefficient(Variable::Axis(position)));
        let ([lo, hi], [their_lo, their_hi]) = (a.ranges[position], b.ranges[position]);
        if p != q {
            // The two ids cannot be compared, so any common byte counts.
            are_two = true;
            unknowns.push(Unknown { coefficient: p, range: [lo, hi], parts_them: false });
            unknowns.push(Unknown {
                coefficient: -q,
                range: [their_lo, their_hi],
                parts_them: false,
            });
        } else if axis.is_local || !is_one_workgroup {
            let range = [lo - their_hi, hi - their_lo];
            unknowns.push(Unknown { coefficient: p, range, parts_them: true });
        }
    }
    for (access, address, sign) in [(a, &ours, 1), (b, &theirs, -1)] {
        unknowns.extend(access.loops.iter().map(|&(op, trips)| Unknown {
            coefficient: sign * address.coefficient(Variable::Count(op)),
            range: [0, trips - 1],
            parts_them: false,
        }));
    }
    are_two |= unknowns.iter().any(|it| it.coefficient == 0 && it.parts_them && it.range != [0, 0]);
    unknowns.retain(|it| it.coefficient != 0);
    unknowns.sort_by_key(|it| -it.coefficient.abs());
    let gap = theirs.offset - ours.offset;
    // An index that wraps around could land anywhere.
    let wraps = [(a, &ours), (b, &theirs)].iter().any(|(access, address)| {
        let most = |variable| match variable {
            Variable::Axis(axis) => access.ranges[axis][1],
            Variable::Count(op) => access.trips(op) - 1,
            Variable::Load => 0,
        };
        address.terms.iter().map(|&(it, by)| (by * most(it)).abs()).sum::<i128>() >= 1 << 32
    });
    wraps || solves(&unknowns, [gap - a.size + 1, gap + b.size - 1], are_two, &mut { MOST_TRIES })
}

/// Whether the sum of `unknowns` may lie in `window`, for two invocations.
fn solves(unknowns: &[Unknown], window: [i128; 2], are_two: bool, tries: &mut i128) -> bool {
    let Some((Unknown { coefficient, range, parts_them }, rest)) = unknowns.split_first() else {
        return are_two && window[0] <= 0 && 0 <= window[1];
    };
    if !are_two && unknowns.iter().all(|it| !it.parts_them) {
        return false;
    }
    let ends = |it: &Unknown| it.range.map(|end| end * it.coefficient);
    let least: i128 = rest.iter().map(|it| ends(it)[0].min(ends(it)[1])).sum();
    let most: i128 = rest.iter().map(|it| ends(it)[0].max(ends(it)[1])).sum();
    let (lo, hi, size) = (window[0] - most, window[1] - least, coefficient.abs());
    let (lo, hi) = if *coefficient > 0 { (lo, hi) } else { (-hi, -lo) };
    let (first, last) = (range[0].max(-(-lo).div_euclid(size)), range[1].min(hi.div_euclid(size)));
    (first..=last).any(|x| {
        *tries -= 1;
        let window = window.map(|end| end - x * coefficient);
        *tries < 0 || solves(rest, window, are_two || *parts_them && x != 0, tries)
    })
}
