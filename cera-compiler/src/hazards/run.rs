//! Follows one invocation through the middle IR, as far as integers decide its way.
//!
//! This is constant propagation along one path. Ids, params and what is computed from them are
//! known; floats and memory that can be written are not. At a condition that is not known the run
//! *forks*: it takes both arms, and is unsure until they have met again. A loop that an unsure jump
//! may have left runs once more with nothing known of what it carries, which stands for all its
//! further iterations.
//!
//! So a run lists every store that can happen, and only barriers that must.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use cera_contract::{Binding, Env};
use cera_ir::analysis::Uniformity;
use cera_ir::{Def, Kind, Nest, OpId, Operator, Place, RegionId, Target, Value, VariableId};
use naga::{AddressSpace, ArraySize, BuiltIn, Literal, TypeInner};

use super::integer;
use super::launches::Launch;
use super::standard::is_for_workgroup;

/// The ops after which one run stops.
const MOST_OPS: u32 = 4_000;
/// The ops that all runs of one [`Runner`] may take.
const MOST_OPS_IN_ALL: u32 = 150_000;
/// The iterations after which a loop with nothing to watch is left, with results that are not known.
const MOST_INERT_ROUNDS: u32 = 12;
/// The one size of a subgroup that is tried.
const SUBGROUP: u32 = 32;

#[derive(Clone, Copy, PartialEq)]
enum Known {
    Nothing,
    /// An integer, or a `bool` as 0 or 1.
    Integer(i128),
    /// What lies at this byte of memory that is only read.
    At(VariableId, u32),
}

/// What a run has seen.
#[derive(Default)]
pub(super) struct Trace {
    /// Each barrier that was reached, and the branches on divergent conditions that led there.
    pub barriers: Vec<(OpId, Vec<(OpId, bool)>)>,
    /// Those branches since the last barrier.
    pub branches: Vec<(OpId, bool)>,
    pub stores: Vec<Store>,
    /// Whether an index is known to be out of range.
    pub overruns: bool,
    /// Whether the run got to the invocation's end.
    pub is_whole: bool,
}

/// A store to a buffer.
pub(super) struct Store {
    pub op: OpId,
    pub root: VariableId,
    /// The index into the outermost array, if there is one and it is known.
    pub element: Option<i128>,
}

/// Runs the invocations of one kernel, within one budget.
pub(super) struct Runner<'a> {
    nest: &'a Nest,
    /// It is there if barriers are watched. Then whatever is the same for a whole workgroup, and is
    /// up to the caller or the device, is made up. Otherwise stores are watched.
    uniformity: Option<Uniformity>,
    values: Vec<Known>,
    /// By op with regions, whether nothing that is watched lies in it and no jump leads out of it.
    is_inert: HashMap<OpId, bool>,
    ops_left: u32,
}

impl<'a> Runner<'a> {
    pub fn for_barriers(nest: &'a Nest) -> Self {
        Runner { uniformity: Some(Uniformity::of(nest)), ..Runner::for_stores(nest) }
    }

    pub fn for_stores(nest: &'a Nest) -> Self {
        let values = vec![Known::Nothing; nest.values.len()];
        Runner {
            nest,
            uniformity: None,
            values,
            is_inert: HashMap::new(),
            ops_left: MOST_OPS_IN_ALL,
        }
    }

    pub fn is_spent(&self) -> bool {
        self.ops_left == 0
    }

    /// Runs the invocation `local` of the workgroup `group`.
    pub fn run(&mut self, launch: &Launch<'_>, group: [u32; 3], local: [u32; 3]) -> Trace {
        let (nest, (trace, arrivals, unsure)) = (self.nest, Default::default());
        let last_op = self.ops_left.saturating_sub(MOST_OPS);
        let mut run = Run {
            nest,
            runner: self,
            launch,
            group,
            local,
            trace,
            arrivals,
            unsure,
            forks: 0,
            last_op,
        };
        run.trace.is_whole = run.region(nest.body).is_some();
        run.trace
    }

    fn is_inert(&mut self, op: OpId) -> bool {
        let (nest, watches_barriers) = (self.nest, self.uniformity.is_some());
        *self.is_inert.entry(op).or_insert_with(|| {
            let mut inside = vec![op];
            nest[op].kind.regions().for_each(|it| nest.walk(it, &mut |inner| inside.push(inner)));
            inside.sort_unstable();
            inside.iter().all(|&inner| {
                let kind = &nest[inner].kind;
                let is_watched =
                    if watches_barriers { is_barrier(kind) } else { is_store(nest, kind) };
                !is_watched
                    && kind.regions().all(|region| match nest[region].jump.target {
                        Target::After(to) | Target::Repeat(to) => inside.binary_search(&to).is_ok(),
                        Target::Return | Target::Unreachable => false,
                    })
            })
        })
    }
}

fn is_barrier(kind: &Kind) -> bool {
    match *kind {
        Kind::Barrier { memory, waits } => waits && is_for_workgroup(memory),
        _ => matches!(kind, Kind::UniformLoad { .. }),
    }
}

fn is_store(nest: &Nest, kind: &Kind) -> bool {
    let is_buffer = |place: &Place| matches!(nest[place.root].space, AddressSpace::Storage { .. });
    kind.writes() && kind.place().is_some_and(is_buffer)
}

/// The position and the binding of the buffer `root`, unless it is no buffer or holds the params.
pub(super) fn binding<'a>(
    nest: &Nest,
    contract: &'a cera_contract::Contract,
    root: VariableId,
) -> Option<(usize, &'a Binding)> {
    let slot = nest.slot(nest[root].global)?;
    contract.bindings.iter().enumerate().find(|(_, it)| (it.group, it.index) == slot)
}

/// One run. Its methods give nothing once it has stopped.
struct Run<'a, 'r> {
    nest: &'a Nest,
    runner: &'r mut Runner<'a>,
    launch: &'r Launch<'r>,
    group: [u32; 3],
    local: [u32; 3],
    trace: Trace,
    /// By open op, what all jumps behind it so far agree on.
    arrivals: HashMap<OpId, Vec<Known>>,
    /// Where a fork may have gone, and the run has not got to yet.
    unsure: Vec<Target>,
    /// The forks whose arms are being run.
    forks: u32,
    /// The run stops when the runner has only this many ops left.
    last_op: u32,
}

impl Run<'_, '_> {
    fn known(&self, value: Value) -> Known {
        match self.nest[value].def {
            Def::Literal(Literal::Bool(it)) => Known::Integer(it.into()),
            Def::Literal(_) => self.nest.integer(value).map_or(Known::Nothing, Known::Integer),
            Def::BuiltIn(which, axis) => {
                self.built_in(which, axis).map_or(Known::Nothing, |it| Known::Integer(it.into()))
            }
            _ => self.runner.values[value.index()],
        }
    }

    fn integer(&self, value: Value) -> Option<i128> {
        if let Known::Integer(it) = self.known(value) { Some(it) } else { None }
    }

    fn built_in(&self, which: BuiltIn, axis: usize) -> Option<u32> {
        let (size, [x, y, z]) = (self.launch.plan.workgroup_size, self.local);
        let index = x + size[0] * (y + size[1] * z);
        let has_subgroups = self.runner.uniformity.is_some();
        Some(match which {
            BuiltIn::LocalInvocationId => self.local[axis],
            BuiltIn::LocalInvocationIndex => index,
            BuiltIn::WorkGroupId => self.group[axis],
            BuiltIn::WorkGroupSize => size[axis],
            BuiltIn::NumWorkGroups => self.launch.plan.dispatch[axis],
            BuiltIn::GlobalInvocationId => {
                self.group[axis].checked_mul(size[axis])?.checked_add(self.local[axis])?
            }
            BuiltIn::SubgroupInvocationId if has_subgroups => index % SUBGROUP,
            BuiltIn::SubgroupId if has_subgroups => index / SUBGROUP,
            BuiltIn::SubgroupSize if has_subgroups => SUBGROUP,
            BuiltIn::NumSubgroups if has_subgroups => {
                size.iter().product::<u32>().div_ceil(SUBGROUP)
            }
            _ => return None,
        })
    }

    /// A number for `value` that all of a workgroup agree on, if it is uniform and may be made up.
    fn made_up(&self, value: Value, key: impl Hash) -> Option<u64> {
        self.runner.uniformity.as_ref().filter(|it| it.is_uniform(value))?;
        let mut hasher = DefaultHasher::new();
        (key, &self.launch.plan.params, self.group).hash(&mut hasher);
        Some(hasher.finish())
    }

    /// Runs `region`, and says where control goes from there.
    fn region(&mut self, region: RegionId) -> Option<Target> {
        let nest = self.nest;
        for &op in &nest[region].ops {
            self.tick()?;
            if !nest[op].kind.has_regions() {
                self.simple(op)?;
            } else if let Some(elsewhere) = self.compound(op)? {
                return Some(elsewhere);
            }
        }
        let jump = &nest[region].jump;
        let values: Vec<Known> = jump.values.iter().map(|&value| self.known(value)).collect();
        match jump.target {
            Target::After(op) if !values.is_empty() => {
                let agreed = self.arrivals.entry(op).or_insert_with(|| values.clone());
                let differing = agreed.iter_mut().zip(values).filter(|(old, new)| **old != *new);
                differing.for_each(|(old, _)| *old = Known::Nothing);
            }
            Target::Repeat(op) => self.carry(op, values),
            _ => {}
        }
        Some(jump.target)
    }

    fn tick(&mut self) -> Option<()> {
        (self.runner.ops_left > self.last_op).then(|| self.runner.ops_left -= 1)
    }

    fn carry(&mut self, op: OpId, values: impl IntoIterator<Item = Known>) {
        for (carried, value) in self.nest.carried(op).iter().zip(values) {
            self.runner.values[carried.value.index()] = value;
        }
    }

    /// Notes that control may have gone to `target`.
    fn may_reach(&mut self, target: Target) {
        if target != Target::Unreachable && !self.unsure.contains(&target) {
            self.unsure.push(target);
        }
    }

    /// Runs an op that has regions, and gives the target if control does not get behind it.
    fn compound(&mut self, op: OpId) -> Option<Option<Target>> {
        let (nest, behind, branches) = (self.nest, Target::After(op), self.trace.branches.len());
        let watches_barriers = self.runner.uniformity.is_some();
        let target = match nest[op].kind {
            Kind::If { condition, accept, reject } => {
                self.branch(op, condition, [accept, reject])?
            }
            Kind::Loop { .. } if !watches_barriers && self.runner.is_inert(op) => behind,
            Kind::Loop { body, .. } => self.repeat(op, body)?,
            _ => self.region(nest[op].kind.regions().next()?)?,
        };
        let may_be_behind = self.unsure.contains(&behind);
        self.unsure.retain(|&it| it != behind);
        if target != behind && !may_be_behind {
            return Some(Some(target));
        } else if target != behind {
            self.may_reach(target);
        }
        let agreed = self.arrivals.remove(&op).into_iter().flatten();
        for (result, value) in
            nest[op].results.iter().zip(agreed.chain(std::iter::repeat(Known::Nothing)))
        {
            self.runner.values[result.index()] = value;
        }
        // Whichever way invocations took through such an op, they are together again.
        if watches_barriers && self.runner.is_inert(op) {
            self.trace.branches.truncate(branches);
        }
        Some(None)
    }

    fn branch(&mut self, op: OpId, condition: Value, arms: [RegionId; 2]) -> Option<Target> {
        let made_up = || {
            self.made_up(condition, (condition, self.trace.barriers.len())).map(|it| it % 2 == 1)
        };
        if let Some(holds) = self.integer(condition).map(|it| it != 0).or_else(made_up) {
            if self.runner.uniformity.as_ref().is_some_and(|it| !it.is_uniform(condition)) {
                self.trace.branches.push((op, holds));
            }
            return self.region(arms[usize::from(!holds)]);
        }
        self.forks += 1;
        for arm in arms {
            let target = self.region(arm)?;
            self.may_reach(target);
        }
        self.forks -= 1;
        Some(Target::Unreachable)
    }

    fn repeat(&mut self, op: OpId, body: RegionId) -> Option<Target> {
        let starts = self.nest.carried(op).iter().map(|it| self.known(it.start));
        self.carry(op, starts.collect::<Vec<_>>());
        let (unsure, mut is_last, mut rounds) = (self.unsure.len(), false, 0);
        loop {
            self.tick()?;
            rounds += 1;
            if rounds > MOST_INERT_ROUNDS && self.runner.is_inert(op) {
                self.arrivals.remove(&op);
                return Some(Target::After(op));
            }
            match self.region(body)? {
                target if target != Target::Repeat(op) => return Some(target),
                _ if is_last => return Some(Target::Unreachable),
                _ if self.unsure.len() > unsure => {
                    self.carry(op, std::iter::repeat(Known::Nothing));
                    is_last = true;
                }
                _ => {}
            }
        }
    }

    fn simple(&mut self, op: OpId) -> Option<()> {
        let (nest, kind) = (self.nest, &self.nest[op].kind);
        if is_barrier(kind) && self.runner.uniformity.is_some() {
            (self.forks == 0 && self.unsure.is_empty()).then_some(())?;
            self.trace.barriers.push((op, std::mem::take(&mut self.trace.branches)));
        }
        let (offset, element) = kind.place().map(|place| self.locate(place)).unwrap_or_default();
        if let Some(place) = kind.place().filter(|_| is_store(nest, kind)) {
            // A cooperative matrix only starts at its place.
            let element = element.filter(|_| !matches!(kind, Kind::Opaque { .. }));
            self.trace.stores.push(Store { op, root: place.root, element });
        }
        let Some(&result) = nest[op].results.first() else { return Some(()) };
        let value = match kind {
            Kind::Pure { operator, operands } => self.pure(result, *operator, operands),
            Kind::Load { place } if nest[place.root].is_read_only() => {
                offset.and_then(|offset| self.read(result, place.root, offset))
            }
            Kind::Length { place } => self.length(place.root).map(Known::Integer),
            _ => None,
        };
        self.runner.values[result.index()] = value.unwrap_or(Known::Nothing);
        Some(())
    }

    /// The number of elements in the runtime-sized array of the buffer `root`.
    fn length(&self, root: VariableId) -> Option<i128> {
        let (position, binding) = binding(self.nest, self.launch.contract, root)?;
        let layout = binding.buffer()?;
        let bytes = self.launch.lens[position] * u64::from(layout.stride);
        bytes.checked_div(layout.code_stride?.into()).map(i128::from)
    }

    /// The byte at which `place` lies and its index into the outermost array, where they are known.
    fn locate(&mut self, place: &Place) -> (Option<u32>, Option<i128>) {
        let (mut offset, mut element) = (Some(0u32), None);
        for (step, ty) in self.nest.steps(place).0 {
            let index = self.integer(step.index);
            let count = match ty {
                TypeInner::Array { size: ArraySize::Dynamic, .. } => self.length(place.root),
                _ => cera_ir::part_count(&ty).map(i128::from),
            };
            let overruns =
                index.zip(count).is_some_and(|(index, count)| !(0..count).contains(&index));
            self.trace.overruns |= overruns;
            if matches!(ty, TypeInner::Array { .. }) {
                element.get_or_insert(index);
            }
            let index = index.filter(|_| !overruns).and_then(|index| u32::try_from(index).ok());
            let further = index.and_then(|index| cera_ir::part(&self.nest.module, &ty, index));
            offset =
                offset.zip(further).and_then(|(offset, (further, _))| offset.checked_add(further));
        }
        (offset, element.flatten())
    }

    /// What `result` is, if it lies at `offset` of memory that is only read.
    fn read(&self, result: Value, root: VariableId, offset: u32) -> Option<Known> {
        let (contract, plan) = (self.launch.contract, &self.launch.plan);
        let TypeInner::Scalar(scalar) = *self.nest.ty(result) else {
            return Some(Known::At(root, offset));
        };
        let scalar = crate::ir::scalar(scalar).filter(|it| it.integer_range().is_some())?;
        if let Some(block) = self.nest.block(contract, root) {
            let bytes = plan.params.get(block.offset.checked_add(offset)? as usize..)?;
            return scalar.read_integer(bytes).map(Known::Integer);
        }
        let (_, binding) = binding(self.nest, contract, root)?;
        if contract.assumes.iter().any(|it| it.buffer == binding.name) {
            return None;
        }
        let size = u64::from(plan.workgroup_size[0]);
        self.made_up(result, (root, offset)).map(|it| Known::Integer((it % (2 * size + 1)).into()))
    }

    fn pure(&self, result: Value, operator: Operator, operands: &[Value]) -> Option<Known> {
        let nest = self.nest;
        match (operator, operands) {
            (Operator::Extract(index), &[whole]) => match self.known(whole) {
                Known::At(root, offset) => {
                    let (further, _) = cera_ir::part(&nest.module, nest.ty(whole), index)?;
                    self.read(result, root, offset.checked_add(further)?)
                }
                _ => None,
            },
            (Operator::Override(handle), _) => {
                let id = nest.module.overrides[handle].id;
                match self.launch.contract.overrides.iter().find(|item| Some(item.id) == id) {
                    Some(item) => self.launch.scope().symbol(&item.name).ok().map(Known::Integer),
                    None => Some(self.known(*operands.first()?)),
                }
            }
            (Operator::Select, &[condition, a, b]) => {
                Some(self.known(if self.integer(condition)? != 0 { a } else { b }))
            }
            _ => integer::evaluate(nest, result, &|value| self.integer(value)).map(Known::Integer),
        }
    }
}
