//! Runs a part of a launch on seeded memory, for the prover.

use std::sync::{Mutex, OnceLock, PoisonError};

use cera_contract::{Binding, Contract, Resource, Scope};
use naga::valid::ModuleInfo;
use naga::{ImageClass, Module, ScalarKind, StorageFormat, TypeInner};

use crate::code::{Code, Space};
use crate::compile::compile;
use crate::footprint::{Elements, Footprint};
use crate::launch::Texture;
use crate::machine::{Job, Machine, Mode, State, Stop, View, property};
use crate::memory::{Admissible, Base, Object, Seeds};
use crate::trial::{End, Fault, Site, Trial};

/// Runs the trials of one kernel.
pub struct Interpreter<'a> {
    module: &'a Module,
    info: &'a ModuleInfo,
    contract: &'a Contract,
    code: OnceLock<Option<Code>>,
    /// What the last trial's buffers may hold. The next is often of the same launch.
    assumed: Mutex<Option<Assumed>>,
}

struct Assumed {
    arguments: Vec<u8>,
    lens: Vec<u64>,
    /// For each binding that has an `Assumes:`, unless some binding can hold nothing at all.
    values: Option<Vec<Option<Admissible>>>,
}

impl<'a> Interpreter<'a> {
    /// For the first entry point of `module`, whose types are `info`.
    pub fn new(module: &'a Module, info: &'a ModuleInfo, contract: &'a Contract) -> Self {
        Interpreter { module, info, contract, code: OnceLock::new(), assumed: Mutex::new(None) }
    }

    /// Runs the invocation `trial.id` alone until it ends, or faults at a site that is `wanted`. Each
    /// step costs one of `fuel`.
    ///
    /// A fault is one that the whole launch can have. The invocation is taken to be the first that
    /// runs, up to its first barrier or subgroup operation. Nothing is made of workgroup memory, of
    /// other lanes, or from then on of buffers that the code writes.
    pub fn run(
        &self,
        trial: &Trial,
        wanted: &dyn Fn(Site) -> bool,
        fuel: &mut usize,
    ) -> Result<(), End> {
        self.execute(trial, Mode::Lone { id: trial.id, wanted }, 1, fuel).map(drop)
    }

    /// Runs these whole workgroups of `trial`'s launch, which may lie beyond its dispatch, until they
    /// end or one faults at a site that is `wanted`. Each step of each invocation costs one of `fuel`.
    ///
    /// A race is wanted if either of its accesses is, and its site is the later one. Past a fault that
    /// is not wanted, a read out of bounds gives some value, and such a write is dropped.
    pub fn run_workgroups(
        &self,
        trial: &Trial,
        groups: &[[u32; 3]],
        wanted: &dyn Fn(Site) -> bool,
        fuel: &mut usize,
    ) -> Result<Footprint, End> {
        // A workgroup that ran twice would race with itself.
        let mut seen = std::collections::HashSet::new();
        let groups: Vec<_> = groups.iter().copied().filter(|&group| seen.insert(group)).collect();
        self.execute(trial, Mode::Groups { groups: &groups, wanted }, groups.len(), fuel)
    }

    fn execute(
        &self,
        trial: &Trial,
        mode: Mode,
        groups: usize,
        fuel: &mut usize,
    ) -> Result<Footprint, End> {
        let Interpreter { module, info, contract, .. } = *self;
        let code = self.code.get_or_init(|| compile(module, info, contract, false).ok());
        let code = code.as_ref().ok_or(End::Lost)?;
        let (mut objects, mut views) = (Vec::new(), Vec::new());
        for (index, admissible) in self.admissible(trial).ok_or(End::Lost)?.into_iter().enumerate()
        {
            let seeds = Seeds { seed: trial.data, binding: index, admissible };
            objects.push(Object::new(Base::Seeded(seeds), Space::Buffer));
            views.push(self.view(trial, index));
        }
        let mut state = State::new(code, &trial.plan, objects, &mut views, true);
        if matches!(mode, Mode::Groups { .. }) {
            state.touches.resize_with(contract.bindings.len(), Default::default);
        }
        let job = Job {
            module,
            contract,
            code,
            arguments: &trial.arguments,
            plan: &trial.plan,
            views: &views,
        };
        let mut machine = Machine::new(job, mode, &mut state, *fuel as u64).map_err(end)?;
        let result = (0..groups as u64).try_for_each(|number| machine.run(number));
        *fuel = machine.fuel as usize;
        result.map_err(end)?;

        let mut footprint = Footprint::default();
        for (index, touches) in state.touches.into_iter().enumerate() {
            let elements =
                Elements::new(&contract.bindings[index], views[index].texture, views[index].len);
            footprint.add(touches, elements.written(&state.objects[index].pages, 0));
        }
        Ok(footprint)
    }

    fn view(&self, trial: &Trial, index: usize) -> View {
        let (binding, view) =
            (&self.contract.bindings[index], View { object: index, ..View::default() });
        match &binding.resource {
            Resource::Buffer(layout) => View { len: layout.byte_size(trial.lens[index]), ..view },
            Resource::Texture(_) => {
                let sized = trial.extents.get(index).zip(self.format(binding)).and_then(
                    |(&extent, format)| {
                        let texture = Texture::new(format, extent);
                        let len = extent
                            .iter()
                            .fold(texture.texel_size().into(), |n: u128, &by| n * u128::from(by));
                        (1..1 << 62).contains(&len).then_some((texture, len as u64))
                    },
                );
                View { texture: sized.map(|it| it.0), len: sized.map_or(0, |it| it.1), ..view }
            }
            Resource::Sampler { .. } => view,
        }
    }

    /// A format that the texture `binding` can have.
    fn format(&self, binding: &Binding) -> Option<StorageFormat> {
        let slot = naga::ResourceBinding { group: binding.group, binding: binding.index };
        let (_, global) =
            self.module.global_variables.iter().find(|it| it.1.binding == Some(slot))?;
        let TypeInner::Image { class, .. } = self.module.types[global.ty].inner else {
            return None;
        };
        Some(match class {
            ImageClass::Storage { format, .. } => format,
            ImageClass::Sampled { kind: ScalarKind::Uint, .. } => StorageFormat::Rgba32Uint,
            ImageClass::Sampled { kind: ScalarKind::Sint, .. } => StorageFormat::Rgba32Sint,
            ImageClass::Depth { .. } => StorageFormat::R16Unorm,
            _ => StorageFormat::Rgba32Float,
        })
    }

    fn admissible(&self, trial: &Trial) -> Option<Vec<Option<Admissible>>> {
        let (contract, Trial { arguments, lens, .. }) = (self.contract, trial);
        if contract.assumes.is_empty() {
            return Some(vec![None; contract.bindings.len()]);
        }
        let mut last = self.assumed.lock().unwrap_or_else(PoisonError::into_inner);
        last.take_if(|last| (&last.arguments, &last.lens) != (arguments, lens));
        let assumed = last.get_or_insert_with(|| {
            let scope = Scope::new(contract, arguments, lens);
            let values = contract.bindings.iter().zip(lens).map(|(binding, &len)| {
                let about: Vec<_> =
                    contract.assumes.iter().filter(|it| it.buffer == binding.name).collect();
                if about.is_empty() || len == 0 {
                    return Some(None);
                }
                Admissible::find(binding.buffer()?, &about, &scope).map(Some)
            });
            Assumed { arguments: arguments.clone(), lens: lens.clone(), values: values.collect() }
        });
        assumed.values.clone()
    }
}

fn end(stop: Stop) -> End {
    match stop {
        Stop::Fault(finding) => match property(finding.kind).zip(finding.invocation) {
            Some((property, invocation)) => End::Fault(Fault {
                site: Site { property, span: finding.span },
                what: finding.what,
                invocation,
                other: finding.other,
                element: finding.element,
            }),
            None => End::Lost,
        },
        Stop::OutOfFuel => End::OutOfFuel,
        Stop::Lost => End::Lost,
    }
}
