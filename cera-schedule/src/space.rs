//! Finds the axes along which a kernel's invocations have work.
//!
//! 1. Each component of the global id is one axis. Bisection finds where it ends: the least id
//!    from which on the code's guards leave no store.
//! 2. An axis that the code divides by a factor of its extent is split there, until none is.
//!
//! ```text
//! if id >= 600 { return; }                   id in 0..600, whatever was dispatched
//! d[id] = p[id / 30] - q[id % 30];           id = 30*a + b,  a in 0..20,  b in 0..30
//! ```
//!
//! Where invocations work together, the axes are the workgroup's id and the id within it.

use cera_ir::{Kind, Nest};
use naga::AddressSpace;

use crate::emit;
use crate::shape::{Refusal, Shape, refuse};
use crate::survey::{Axis, Survey};

/// Sums of a few ids must fit an `i32`.
const MOST_EXTENT: i128 = 1 << 29;
const MOST_AXES: usize = 8;

pub fn explore(nest: &Nest, shape: &Shape) -> Result<(Vec<Axis>, Survey), Refusal> {
    let mut cooperates = false;
    nest.walk(nest.body, &mut |op| {
        let space = nest[op].kind.place().map(|place| nest[place.root].space);
        cooperates |=
            matches!(nest[op].kind, Kind::Barrier { .. }) || space == Some(AddressSpace::WorkGroup);
    });
    let mut axes = Vec::new();
    for component in 0..3 {
        let [count, size] =
            [shape.dispatch, shape.workgroup_size].map(|it| i128::from(it[component]));
        if !(1..=MOST_EXTENT).contains(&(count * size)) {
            return refuse("the launch has no invocation, or too many along one axis");
        }
        let axis =
            |stride, extent, is_local| Axis { component, stride, start: 0, extent, is_local };
        match cooperates {
            true => axes.extend([axis(size, count, false), axis(1, size, true)]),
            false => axes.push(axis(1, count * size, false)),
        }
    }
    axes.retain(|axis| axis.extent > 1);
    if cooperates {
        return emit::survey(nest, shape, &axes).map(|survey| (axes, survey));
    }

    for position in 0..axes.len() {
        let (mut busy, mut idle, end) = (0, axes[position].extent, axes[position].extent);
        while busy + 1 < idle {
            let mut rest = axes.clone();
            let start = (busy + idle) / 2;
            rest[position] = Axis { start, extent: end - start, ..axes[position] };
            let stores = |survey: Survey| survey.accesses.iter().any(|it| it.writes);
            *(if emit::survey(nest, shape, &rest).map_or(true, stores) {
                &mut busy
            } else {
                &mut idle
            }) = start;
        }
        axes[position].extent = idle;
    }
    loop {
        axes.retain(|axis| axis.extent > 1);
        let survey = emit::survey(nest, shape, &axes)?;
        let splits =
            |&&(axis, by): &&(usize, i128)| axes[axis].extent % by == 0 && by < axes[axis].extent;
        let Some(&(position, by)) =
            survey.divisions.iter().find(splits).filter(|_| axes.len() < MOST_AXES)
        else {
            return Ok((axes, survey));
        };
        let whole = axes[position];
        let high = Axis { stride: whole.stride * by, extent: whole.extent / by, ..whole };
        axes.splice(position..=position, [high, Axis { extent: by, ..whole }]);
    }
}
