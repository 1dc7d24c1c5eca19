//! Direct3D's registers as bindings.
//!
//! slangc makes `register(t2, space1)` binding 2 of group 1. But each kind of register counts for
//! itself, so `t2` and `u2` are two resources, and would become two views of one. Where that happens
//! in a space, its registers are numbered again from 0, by kind and then by number.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use spirv::{Decoration, Op};

use crate::front::spirv::text::{instructions, string};

/// The kinds, in the order of their bindings.
const KINDS: &str = "btus";
/// How slangc's warning of a register without a `[[vk::binding]]` starts.
const UNBOUND: &str = "shader parameter '";

/// A resource's group, index and name.
type Binding = (u32, u32, String);

/// Whether a warning of slangc's is about what is settled here.
pub(super) fn is_settled(warning: &str, is_renumbered: bool) -> bool {
    warning.contains("has a 'register' specified for D3D")
        || (is_renumbered && warning.starts_with("explicit binding for parameter"))
}

/// The kind of each resource that has only a register. slangc tells that nowhere but in its `log`.
fn kinds(log: &str) -> HashMap<&str, usize> {
    let kinds = log.lines().filter_map(|line| {
        let (name, rest) = line.split_once(UNBOUND)?.1.split_once('\'')?;
        let kind = KINDS.find(rest.split_once("-fvk-")?.1.chars().next()?)?;
        Some((name.strip_prefix("SLANG_parameterGroup_").unwrap_or(name), kind))
    });
    kinds.collect()
}

/// Each bound variable of `binary`, and the place of the word that holds its index.
pub(super) fn variables(binary: &[u32]) -> Vec<(usize, Binding)> {
    let (mut names, mut groups, mut indices) = (HashMap::new(), HashMap::new(), Vec::new());
    let mut end = 5;
    for (opcode, operands) in instructions(binary) {
        end += 1 + operands.len();
        match (Op::from_u32(opcode), operands) {
            (Some(Op::Name), &[id, ref name @ ..]) => drop(names.insert(id, string(name))),
            (Some(Op::Decorate), &[id, which, number]) => match Decoration::from_u32(which) {
                Some(Decoration::DescriptorSet) => _ = groups.insert(id, number),
                Some(Decoration::Binding) => indices.push((id, end - 1)),
                _ => {}
            },
            _ => {}
        }
    }
    let variables = indices.into_iter().map(|(id, at)| {
        let group = groups.get(&id).copied().unwrap_or(0);
        (at, (group, binary[at], names.remove(&id).unwrap_or_default()))
    });
    variables.collect()
}

/// Parts the registers that share a binding, in `binary` and among the `declared` ones. Says
/// whether any did.
pub(super) fn renumber(binary: &mut [u32], declared: &mut [Binding], log: &str) -> bool {
    let (kinds, variables) = (kinds(log), variables(binary));
    let kind = |name: &str| name.split('.').find_map(|part| kinds.get(part).copied());
    let (mut registers, mut taken) = (BTreeSet::new(), BTreeSet::new());
    for (group, index, name) in declared.iter().chain(variables.iter().map(|(_, it)| it)) {
        match kind(name) {
            Some(kind) => registers.insert((*group, kind, *index)),
            None => taken.insert((*group, *index)),
        };
    }
    let mut seen = taken.clone();
    let shared = registers.iter().filter(|&&(group, _, index)| !seen.insert((group, index)));
    let crowded: BTreeSet<u32> = shared.map(|&(group, ..)| group).collect();
    let mut moved = BTreeMap::new();
    for &group in &crowded {
        let free = (0..).filter(|&index| !taken.contains(&(group, index)));
        moved.extend(registers.iter().copied().filter(|it| it.0 == group).zip(free));
    }
    let index = |(group, index, name): &Binding| {
        kind(name).and_then(|kind| moved.get(&(*group, kind, *index)).copied()).unwrap_or(*index)
    };
    variables.iter().for_each(|(at, variable)| binary[*at] = index(variable));
    declared.iter_mut().for_each(|binding| binding.1 = index(binding));
    !crowded.is_empty()
}
