//! Runs a whole dispatch, on several threads and yet as if its workgroups ran one after another.
//!
//! Each thread takes a *share* of consecutive workgroups, and runs it as if it were the only one, on
//! pages of its own. The shares are then joined in their order. If one has met a fault, or has used
//! memory in a way that an earlier share could have changed, it is thrown away with all after it,
//! and those workgroups run again on one thread.

use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use cera_contract::{Access, Assumption, Contract, Expr, Places, Resource, Scope};
use naga::valid::ModuleInfo;
use naga::{Module, Span};

use crate::code::{Code, Space};
use crate::compile::compile;
use crate::footprint::Elements;
use crate::launch::{Bound, Launch, Memory, Options};
use crate::machine::{Job, Machine, Mode, State, Stop, View};
use crate::memory::{Base, Object};
use crate::outcome::{Finding, Kind, Outcome};

/// The steps that are worth starting a thread for. The tests' small launches get threads too.
const LEAST_SHARE: u64 = if cfg!(test) { 1 } else { 100_000 };

/// A kernel that can be launched.
pub struct Kernel {
    module: Module,
    info: ModuleInfo,
    contract: Contract,
    /// Its plain code, and its watched code.
    code: [OnceLock<Result<Code, Box<Finding>>>; 2],
}

impl Kernel {
    /// For the first entry point of `module`, whose types are `info`. It is compiled on first use.
    pub fn new(module: Module, info: ModuleInfo, contract: Contract) -> Self {
        Kernel { module, info, contract, code: Default::default() }
    }

    /// The module that the spans of an outcome are in.
    pub fn module(&self) -> &Module {
        &self.module
    }

    /// Runs every workgroup of `launch`, whose bindings refer to `memories`.
    pub fn run(&self, launch: Launch, memories: &mut [Memory]) -> Outcome {
        self.try_run(launch, memories)
            .unwrap_or_else(|fault| Outcome { fault: Some(*fault), ..Outcome::default() })
    }

    /// It is an `Err` if no workgroup gets to run.
    fn try_run(&self, launch: Launch, memories: &mut [Memory]) -> Result<Outcome, Box<Finding>> {
        let Kernel { module, info, contract, .. } = self;
        let Launch { arguments, lens, plan, options, .. } = launch;
        let watched = options.finite || options.trace.is_some();
        let code = self.code[usize::from(watched)]
            .get_or_init(|| compile(module, info, contract, watched));
        let code = code.as_ref().map_err(Box::clone)?;
        let mut views = self.views(launch, memories)?;
        let scope = Scope::new(contract, arguments, lens);
        for assumption in &contract.assumes {
            self.check_assumption(assumption, &scope, &views, memories)?;
        }

        let objects = memories.iter().map(|memory| {
            let unwritten =
                memory.unwritten.as_deref().filter(|it| it.first(0..usize::MAX).is_some());
            Object::new(Base::Bytes(memory.bytes, unwritten), Space::Buffer)
        });
        let mut state =
            State::new(code, plan, objects.collect(), &mut views, options.zeroed_workgroup_memory);
        let job = Job { module, contract, code, arguments, plan, views: &views };
        let fault = match dispatch(job, options, &mut state) {
            Ok(()) => {
                let bindings = contract.bindings.iter().zip(lens).enumerate();
                let mut covered =
                    bindings.filter(|(_, (it, _))| !options.sparse.contains(&it.name));
                covered.find_map(|(index, (_, &len))| unwritten(job, &scope, &state, index, len))
            }
            Err(Stop::Fault(fault)) => Some(*fault),
            Err(Stop::Lost | Stop::OutOfFuel) => unreachable!("only a later share gives up"),
        };
        let outcome = state.log.outcome(code, &contract.name, options, fault);
        let written: Vec<_> = state.objects.into_iter().map(|object| object.pages).collect();
        if outcome.fault.is_none() {
            written.iter().zip(memories).for_each(|(pages, memory)| pages.commit(memory));
        }
        Ok(outcome)
    }

    fn views(&self, launch: Launch, memories: &[Memory]) -> Result<Vec<View>, Box<Finding>> {
        let views = self.contract.bindings.iter().enumerate().map(|(index, binding)| {
            let view =
                launch.bindings.get(index).and_then(|bound| match (bound, &binding.resource) {
                    (Bound::Buffer { memory, range }, Resource::Buffer(_)) => Some(View {
                        object: *memory,
                        start: range.start as u64,
                        len: memories.get(*memory)?.bytes.get(range.clone())?.len() as u64,
                        starts_unwritten: binding.access == Access::Write,
                        ..View::default()
                    }),
                    (&Bound::Texture { memory, layout }, Resource::Texture(_)) => {
                        let len = memories.get(memory)?.bytes.len() as u64;
                        let is_empty =
                            layout.extent.contains(&0) || layout.levels == 0 || layout.samples == 0;
                        (!is_empty).then(|| View {
                            object: memory,
                            len,
                            texture: Some(layout),
                            ..View::default()
                        })
                    }
                    (&Bound::Sampler(sampler), Resource::Sampler { .. }) => {
                        Some(View { object: usize::MAX, sampler, ..View::default() })
                    }
                    _ => None,
                });
            let what = format_args!("a launch that binds nothing fit for {}", binding.name);
            view.ok_or_else(|| Finding::unsupported(&what.to_string(), Span::UNDEFINED))
        });
        views.collect()
    }

    fn check_assumption(
        &self,
        assumption: &Assumption,
        scope: &Scope,
        views: &[View],
        memories: &[Memory],
    ) -> Result<(), Box<Finding>> {
        let name = &assumption.buffer;
        let Some((index, binding)) = self.contract.binding(name) else { return Ok(()) };
        let Some(layout) = binding.buffer() else { return Ok(()) };
        // The launch's own symbols are looked up once, not for each element.
        let known = |leaf: &Expr| {
            leaf.eval(scope).ok().filter(|_| *leaf != Expr::symbol(name)).map(Expr::Int)
        };
        let numbers =
            Assumption { buffer: name.clone(), condition: assumption.condition.substitute(&known) };
        let (view, leaves) = (&views[index], layout.element.scalars().collect::<Vec<_>>());
        let memory = &memories[view.object];
        for element in 0..layout.len_of(view.len).unwrap_or(0) {
            for leaf in &leaves {
                let at = (view.start + layout.byte_size(element)) as usize + leaf.offset as usize;
                // To read what nothing wrote is a fault of its own.
                let is_unwritten =
                    memory.unwritten.as_ref().is_some_and(|it| it.first(at..at + 1).is_some());
                let value = leaf.scalar.read_integer(&memory.bytes[at..]).filter(|_| !is_unwritten);
                if let Some(value) = value.filter(|&value| !numbers.admits(scope, value)) {
                    let element = leaf.name(&format!("{name}[{element}]"));
                    let mut what =
                        format!("{element} is {value}, but the header assumes {assumption}");
                    if numbers != *assumption {
                        what += &format!(", that is {numbers}");
                    }
                    let finding = Finding::new(Kind::Assumption, Span::UNDEFINED, what);
                    return Err(Box::new(Finding {
                        variable: Some(name.clone()),
                        element: Some(element),
                        ..finding
                    }));
                }
            }
        }
        Ok(())
    }
}

/// Runs every workgroup, up to the first fault.
fn dispatch(job: Job, options: &Options, state: &mut State) -> Result<(), Stop> {
    let groups: u64 = job.plan.dispatch.iter().map(|&side| u64::from(side)).product();
    let failed = AtomicUsize::new(usize::MAX);
    let run = |share: usize, numbers: Range<u64>, state: &mut State| {
        if numbers.is_empty() {
            return Ok(0);
        }
        let mode = Mode::Dispatch { options, share, failed: &failed };
        let steps = Machine::new(job, mode, state, u64::MAX).and_then(|mut machine| {
            numbers.into_iter().try_for_each(|number| machine.run(number))?;
            Ok(u64::MAX - machine.fuel)
        });
        steps.inspect_err(|_| _ = failed.fetch_min(share, Ordering::Relaxed))
    };
    if options.threads < 2 || groups < 3 || job.code.may_wait {
        return run(0, 0..groups, state).map(drop);
    }

    // The first workgroup tells whether the others are worth any threads.
    let start = state.clone();
    let (steps, rest) = (run(0, 0..1, state)?, groups - 1);
    let shares =
        (steps.saturating_mul(rest) / LEAST_SHARE).clamp(1, rest.min(options.threads as u64));
    let first_of = |share: usize| 1 + rest * share as u64 / shares;
    let joined = thread::scope(|scope| {
        let spawn = |share: usize| {
            let (mut state, numbers) = (start.clone(), first_of(share)..first_of(share + 1));
            let work = move || run(share, numbers, &mut state).ok().map(|_| state);
            thread::Builder::new().spawn_scoped(scope, work)
        };
        // A target may have no threads.
        let threads: Vec<_> = (1..shares as usize).map(spawn).map_while(Result::ok).collect();
        run(0, 1..first_of(1), state)?;
        let mut joined = 1;
        for thread in threads {
            let later = thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            if !later.is_some_and(|later| join(state, later)) {
                break;
            }
            joined += 1;
        }
        failed.store(0, Ordering::Relaxed);
        Ok::<_, Stop>(joined)
    })?;
    run(0, first_of(joined)..groups, state).map(drop)
}

/// Adds the work of a `later` share to `state`, if it is the same as it would have been after it.
fn join(state: &mut State, later: State) -> bool {
    let is_global = |object: &Object| object.space != Space::Workgroup;
    let mut pairs = state.objects.iter().zip(&later.objects);
    if pairs.any(|(ours, theirs)| is_global(ours) && !ours.is_independent_of(theirs)) {
        return false;
    }
    let pairs = state.objects.iter_mut().zip(later.objects).filter(|(ours, _)| is_global(ours));
    pairs.for_each(|(ours, theirs)| ours.absorb(theirs));
    state.log.absorb(later.log);
    true
}

/// The fault of the binding `index` of `len` elements, if it is a `write` buffer that is not all written.
fn unwritten(job: Job, scope: &Scope, state: &State, index: usize, len: u64) -> Option<Finding> {
    let (binding, view) = (job.contract.bindings.get(index)?, &job.views[index]);
    let (name, pages) =
        (&binding.name, &state.objects.get(view.object).filter(|_| view.starts_unwritten)?.pages);
    let places = scope.places(binding).ok().flatten().unwrap_or(Places::first(len));
    let (layout, len) = (binding.buffer()?, places.count());
    let has = |all: std::ops::Range<u64>| {
        pages.has(view.start + layout.byte_size(all.start), len * u64::from(layout.stride))
    };
    if len == 0 || places.range().is_some_and(has) {
        return None;
    }
    // What is missing may be padding.
    let is_written = Elements::new(binding, None, view.len).written(pages, view.start);
    let mut missed = places.iter().filter(|&element| !is_written(element));
    let element = format!("{name}[{}]", missed.next()?);
    let what = format!(
        "no invocation writes {element}; {} of {len} elements are left unwritten",
        1 + missed.count()
    );
    let finding =
        Finding::new(Kind::Unwritten, job.code.variables[index].written.unwrap_or_default(), what);
    Some(Finding { variable: Some(name.clone()), element: Some(element), ..finding })
}
