//! A kernel made ready to run.

use cera_contract::{Binding, Contract};
use naga::valid::{FunctionInfo, ModuleInfo};
use naga::{AddressSpace, Function, GlobalVariable, Handle, Module};

use crate::steering::{Owner, Steering};

/// A module with one entry point, and what every run of it needs to know.
pub struct Program<'a> {
    pub module: &'a Module,
    pub info: &'a ModuleInfo,
    pub contract: &'a Contract,
    pub steering: Steering,
    /// The global that holds the params.
    pub params: Option<Handle<GlobalVariable>>,
}

impl<'a> Program<'a> {
    pub fn new(module: &'a Module, info: &'a ModuleInfo, contract: &'a Contract) -> Self {
        let params = contract.params.as_ref().and_then(|params| {
            let holds_them = |global: &GlobalVariable| match params.location.slot() {
                None => global.space == AddressSpace::Immediate,
                slot => global.binding.as_ref().map(|it| (it.group, it.binding)) == slot,
            };
            module.global_variables.iter().find(|pair| holds_them(pair.1)).map(|pair| pair.0)
        });
        Program { module, info, contract, steering: Steering::new(module, info), params }
    }

    pub fn function(&self, owner: Owner) -> (&'a Function, &'a FunctionInfo) {
        match owner {
            Some(handle) => (&self.module.functions[handle], &self.info[handle]),
            None => (&self.module.entry_points[0].function, self.info.get_entry_point(0)),
        }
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
}
