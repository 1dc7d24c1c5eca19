//! Carries specialisation constants past naga's SPIR-V reader, which knows only plain ones.
//!
//! - An expression of them is computed at the start of each function instead. It keeps its id in
//!   all of them: no driver sees this SPIR-V, and naga forgets a function's ids at its end.
//! - Constants that share a `constant_id`, as `local_size_x_id` makes them, become one override.
//! - A workgroup size or array length that is one of them is set in the IR afterwards.

use std::collections::{HashMap, HashSet};

use naga::{ArraySize, Expression, Handle, Module, Override, TypeInner};
use spirv::{BuiltIn, Decoration, Op};

use super::Instruction;

/// While naga reads it, an array whose length is the constant `id` has this length plus `id`.
const STAND_IN_LENGTH: u32 = 0x7a_0000;

/// What must be set in the IR, by `constant_id`.
#[derive(Default)]
pub(super) struct Specialisation {
    workgroup_size: [Option<u32>; 3],
    lengths: HashSet<u32>,
}

/// The module's constants, by their SPIR-V ids.
#[derive(Default)]
struct Constants<'a> {
    defined: HashMap<u32, &'a Instruction>,
    constant_ids: HashMap<u32, u32>,
}

impl Constants<'_> {
    /// Looks through what glslang wraps around a constant: picking a part, and adding 0 to convert.
    fn resolve(&self, mut id: u32) -> u32 {
        for _ in 0..self.defined.len() {
            let Some(it) = self.defined.get(&id).filter(|it| it.op == Op::SpecConstantOp) else {
                break;
            };
            let inner = match it.operands[2..] {
                [op, whole, part] if op == Op::CompositeExtract as u32 => {
                    (self.defined.get(&whole))
                        .filter(|whole| whole.op == Op::SpecConstantComposite)
                        .and_then(|whole| whole.operands.get(2 + part as usize).copied())
                }
                [op, value, zero] if op == Op::IAdd as u32 && self.literal(zero) == Some(0) => {
                    Some(value)
                }
                _ => None,
            };
            let Some(inner) = inner else { break };
            id = inner;
        }
        id
    }

    fn literal(&self, id: u32) -> Option<u32> {
        self.defined.get(&id).filter(|it| it.op == Op::Constant)?.operands.get(2).copied()
    }
}

fn new(op: Op, operands: &[u32]) -> Instruction {
    Instruction { op, operands: operands.to_vec() }
}

impl Specialisation {
    /// Rewrites `instructions` into ones that naga reads. `next_id` is the module's id bound.
    pub fn lower(
        instructions: Vec<Instruction>,
        next_id: &mut u32,
    ) -> Option<(Self, Vec<Instruction>)> {
        let mut this = Specialisation::default();
        let mut constants = Constants::default();
        let (mut named, mut size) = (HashSet::new(), None);
        for it in &instructions {
            match (it.op, &it.operands[..]) {
                (Op::Name, &[id, ..]) => drop(named.insert(id)),
                (Op::Decorate, &[id, kind, value]) if kind == Decoration::SpecId as u32 => {
                    constants.constant_ids.insert(id, value);
                }
                (Op::Decorate, &[id, kind, value])
                    if (kind, value)
                        == (Decoration::BuiltIn as u32, BuiltIn::WorkgroupSize as u32) =>
                {
                    size = Some(id);
                }
                (op, &[_, id, ..]) if op == Op::Constant || is_specialised(op) => {
                    constants.defined.insert(id, it);
                }
                _ => {}
            }
        }
        let size = size.and_then(|id| constants.defined.get(&id));
        for (axis, part) in
            this.workgroup_size.iter_mut().zip(size.map_or(&[][..], |it| &it.operands[2..]))
        {
            *axis = constants.constant_ids.get(part).copied();
        }
        // Of the constants that share an id, the one that the user named has the meant default.
        let mut kept: HashMap<u32, u32> = HashMap::new();
        let mut by_rank: Vec<_> = constants.constant_ids.iter().collect();
        by_rank.sort_by_key(|(id, _)| (!named.contains(id), **id));
        for (&id, &constant_id) in by_rank {
            kept.entry(constant_id).or_insert(id);
        }

        let (mut lowered, mut copies, mut computed) = (Vec::new(), Vec::new(), Vec::new());
        let (mut in_new_function, mut at_start) = (false, false);
        for it in &instructions {
            if at_start && it.op != Op::Variable {
                lowered.extend(copies.iter().chain(&computed).cloned());
                at_start = false;
            }
            match (it.op, &it.operands[..]) {
                (Op::Function, _) => in_new_function = true,
                (Op::Label, _) => at_start = std::mem::take(&mut in_new_function),
                (Op::SpecConstantOp, &[ty, id, op, ref operands @ ..]) => {
                    let op = Op::from_u32(op).unwrap_or(Op::Nop);
                    computed.push(new(op, &[&[ty, id], operands].concat()));
                    continue;
                }
                (Op::SpecConstantComposite, operands) => {
                    computed.push(new(Op::CompositeConstruct, operands));
                    continue;
                }
                (op, &[ty, id, ..]) if is_specialised(op) => {
                    let original = constants.constant_ids.get(&id).map_or(id, |it| kept[it]);
                    if let Some(other) = constants.defined.get(&original).filter(|_| original != id)
                    {
                        let op = if other.operands[0] == ty { Op::CopyObject } else { Op::Bitcast };
                        copies.push(new(op, &[ty, id, original]));
                        continue;
                    }
                }
                (Op::TypeArray, &[id, element, length]) if constants.literal(length).is_none() => {
                    let length = constants.resolve(length);
                    let constant_id = constants.constant_ids.get(&length).copied();
                    this.lengths.extend(constant_id);
                    let value = constant_id.map(|id| STAND_IN_LENGTH.saturating_add(id));
                    let value = value.or(constants.literal(length))?;
                    let constant = constants.defined.get(&length)?;
                    lowered.push(new(Op::Constant, &[constant.operands[0], *next_id, value]));
                    lowered.push(new(Op::TypeArray, &[id, element, *next_id]));
                    *next_id += 1;
                    continue;
                }
                _ => {}
            }
            lowered.push(it.clone());
        }
        Some((this, lowered))
    }

    /// Sets the workgroup size and the array lengths in the IR of what [`lower`](Self::lower) gave.
    pub fn restore(self, module: &mut Module) -> Option<()> {
        for (axis, constant_id) in self.workgroup_size.into_iter().enumerate() {
            let Some(constant_id) = constant_id else { continue };
            let handle = find(module, constant_id)?;
            let name = &mut module.overrides[handle].name;
            name.get_or_insert_with(|| format!("local_size_{}", ["x", "y", "z"][axis]));
            let size = module
                .global_expressions
                .append(Expression::Override(handle), naga::Span::UNDEFINED);
            for entry in &mut module.entry_points {
                entry.workgroup_size[axis] = 1;
                entry.workgroup_size_overrides.get_or_insert([None; 3])[axis] = Some(size);
            }
        }
        let types: Vec<_> = module.types.iter().map(|(handle, ty)| (handle, ty.clone())).collect();
        for (handle, mut ty) in types {
            if let TypeInner::Array { size, .. } = &mut ty.inner
                && let ArraySize::Constant(length) = *size
                && let Some(constant_id) = length.get().checked_sub(STAND_IN_LENGTH)
                && self.lengths.contains(&constant_id)
            {
                *size = ArraySize::Pending(find(module, constant_id)?);
                module.types.replace(handle, ty);
            }
        }
        Some(())
    }
}

fn is_specialised(op: Op) -> bool {
    matches!(
        op,
        Op::SpecConstant
            | Op::SpecConstantTrue
            | Op::SpecConstantFalse
            | Op::SpecConstantComposite
            | Op::SpecConstantOp
    )
}

fn find(module: &Module, constant_id: u32) -> Option<Handle<Override>> {
    let found = module.overrides.iter().find(|(_, it)| it.id.map(u32::from) == Some(constant_id));
    found.map(|(handle, _)| handle)
}
