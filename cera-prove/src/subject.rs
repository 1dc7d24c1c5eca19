//! What is being proved: a kernel, and the launches that it may get.

use cera_contract::{Binding, Contract};
use cera_interp::Interpreter;
use naga::valid::ModuleInfo;
use naga::{AddressSpace, GlobalVariable, Handle, Module};

use crate::report::Error;
use crate::slots::{Slot, slots};

/// The IR that runs, and the contract that its launches meet.
pub struct Subject<'a> {
    pub module: &'a Module,
    pub contract: &'a Contract,
    pub slots: Vec<Slot>,
    pub interpreter: Interpreter<'a>,
    /// Values that some slots are fixed to.
    pub pinned: Vec<(String, i128)>,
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
        let interpreter = Interpreter::new(module, info, contract);
        Ok(Subject { module, contract, slots, interpreter, pinned: pinned.to_vec() })
    }

    /// Whether `global` is where the params are bound.
    pub fn holds_params(&self, global: Handle<GlobalVariable>) -> bool {
        let global = &self.module.global_variables[global];
        self.contract.params.as_ref().is_some_and(|params| match params.location.slot() {
            None => global.space == AddressSpace::Immediate,
            slot => global.binding.as_ref().map(|it| (it.group, it.binding)) == slot,
        })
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
