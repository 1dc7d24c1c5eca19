//! One invocation alone, and what it cannot know without the others.
//!
//! Until it first meets the others, at a barrier or in a subgroup operation, it may well be the first
//! to run. So it knows the buffers and textures until then, and afterwards those that the code never
//! writes. Whatever comes from elsewhere is *unknown*: workgroup memory, other lanes, and all that is
//! computed from those. No fault rests on an unknown value. A branch on one is skipped up to where its
//! ways meet again, and whatever it may have set is unknown too. A loop is never skipped, as it may not end.

use std::ops::Range;

use super::{Machine, Result, Stop};
use crate::code::{Code, Level, Op, Place, Query, Reg, Root, Space, TexelAction};

pub struct Lone {
    /// The lowest register.
    lowest: Reg,
    unknown: Vec<bool>,
    /// For each variable, whether the code writes it, and whether its contents are unknown.
    variables: Vec<(bool, bool)>,
    has_skipped: bool,
}

impl Lone {
    pub fn new(code: &Code) -> Self {
        let variables = code.variables.iter().map(|variable| {
            let changes = variable.written.is_some();
            (changes, changes && variable.space == Space::Workgroup)
        });
        let (lowest, unknown) = (code.registers.start, vec![false; code.registers.len()]);
        Lone { lowest, unknown, variables: variables.collect(), has_skipped: false }
    }

    pub fn has_skipped(&self) -> bool {
        self.has_skipped
    }

    #[inline(always)]
    pub fn knows(&self, reg: Reg) -> bool {
        !self.unknown[(reg - self.lowest) as usize]
    }

    fn flags(&mut self, registers: Range<Reg>) -> &mut [bool] {
        &mut self.unknown[(registers.start - self.lowest) as usize..][..registers.len()]
    }

    fn knows_all(&self, registers: impl IntoIterator<Item = Reg>) -> bool {
        registers.into_iter().all(|reg| self.knows(reg))
    }

    fn finds(&self, place: &Place) -> bool {
        self.knows_all(place.indices.iter().map(|index| index.value.reg))
    }

    fn knows_contents(&self, root: &Root) -> bool {
        match root {
            Root::Registers(all) => self.knows_all(all.clone()),
            Root::Variable(variable) => !self.variables[*variable].1,
        }
    }

    /// Makes all unknown that `op` may change.
    fn forget(&mut self, op: &Op) {
        self.flags(op.outputs()).fill(true);
        let variable = match op {
            Op::Barrier(..) | Op::Subgroup { .. } | Op::Tile(_) | Op::Product(_) => {
                return self.variables.iter_mut().for_each(|it| it.1 = it.0);
            }
            Op::Store(store) => store.place.variable(),
            Op::Atomic(atomic) => atomic.place.variable(),
            Op::Texel(texel) if texel.action != TexelAction::Load => Some(texel.variable),
            _ => None,
        };
        variable.into_iter().for_each(|variable| self.variables[variable].1 = true);
    }

    /// Works out what is known after `op`, and says whether to run it.
    fn follow(&mut self, op: &Op) -> bool {
        let span = |first: Reg, len: usize| first..first + len as Reg;
        let (runs, is_known) = match op {
            Op::Map { from, arity, .. } => {
                (true, self.knows_all(from[..usize::from(*arity)].iter().copied()))
            }
            &Op::Copy { to, from, len } => {
                let [to, from] = [to, from].map(|reg| (reg - self.lowest) as usize);
                self.unknown.copy_within(from..from + len as usize, to);
                return true;
            }
            Op::Divides { b, .. } => return self.knows(*b),
            Op::Load(load) => (self.finds(&load.place), self.knows_contents(&load.place.root)),
            Op::Store(store) => {
                let runs = self.finds(&store.place);
                if runs && self.knows_all(span(store.value, store.scalars.len())) {
                    // The rest of the variable stays as it was.
                    return true;
                }
                (runs, false)
            }
            Op::Atomic(it) => {
                let operands = self.knows_all(it.compare.into_iter().chain([it.value]));
                (self.finds(&it.place), operands && self.knows_contents(&it.place.root))
            }
            Op::Barrier(..) | Op::Subgroup { .. } | Op::Product(_) => (false, false),
            Op::Tile(tile) => (self.finds(&tile.place) && self.knows(tile.stride.reg), false),
            Op::Texel(it) => {
                let place = it.coordinates.iter().chain(&it.level).chain(&it.sample);
                let value = match it.action {
                    TexelAction::Load => 0,
                    TexelAction::Store => 4,
                    TexelAction::Update(..) => 1,
                };
                let is_known =
                    self.knows_all(span(it.value, value)) && !self.variables[it.variable].1;
                (self.knows_all(place.map(|int| int.reg)), is_known)
            }
            Op::Query { query: Query::Size(Some(level)), .. } => (true, self.knows(level.reg)),
            Op::Sample(it) => {
                let level = match it.level {
                    Level::Zero => true,
                    Level::Exact(level, _) => self.knows(level),
                    Level::Gradients(x, y) => {
                        self.knows_all(span(x, it.axes).chain(span(y, it.axes)))
                    }
                };
                let others = it.reference.into_iter().chain(it.layer.map(|layer| layer.reg));
                (level && self.knows_all(span(it.coordinates, it.axes).chain(others)), true)
            }
            _ => (true, true),
        };
        if runs && is_known {
            self.flags(op.outputs()).fill(false);
        } else {
            self.forget(op);
        }
        runs
    }
}

impl Machine<'_, '_> {
    /// The op at which to go on, if that at `at` is not to be run.
    pub(super) fn pass_over(&mut self, ops: &[Op], at: usize) -> Result<Option<usize>> {
        let Some(lone) = &mut self.lone else { return Ok(None) };
        if !matches!(ops[at], Op::Branch { on, .. } if !lone.knows(on)) {
            return Ok((!lone.follow(&ops[at])).then_some(at + 1));
        }
        lone.has_skipped = true;
        let (mut next, mut end) = (at, at + 1);
        while next < end {
            match &ops[next] {
                Op::Branch { to, .. } | Op::Jump { to } => end = end.max(*to),
                Op::Repeat { .. } => return Err(Stop::Lost),
                op => lone.forget(op),
            }
            next += 1;
        }
        self.spend((end - at) / 4)?;
        Ok(Some(end))
    }
}
