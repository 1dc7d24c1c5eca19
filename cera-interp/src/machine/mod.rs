//! Runs [`Code`] for one workgroup after another, with all its invocations in lockstep.
//!
//! Lanes that branch forward *wait* at their target, and join the active ones when those get there.
//! When no lane is active, those that wait furthest up go on. As the code is structured, that
//! reconverges wherever WGSL's uniformity rules do. So a barrier has nothing to wait for: it is
//! divergent unless every lane is active. Races are not a matter of this order. `memory::Order`
//! finds them from the accesses.
//!
//! The hottest loops use `while`, as a user's tests run them unoptimised, where an iterator is a call.

mod access;
mod endless;
mod inputs;
mod job;
mod lanes;
mod log;
mod lone;
mod sample;
mod subgroup;
mod texture;
mod watch;

use std::sync::atomic::Ordering;

use cera_contract::Property;
use naga::{Barrier, Scalar, Span};

use self::endless::Loop;
pub use self::job::{Job, Mode, State, View};
use self::lanes::{Active, Waiting};
use self::lone::Lone;
use crate::code::{Op, Reg, Space};
use crate::launch::Options;
use crate::maps::Operands;
use crate::memory::{MOST_LANES, Object, Order};
use crate::outcome::{Finding, Kind};
use crate::scalar;
use crate::trial::Site;

/// The most scalars in the registers of all lanes: a gibibyte.
const MOST_CELLS: usize = 1 << 27;

/// Why a machine has stopped.
pub enum Stop {
    Fault(Box<Finding>),
    OutOfFuel,
    /// It cannot tell how to go on, or need not.
    Lost,
}

type Result<T = ()> = std::result::Result<T, Stop>;

pub struct Machine<'a, 'm> {
    job: Job<'a>,
    mode: Mode<'a>,
    pub state: &'a mut State<'m>,
    /// The ops that single lanes may still run.
    pub fuel: u64,
    lanes: usize,
    /// The lanes of each register, from the lowest register.
    cells: Box<[u64]>,
    /// The local id of each lane.
    local_ids: Box<[[u32; 3]]>,
    /// The number of the present workgroup, and its id.
    group: (u64, [u32; 3]),
    /// The lane of this workgroup that is traced.
    traced: Option<usize>,
    order: Order,
    /// For each lane, what `locate` has found.
    addresses: Box<[u64]>,
    loops: Vec<Loop>,
    /// Counts the reads of changing memory on which the end of a loop can depend.
    deciding_reads: u64,
    /// Counts the ops that may have changed memory.
    changes: u64,
    lone: Option<Lone>,
}

impl<'a, 'm> Machine<'a, 'm> {
    pub fn new(job: Job<'a>, mode: Mode<'a>, state: &'a mut State<'m>, fuel: u64) -> Result<Self> {
        let (code, size) = (job.code, job.plan.workgroup_size);
        let count = |sides: [u32; 3]| sides.iter().fold(1u64, |n, &by| n.saturating_mul(by.into()));
        let (groups, lanes) = match mode {
            Mode::Dispatch { .. } => (count(job.plan.dispatch), count(size)),
            Mode::Groups { groups, .. } => (groups.len() as u64, count(size)),
            Mode::Lone { .. } => (1, 1),
        };
        if lanes > MOST_LANES as u64 {
            return Err(unsupported(&format!("a workgroup of more than {MOST_LANES} invocations")));
        }
        let lanes = lanes as usize;
        if code.registers.len() > MOST_CELLS / lanes {
            return Err(unsupported("a workgroup with so many private values"));
        }
        let local_ids = (0..lanes as u32).map(|index| match mode {
            Mode::Lone { id, .. } => [0, 1, 2].map(|axis| id[axis] % size[axis]),
            _ => [index % size[0], index / size[0] % size[1], index / size[0] / size[1]],
        });
        let mut machine = Machine {
            job,
            mode,
            state,
            fuel: u64::MAX,
            lanes,
            cells: vec![0; code.registers.len() * lanes].into(),
            local_ids: local_ids.collect(),
            group: (0, [0; 3]),
            traced: None,
            order: Order::new(groups, code.sites.len(), mode.subgroup_size()),
            addresses: vec![0; lanes].into(),
            loops: vec![Loop::default(); code.loops.len()],
            deciding_reads: 0,
            changes: 0,
            lone: None,
        };
        machine.group.1 = machine.group_id(0);
        machine.set_constants()?;
        machine.lone = matches!(mode, Mode::Lone { .. }).then(|| Lone::new(code));
        machine.fuel = fuel;
        Ok(machine)
    }

    /// Runs the workgroup with this `number`, which is greater than that of any before.
    pub fn run(&mut self, number: u64) -> Result {
        self.check_needed()?;
        self.group = (number, self.group_id(number));
        self.order.start(number);
        let shared = self.state.objects.iter_mut().filter(|it| it.space == Space::Workgroup);
        shared.for_each(Object::forget);
        if let Some(id) = self.options().and_then(|options| options.trace) {
            self.traced = (0..self.lanes).find(|&lane| self.id(lane) == id);
        }
        self.set_ids();
        self.execute(&self.job.code.body)?;
        if self.lone.as_ref().is_some_and(Lone::has_skipped) { Err(Stop::Lost) } else { Ok(()) }
    }

    fn execute(&mut self, ops: &[Op]) -> Result {
        let (mut active, mut waiting, mut next) = (Active::all(self.lanes), Waiting::default(), 0);
        while next < ops.len() {
            waiting.join(next, &mut active);
            self.spend(active.list.len())?;
            if self.lone.is_some()
                && let Some(to) = self.pass_over(ops, next)?
            {
                next = to;
                continue;
            }
            next = match ops[next] {
                Op::Branch { on, when, to } => {
                    let going = active.those(&self.cells[self.at(on)..], when);
                    waiting.branch(&mut active, going, next + 1, to)
                }
                Op::Jump { to } => waiting.jump(&mut active, to),
                Op::Repeat { id, to, span } => {
                    self.repeat(id, &active, span)?;
                    to
                }
                ref op => {
                    self.step(op, &active)?;
                    next + 1
                }
            };
        }
        Ok(())
    }

    /// Runs an op that is no jump.
    #[inline(always)]
    fn step(&mut self, op: &Op, active: &Active) -> Result {
        match *op {
            Op::Map { map, to, from: [a, b, c, d], ty, result, .. } => {
                let (to, from) = (self.at(to), [self.at(a), self.at(b), self.at(c), self.at(d)]);
                map(&mut self.cells, &Operands { lanes: &active.runs, to, from, ty, result });
            }
            Op::Copy { to, from, len } => {
                self.spend_on(len as usize, active)?;
                for part in 0..len as Reg {
                    let (to, from) = (self.at(to + part), self.at(from + part));
                    for run in &active.runs {
                        self.cells.copy_within(from + run.start..from + run.end, to + run.start);
                    }
                }
            }
            Op::Zero { to, len } => {
                self.spend_on(len as usize, active)?;
                for reg in to..to + len as Reg {
                    let to = self.at(reg);
                    active
                        .runs
                        .iter()
                        .for_each(|run| self.cells[to + run.start..to + run.end].fill(0));
                }
            }
            Op::Divides { a, b, ty, span } => self.check_division(a, b, ty, span, active)?,
            Op::Enter { id } => self.loops[id].enter(),
            Op::Load(ref load) => self.load(load, active)?,
            Op::Store(ref store) => self.store(store, active)?,
            Op::Atomic(ref atomic) => self.atomic(atomic, active)?,
            Op::Barrier(kinds, span) => self.barrier(kinds, span, active)?,
            Op::Subgroup { op, to, from, len, ty } => {
                self.collective(op, [to, from], len, ty, active)
            }
            Op::Tile(ref tile) => self.tile(tile, active)?,
            Op::Product(ref product) => self.product(product, active)?,
            Op::Texel(ref texel) => self.texel(texel, active)?,
            Op::Query { variable, query, to, len } => {
                self.query(variable, query, to, len, active)?
            }
            Op::Sample(ref sample) => self.sample(sample, active)?,
            Op::Print { id, ref arguments, span } => self.print(id, arguments, span, active)?,
            Op::Step(span, ref sets) => self.trace(span, sets, active),
            Op::Finite(ref finite) => self.check_finite(finite, active)?,
            Op::Branch { .. } | Op::Jump { .. } | Op::Repeat { .. } => unreachable!("a jump"),
        }
        Ok(())
    }

    fn check_division(&self, a: Reg, b: Reg, ty: Scalar, span: Span, active: &Active) -> Result {
        if self.options().is_some() {
            return Ok(());
        }
        let is_known = self.lone.as_ref().is_none_or(|lone| lone.knows(a));
        for &lane in &active.list {
            let (a, b) = (self.get(a, lane), self.get(b, lane));
            let is_bad = if is_known { scalar::is_bad_division(ty, a, b) } else { b == 0 };
            if is_bad && self.wants(Kind::Division, span) {
                let a = if is_known { scalar::show(ty, a) + " " } else { String::new() };
                let what = format!("divides {a}by {}", scalar::show(ty, b));
                return Err(self.finding(Kind::Division, span, lane, what).into());
            }
        }
        Ok(())
    }

    fn barrier(&mut self, kinds: Barrier, span: Span, active: &Active) -> Result {
        if !self.order.tick() {
            return Err(Stop::Fault(Finding::unsupported(
                "a workgroup through so many barriers",
                span,
            )));
        }
        if kinds == Barrier::SUB_GROUP {
            active.subgroups(self.subgroup_size()).for_each(|lanes| self.order.meet(lanes));
            return Ok(());
        }
        if active.list.len() < self.lanes && !self.allows(Property::Barriers, span) {
            let absent = if active.runs[0].start > 0 { 0 } else { active.runs[0].end };
            return Err(self.divergence("barrier", span, active.list[0], absent));
        }
        self.order.fence(kinds);
        Ok(())
    }

    /// `lane` reaches something that all must reach together, and `absent` does not.
    fn divergence(&self, what: &str, span: Span, lane: usize, absent: usize) -> Stop {
        if !self.wants(Kind::DivergentBarrier, span) {
            return Stop::Lost;
        }
        let other = self.id(absent);
        let what = format!("reaches this {what}, and {} does not", who(other));
        let finding = self.finding(Kind::DivergentBarrier, span, lane, what);
        Finding { other: Some((other, span)), ..finding }.into()
    }

    /// The place of the first lane of `reg` among the cells.
    #[inline(always)]
    fn at(&self, reg: Reg) -> usize {
        (reg - self.job.code.registers.start) as usize * self.lanes
    }

    #[inline(always)]
    fn get(&self, reg: Reg, lane: usize) -> u64 {
        self.cells[self.at(reg) + lane]
    }

    #[inline(always)]
    fn set(&mut self, reg: Reg, lane: usize, bits: u64) {
        let at = self.at(reg);
        self.cells[at + lane] = bits;
    }

    fn integer(&self, int: crate::code::Int, lane: usize) -> i128 {
        scalar::integer(int.ty, self.get(int.reg, lane))
    }

    #[inline(always)]
    fn spend(&mut self, steps: usize) -> Result {
        if self.fuel < steps as u64 {
            self.fuel = 0;
            return Err(Stop::OutOfFuel);
        }
        self.fuel -= steps as u64;
        Ok(())
    }

    /// What it costs beyond one step to move a value of `len` scalars.
    #[inline(always)]
    fn spend_on(&mut self, len: usize, active: &Active) -> Result {
        self.spend(len / 8 * active.list.len())
    }

    fn check_needed(&self) -> Result {
        match self.mode {
            Mode::Dispatch { share, failed, .. } if failed.load(Ordering::Relaxed) < share => {
                Err(Stop::Lost)
            }
            _ => Ok(()),
        }
    }

    /// Those of a real launch.
    fn options(&self) -> Option<&'a Options> {
        match self.mode {
            Mode::Dispatch { options, .. } => Some(options),
            _ => None,
        }
    }

    fn subgroup_size(&self) -> usize {
        self.mode.subgroup_size()
    }

    /// Whether a fault of this `kind` at `span` stops the run.
    fn wants(&self, kind: Kind, span: Span) -> bool {
        match self.mode {
            Mode::Dispatch { .. } => {
                kind != Kind::OutOfBounds || !self.allows(Property::Bounds, span)
            }
            Mode::Groups { wanted, .. } | Mode::Lone { wanted, .. } => {
                property(kind).is_some_and(|property| wanted(Site { property, span }))
            }
        }
    }

    /// Whether the options of a launch excuse `property` at `span`.
    fn allows(&self, property: Property, span: Span) -> bool {
        let Some((options, range)) = self.options().zip(span.to_range()) else { return false };
        let start = range.start as u32;
        options.allowed.iter().any(|(which, bytes)| *which == property && bytes.contains(&start))
    }

    fn finding(&self, kind: Kind, span: Span, lane: usize, what: String) -> Finding {
        Finding { invocation: Some(self.id(lane)), ..Finding::new(kind, span, what) }
    }
}

impl From<Finding> for Stop {
    fn from(finding: Finding) -> Self {
        Stop::Fault(Box::new(finding))
    }
}

fn unsupported(what: &str) -> Stop {
    Stop::Fault(Finding::unsupported(what, Span::UNDEFINED))
}

/// The property that a fault of this `kind` breaks.
pub fn property(kind: Kind) -> Option<Property> {
    match kind {
        Kind::OutOfBounds => Some(Property::Bounds),
        Kind::Division => Some(Property::Division),
        Kind::EndlessLoop => Some(Property::Termination),
        Kind::Race | Kind::WorkgroupRace => Some(Property::Races),
        Kind::DivergentBarrier => Some(Property::Barriers),
        _ => None,
    }
}

/// How a message names the invocation with this global id.
fn who(id: [u32; 3]) -> String {
    match id {
        [x, 0, 0] => format!("invocation {x}"),
        [x, y, z] => format!("invocation ({x}, {y}, {z})"),
    }
}
