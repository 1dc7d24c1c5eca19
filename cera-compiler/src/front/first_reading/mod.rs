//! GLSL as the first release read it, with naga's SPIR-V reader. Nothing of it runs.
//!
//! A stored proof knows its kernel by the WGSL that was written of it. So this is needed to tell
//! that a proof of that release is about a GLSL kernel, and for nothing else.

mod specialisation;

use naga::{AddressSpace, Module, StorageAccess, TypeInner};
use spirv::{Decoration, GlslStd450Op, Op};

use self::specialisation::Specialisation;

#[derive(Clone)]
struct Instruction {
    op: Op,
    operands: Vec<u32>,
}

/// The IR of stored SPIR-V, unless it holds something that was misread: no proof of that counts.
pub(crate) fn first_reading(code: &str) -> Option<Module> {
    let mut lines = code.lines().map(super::spirv::text::words);
    let mut words = lines.next()??;
    let instructions = lines.map(|line| {
        let (op, operands) = line.as_ref()?.split_first()?;
        Some(Instruction { op: Op::from_u32(*op)?, operands: operands.to_vec() })
            .filter(is_read_rightly)
    });
    let next_id = words.get_mut(3).filter(|bound| **bound < 1 << 22)?;
    let (specialisation, instructions) =
        Specialisation::lower(instructions.collect::<Option<_>>()?, next_id)?;
    for Instruction { op, operands } in instructions {
        words.push(u32::from(u16::try_from(operands.len() + 1).ok()?) << 16 | op as u32);
        words.extend(operands);
    }
    let options = naga::front::spv::Options { strict_capabilities: false, ..Default::default() };
    let mut module = naga::front::spv::Frontend::new(words.into_iter(), &options).parse().ok()?;
    specialisation.restore(&mut module)?;
    for (_, global) in module.global_variables.iter_mut() {
        if let AddressSpace::Storage { access } = &mut global.space {
            *access |= StorageAccess::LOAD;
        }
        let ty = &module.types[global.ty];
        if global.name.as_deref().is_none_or(str::is_empty) {
            global.name = match &ty.inner {
                TypeInner::Struct { members, .. } if members.len() == 1 => members[0].name.clone(),
                _ => ty.name.clone(),
            };
        }
    }
    crate::ir::validate(&module).is_ok().then_some(module)
}

fn is_read_rightly(it: &Instruction) -> bool {
    match (it.op, &it.operands[..]) {
        // A compare-exchange was one try, and is a loop.
        (Op::SMod | Op::Switch | Op::AtomicCompareExchange, _) => false,
        (Op::ExtInst, &[_, _, _, function, ..]) => function != GlslStd450Op::FindUMsb as u32,
        (Op::MemberDecorate, &[_, _, decoration, ..]) => decoration != Decoration::RowMajor as u32,
        _ => true,
    }
}
