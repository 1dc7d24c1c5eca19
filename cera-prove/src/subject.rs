//! What is being proved, and the places in it that can fault.

use cera_contract::{Binding, Contract};
use naga::valid::{FunctionInfo, ModuleInfo};
use naga::{Function, GlobalVariable, Handle, Module};

use crate::ir;
use crate::report::Error;
use crate::slice::{Owner, Slice};
use crate::slots::{Slot, slots};
use cera_interp::Interpreter;

/// The IR that runs, and the contract that its launches meet.
pub struct Subject<'a> {
    pub module: &'a Module,
    pub info: &'a ModuleInfo,
    pub contract: &'a Contract,
    pub slots: Vec<Slot>,
    /// What the prover has to follow.
    pub slice: Slice,
    pub interpreter: Interpreter<'a>,
    /// Values that some slots are fixed to.
    pub pinned: Vec<(String, i128)>,
    /// The global that holds the params.
    pub params: Option<Handle<GlobalVariable>>,
}

impl<'a> Subject<'a> {
    pub fn new(
        module: &'a Module,
        info: &'a ModuleInfo,
        contract: &'a Contract,
        pinned: &[(String, i128)],
    ) -> Result<Self, Error> {
        let slots = slots(contract);
        for (name, value) in pinned {
            let settable = |slot: &&Slot| slot.name == *name && !slot.is_derived(contract);
            let range = slots.iter().find(settable).map(Slot::range);
            if !range.is_some_and(|(lo, hi)| (lo..=hi).contains(value)) {
                let message =
                    format!("{} has no integer `{name}` that can be {value}", contract.name);
                return Err(Error::new(message));
            }
        }
        let params = contract.params.as_ref();
        Ok(Subject {
            slice: Slice::new(module, info),
            interpreter: Interpreter::new(module, info, contract),
            info,
            params: params.and_then(|params| ir::global_at(module, params.location.slot())),
            module,
            contract,
            slots,
            pinned: pinned.to_vec(),
        })
    }

    pub fn function(&self, owner: Owner) -> (&Function, &FunctionInfo) {
        match owner {
            Some(handle) => (&self.module.functions[handle], &self.info[handle]),
            None => (&self.module.entry_points[0].function, self.info.get_entry_point(0)),
        }
    }

    pub fn pin(&self, name: &str) -> Option<i128> {
        self.pinned.iter().rev().find(|pin| pin.0 == name).map(|pin| pin.1)
    }

    /// The binding that `global` is, and its place among the contract's.
    pub fn binding(&self, global: Handle<GlobalVariable>) -> Option<(usize, &Binding)> {
        let slot = self.module.global_variables[global].binding.as_ref()?;
        let mut bindings = self.contract.bindings.iter().enumerate();
        bindings.find(|(_, binding)| (binding.group, binding.index) == (slot.group, slot.binding))
    }

    /// The header's name for `global`, or else the code's.
    pub fn global_name(&self, global: Handle<GlobalVariable>) -> &str {
        match self.binding(global) {
            Some((_, binding)) => &binding.name,
            None => self.module.global_variables[global].name.as_deref().unwrap_or("a global"),
        }
    }

    /// The slot that holds the override `id`.
    pub fn override_slot(&self, id: Option<u16>) -> Option<usize> {
        let (_, offset) = self.contract.override_slots().find(|(item, _)| Some(item.id) == id)?;
        self.slots.iter().position(|slot| slot.offset == offset)
    }
}
