//! What is being proved: a kernel, and the launches that it may get.

use cera_contract::{Argument, Binding, Block, Contract, Expr, Op, Property, Scalar, Type};
use cera_interp::{Interpreter, Site, Trial};
use naga::valid::ModuleInfo;
use naga::{AddressSpace, GlobalVariable, Handle, Module, Span};

use crate::report::Error;
use crate::slots::{Slot, slots};

/// A kernel, as the prover takes it.
#[derive(Clone, Copy)]
pub struct Code<'a> {
    /// The IR that runs. It has one entry point.
    pub module: &'a Module,
    /// The types of its expressions.
    pub info: &'a ModuleInfo,
    /// What every launch meets.
    pub contract: &'a Contract,
    /// Whether a `cera: allow` comment excuses this property at this span of the module.
    pub allows: &'a (dyn Fn(Property, Span) -> bool + Sync),
    /// What to call it in a [`Progress`](crate::Progress).
    pub label: &'a str,
}

/// The IR that runs, and the contract that its launches meet.
pub struct Subject<'a> {
    pub code: Code<'a>,
    pub module: &'a Module,
    pub contract: &'a Contract,
    pub slots: Vec<Slot>,
    pub interpreter: Interpreter<'a>,
    /// Values that some slots are fixed to.
    pub pinned: Vec<(String, i128)>,
}

impl<'a> Subject<'a> {
    pub fn new(code: Code<'a>, pinned: &[(String, i128)]) -> Result<Self, Error> {
        let Code { module, info, contract, .. } = code;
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
        Ok(Subject { code, module, contract, slots, interpreter, pinned: pinned.to_vec() })
    }

    pub fn allows(&self, site: Site) -> bool {
        site.span.is_defined() && (self.code.allows)(site.property, site.span)
    }

    /// The element count of the buffer `name`: its shape's, or else the least that is required.
    /// That of a view leaves out the gaps.
    pub fn stated_len(&self, name: &str) -> Option<Expr> {
        let (binding, len) = (self.contract.binding(name)?.1, Expr::Len(name.to_owned()));
        let parts = self.contract.requires.iter().flat_map(conjuncts);
        let mut required = parts.filter_map(|condition| match condition {
            Expr::Binary(Op::Ge | Op::Eq, this, least) if **this == len => Some(least),
            Expr::Binary(Op::Le | Op::Eq, least, this) if **this == len => Some(least),
            _ => None,
        });
        binding
            .shape()
            .map(|shape| shape.elements())
            .or_else(|| required.next().map(|it| (**it).clone()))
    }

    /// Whether the shape of this one of the contract's bindings is a strided view.
    pub fn is_view(&self, binding: usize) -> bool {
        self.contract.bindings[binding].shape().is_some_and(|shape| shape.strided.is_some())
    }

    /// The block of the params that `global` is, if it is one.
    pub fn block(&self, global: Handle<GlobalVariable>) -> Option<Block> {
        let global = &self.module.global_variables[global];
        let slot = global.binding.as_ref().map(|it| (it.group, it.binding));
        self.contract
            .block_at(slot)
            .filter(|_| slot.is_some() || global.space == AddressSpace::Immediate)
    }

    /// The argument block in which the slots have these values.
    pub fn arguments(&self, values: &[i128]) -> Vec<u8> {
        let mut arguments = vec![0; self.contract.arguments_size()];
        // A scale or a threshold of 0 would switch code off.
        for Argument { field, .. } in self.contract.arguments() {
            if let (Type::Scalar(Scalar::F32), Some(place)) =
                (field.ty, arguments.get_mut(field.offset as usize..))
            {
                place.iter_mut().zip(1f32.to_le_bytes()).for_each(|(byte, new)| *byte = new);
            }
        }
        self.contract.suit_floats(&mut arguments);
        for (slot, value) in self.slots.iter().zip(values) {
            let bytes = self.pin(&slot.name).unwrap_or(*value).to_le_bytes();
            let place = arguments.iter_mut().skip(slot.offset as usize);
            place.zip(&bytes[..slot.scalar.size() as usize]).for_each(|(byte, new)| *byte = *new);
        }
        arguments
    }

    /// The values of the slots in `trial`.
    pub fn values(&self, trial: &Trial) -> Vec<i128> {
        let read = |slot: &Slot| {
            let derived = slot.is_derived(self.contract);
            let bytes = if derived { &trial.plan.params } else { &trial.arguments };
            slot.scalar.read_integer(bytes.get(slot.offset as usize..)?)
        };
        self.slots.iter().map(|slot| read(slot).unwrap_or(0)).collect()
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

    /// The variables that are bound to this one of the contract's bindings.
    pub fn globals_of(&self, binding: usize) -> impl Iterator<Item = Handle<GlobalVariable>> {
        let globals = self.module.global_variables.iter().map(|it| it.0);
        globals.filter(move |&global| self.binding(global).is_some_and(|it| it.0 == binding))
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

/// `condition`, split at `&&`.
pub fn conjuncts(condition: &Expr) -> Vec<&Expr> {
    match condition {
        Expr::Binary(Op::And, left, right) => [conjuncts(left), conjuncts(right)].concat(),
        _ => vec![condition],
    }
}
