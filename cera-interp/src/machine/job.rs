//! What a machine is given, and what it leaves.

use std::collections::HashMap;
use std::sync::atomic::AtomicUsize;

use cera_contract::{Contract, Plan};
use naga::Module;

use super::log::Log;
use crate::code::{Code, SUBGROUP, Space};
use crate::footprint::Touch;
use crate::launch::{Options, Sampler, Texture};
use crate::memory::{Base, Object};
use crate::trial::Site;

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

impl Mode<'_> {
    pub fn subgroup_size(self) -> usize {
        match self {
            Mode::Dispatch { options, .. } => {
                options.subgroup_size.clamp(1, SUBGROUP).next_power_of_two()
            }
            _ => SUBGROUP,
        }
    }
}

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
        let mut blocks = code.blocks.iter().map(|block| {
            let rest = plan.params.get(block.offset as usize..).unwrap_or_default();
            rest.get(..block.size.next_multiple_of(4) as usize).unwrap_or(rest)
        });
        for variable in &code.variables[views.len()..] {
            let is_shared = variable.space == Space::Workgroup;
            let bytes = blocks.next().unwrap_or_default();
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
