//! GLSL, through shaderc's SPIR-V.
//!
//! The SPIR-V itself is stored, as text with one instruction a line, so reading needs no shaderc.

#[cfg(feature = "glsl")]
mod shaderc;
mod specialisation;

use naga::{AddressSpace, Module, StorageAccess, TypeInner};
use spirv::{ExecutionMode, Op};

#[cfg(feature = "glsl")]
pub(super) use self::shaderc::compile;
use self::specialisation::Specialisation;
use super::compiled::source_lines;
use super::ir::placed;
use super::line_map::{LineMap, Origin};
use crate::Diagnostic;
use crate::source::Span;
use crate::store::Output;

#[cfg(not(feature = "glsl"))]
pub(super) fn compile(
    file: &crate::source::SourceFile,
    _: &super::Options,
) -> Result<super::compiled::Draft, Diagnostic> {
    let path = file.path().display();
    Err(Diagnostic::error(format!(
        "{path} needs compiling, and this program was built without GLSL"
    ))
    .help("get it with `cargo install cargo-cera --features glsl`")
    .help("that links to the system's shaderc (Debian: libshaderc-dev), or builds it with CMake"))
}

/// SPIR-V's own limit. It leaves room for the ids that we add.
const MAX_ID_BOUND: u32 = 4_194_303;

/// One instruction of SPIR-V.
#[derive(Clone)]
struct Instruction {
    op: Op,
    operands: Vec<u32>,
    /// The line of GLSL that it was made of.
    line: Option<Span>,
}

/// The five words of the module's header, and its instructions.
fn read(output: &Output) -> Option<(Vec<u32>, Vec<Instruction>)> {
    let mut lines = output.compiled.code.lines().zip(source_lines(output)).map(|(text, line)| {
        let words = text.split(';').next()?.split_whitespace().map(|word| word.parse().ok());
        Some((words.collect::<Option<Vec<u32>>>()?, line))
    });
    let header = lines.next()??.0;
    let instructions = lines.map(|line| {
        let (words, line) = line?;
        let (&op, operands) = words.split_first()?;
        let op = Op::from_u32(op).filter(|&op| is_well_formed(op, operands))?;
        Some(Instruction { op, operands: operands.to_vec(), line })
    });
    matches!(header[..], [_, _, _, ..=MAX_ID_BOUND, _])
        .then_some((header, instructions.collect::<Option<_>>()?))
}

/// Whether an instruction has as many operands as naga takes on trust, and a length that fits.
fn is_well_formed(op: Op, operands: &[u32]) -> bool {
    match (op, operands) {
        (Op::ExecutionMode, &[_, mode, ref size @ ..])
            if mode == ExecutionMode::LocalSize as u32 =>
        {
            size.len() == 3
        }
        _ => operands.len() < u16::MAX.into(),
    }
}

/// The IR of shaderc's output.
pub(super) fn parse(output: &Output) -> Result<(Module, LineMap), Diagnostic> {
    let file = &output.files[0];
    let error = |message: String| placed(Diagnostic::error(message), file);
    let (mut words, instructions) =
        read(output).ok_or_else(|| error("its SPIR-V cannot be read".to_owned()))?;
    let (specialisation, instructions) =
        Specialisation::lower(instructions, &mut words[3]).map_err(|it| placed(it, file))?;

    let mut line_map = LineMap::default();
    for Instruction { op, operands, line } in instructions {
        line_map.push(words.len() * 4, Origin::Line(line));
        words.push((operands.len() as u32 + 1) << 16 | op as u32);
        words.extend(operands);
    }
    // The validator decides what is allowed, with a place in the source.
    let options = naga::front::spv::Options { strict_capabilities: false, ..Default::default() };
    let read = std::cell::Cell::new(0);
    let words = words.into_iter().inspect(|_| read.set(read.get() + 4));
    let mut module = naga::front::spv::Frontend::new(words, &options).parse().map_err(|cause| {
        let place = line_map.locate(naga::Span::new(read.get() - 1, read.get()));
        let message = format!("naga cannot read the SPIR-V that shaderc made: {cause}");
        placed(Diagnostic::error(message).label(place, ""), file)
    })?;
    specialisation.restore(&mut module).map_err(error)?;
    adapt_globals(&mut module);
    Ok((module, line_map))
}

fn adapt_globals(module: &mut Module) {
    for (_, global) in module.global_variables.iter_mut() {
        // WebGPU has no write-only buffers.
        if let AddressSpace::Storage { access } = &mut global.space {
            *access |= StorageAccess::LOAD;
        }
        // A block with no instance name goes by its only member, or else by its own name.
        let ty = &module.types[global.ty];
        if global.name.as_deref().is_none_or(str::is_empty) {
            global.name = match &ty.inner {
                TypeInner::Struct { members, .. } if members.len() == 1 => members[0].name.clone(),
                _ => ty.name.clone(),
            };
        }
    }
}
