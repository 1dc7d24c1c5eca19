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
mod lanes;
mod log;
mod lone;
mod sample;
mod subgroup;
mod texture;
mod watch;

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};

use cera_contract::{Contract, Plan, Property};
use naga::{Barrier, BuiltIn, Module, Scalar, Span};

use self::endless::Loop;
use self::lanes::{Active, Waiting};
pub use self::log::Log;
use self::lone::Lone;
use crate::code::{Code, Constant, Op, Reg, SUBGROUP, Space};
use crate::footprint::Touch;
use crate::launch::{Options, Sampler, Texture};
use crate::maps::Operands;
use crate::memory::{Base, MOST_LANES, Object, Order};
use crate::outcome::{Finding, Kind};
use crate::scalar;
use crate::trial::Site;

/// The most scalars in the registers of all lanes: a gibibyte.
const MOST_CELLS: usize = 1 << 27;

/// All that stays the same through a launch.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub module: &'a Module,
    pub contract: &'a Contract,
    pub code: &'a Code,
    pub arguments: &'a [u8],
    pub plan: &'a Plan,
    /// One for each of the code's variables.
    pub views: &'a [View],
}

/// The part of an object that a variable is.
#[derive(Clone, Default)]
pub struct View {
    pub object: usize,
    pub start: u64,
    pub len: u64,
    /// Whether it is a fault to read what this launch has not written.
    pub starts_unwritten: bool,
    pub texture: Option<Texture>,
    pub sampler: Sampler,
}

#[derive(Clone, Copy)]
pub enum Mode<'a> {
    /// A share of a real launch. It gives up once `failed` is less than `share`.
    Dispatch { options: &'a Options, share: usize, failed: &'a AtomicUsize },
    /// These workgroups of a trial.
    Groups { groups: &'a [[u32; 3]], wanted: &'a dyn Fn(Site) -> bool },
    /// This invocation of a trial.
    Lone { id: [u32; 3], wanted: &'a dyn Fn(Site) -> bool },
}

/// Why a machine has stopped.
pub enum Stop {
    Fault(Box<Finding>),
    OutOfFuel,
    /// It cannot tell how to go on, or need not.
    Lost,
}

type Result<T = ()> = std::result::Result<T, Stop>;

/// What the workgroups so far have done.
#[derive(Clone)]
pub struct State<'a> {
    pub objects: Vec<Object<'a>>,
    pub log: Log,
    /// For each binding, the first use of each element. It is kept only if it is not empty.
    pub touches: Vec<HashMap<u64, Touch>>,
}

impl<'a> State<'a> {
    /// The start of a launch. `views` has those of the bindings, into `objects`, and gets the rest.
    pub fn new(
        code: &Code,
        plan: &'a Plan,
        mut objects: Vec<Object<'a>>,
        views: &mut Vec<View>,
        zeroed_workgroup_memory: bool,
    ) -> Self {
        for variable in &code.variables[views.len()..] {
            let is_shared = variable.space == Space::Workgroup;
            let bytes = if is_shared { &[][..] } else { &plan.params };
            views.push(View {
                object: objects.len(),
                len: if is_shared { u64::MAX } else { bytes.len() as u64 },
                starts_unwritten: is_shared && !zeroed_workgroup_memory,
                ..View::default()
            });
            objects.push(Object::new(Base::Bytes(bytes, None), variable.space));
        }
        for (variable, view) in code.variables.iter().zip(views) {
            let width = view.texture.map_or(variable.narrowest, |texture| texture.piece().width);
            if let Some(object) = objects.get_mut(view.object) {
                object.space = variable.space;
                object.share(
                    view.start | u64::from(width),
                    variable.written.is_some(),
                    variable.updates,
                );
            }
        }
        State { objects, log: Log::default(), touches: Vec::new() }
    }
}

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
            order: Order::new(groups, code.sites.len()),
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

    fn set_constants(&mut self) -> Result {
        let Job { code, arguments, plan, views, .. } = self.job;
        for (reg, constant) in &code.constants {
            let bits = match *constant {
                Constant::Bits(bits) => bits,
                Constant::Argument(at, width) => scalar::read(arguments, at.into(), width),
                Constant::Param(at, width) => scalar::read(&plan.params, at, width),
                Constant::Length { variable, offset, stride } => {
                    // The last word of a buffer of bytes or halves is bound whole.
                    let bytes = views[variable].len;
                    let bytes = if stride == 4 { bytes.saturating_add(3) & !3 } else { bytes };
                    (bytes.saturating_sub(offset) / u64::from(stride)).min(u32::MAX.into())
                }
            };
            let first = self.at(*reg);
            self.cells[first..first + self.lanes].fill(bits);
        }
        code.inputs.iter().try_for_each(|&(reg, builtin)| self.set_input(reg, builtin))?;
        self.execute(&code.prologue)?;
        if code.override_lengths.iter().any(|&len| self.integer(len, 0) <= 0) {
            return Err(unsupported("an array whose length an override makes 0 or less"));
        }
        Ok(())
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

    /// Sets the inputs that differ from one workgroup to the next.
    fn set_ids(&mut self) {
        for &(reg, builtin) in &self.job.code.inputs {
            let is_global = builtin == BuiltIn::GlobalInvocationId;
            for axis in (0..3).filter(|_| is_global || builtin == BuiltIn::WorkGroupId) {
                let (group, first, mut lane) = (self.group.1[axis], self.at(reg + axis as Reg), 0);
                let start = u64::from(group) * u64::from(self.job.plan.workgroup_size[axis]);
                while lane < self.lanes {
                    let id = if is_global {
                        (start + self.local_ids[lane][axis] as u64) as u32
                    } else {
                        group
                    };
                    self.cells[first + lane] = id as u64;
                    lane += 1;
                }
            }
        }
    }

    /// Sets any other input.
    fn set_input(&mut self, reg: Reg, builtin: BuiltIn) -> Result {
        let (plan, first, subgroup) = (self.job.plan, self.at(reg), self.subgroup_size() as u32);
        let size = plan.workgroup_size;
        for lane in 0..self.lanes {
            let [x, y, z] = self.local_ids[lane];
            let index = (z * size[1] + y) * size[0] + x;
            let (value, len) = match builtin {
                BuiltIn::GlobalInvocationId | BuiltIn::WorkGroupId => break,
                BuiltIn::LocalInvocationId => ([x, y, z], 3),
                BuiltIn::NumWorkGroups => (plan.dispatch, 3),
                BuiltIn::WorkGroupSize => (size, 3),
                BuiltIn::LocalInvocationIndex => ([index; 3], 1),
                BuiltIn::SubgroupSize => ([subgroup; 3], 1),
                BuiltIn::SubgroupInvocationId => ([index % subgroup; 3], 1),
                BuiltIn::SubgroupId => ([index / subgroup; 3], 1),
                BuiltIn::NumSubgroups => ([(size[0] * size[1] * size[2]).div_ceil(subgroup); 3], 1),
                _ => return Err(unsupported("a built-in input of another stage")),
            };
            for (axis, &value) in value[..len].iter().enumerate() {
                self.cells[first + axis * self.lanes + lane] = value.into();
            }
        }
        Ok(())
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
        self.options().map_or(SUBGROUP, |options| options.subgroup_size.clamp(1, SUBGROUP))
    }

    fn group_id(&self, number: u64) -> [u32; 3] {
        let [width, height, _] = self.job.plan.dispatch.map(|side| u64::from(side.max(1)));
        match self.mode {
            Mode::Dispatch { .. } => {
                [number % width, number / width % height, number / width / height]
                    .map(|it| it as u32)
            }
            Mode::Groups { groups, .. } => groups.get(number as usize).copied().unwrap_or_default(),
            Mode::Lone { id, .. } => [0, 1, 2].map(|i| id[i] / self.job.plan.workgroup_size[i]),
        }
    }

    /// The global id of `lane`.
    #[inline(always)]
    fn id(&self, lane: usize) -> [u32; 3] {
        self.id_in(self.group.1, lane)
    }

    #[inline(always)]
    fn id_in(&self, group: [u32; 3], lane: usize) -> [u32; 3] {
        let (size, local) = (self.job.plan.workgroup_size, self.local_ids[lane]);
        let along = |axis: usize| group[axis].wrapping_mul(size[axis]).wrapping_add(local[axis]);
        [along(0), along(1), along(2)]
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
