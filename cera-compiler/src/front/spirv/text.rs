//! SPIR-V as it is stored: the header, then one instruction a line, as decimal words.

use spirv::Op;

use crate::front::compiled::source_lines;
use crate::front::stored::Output;
use crate::source::Span;

/// The name of a result.
pub(super) type Id = u32;

/// One instruction. Its result type and its result, if it has them, are its first operands.
pub(super) struct Instruction {
    pub op: Op,
    pub operands: Vec<u32>,
    /// The line of the source that it was made of.
    pub line: Option<Span>,
}

/// Whether stored `code` is SPIR-V.
pub(crate) fn is_spirv(code: &str) -> bool {
    code.starts_with(&format!("{} ", spirv::MAGIC_NUMBER))
}

/// The instructions of a stored output, unless it is damaged.
pub(super) fn read(output: &Output) -> Option<Vec<Instruction>> {
    let lines = output.compiled.code.lines().zip(source_lines(output));
    let instructions = lines.skip(1).map(|(text, line)| {
        let words = words(text)?;
        let (&op, operands) = words.split_first()?;
        Some(Instruction { op: Op::from_u32(op)?, operands: operands.to_vec(), line })
    });
    instructions.collect()
}

/// The numbers of one stored line.
pub(in crate::front) fn words(line: &str) -> Option<Vec<u32>> {
    line.split(';').next()?.split_whitespace().map(|word| word.parse().ok()).collect()
}

/// The string that `words` start with.
pub(in crate::front) fn string(words: &[u32]) -> String {
    let bytes = words.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0);
    String::from_utf8_lossy(&bytes.collect::<Vec<u8>>()).into_owned()
}

/// Each instruction of a compiler's `binary`: its opcode and its operands.
#[cfg(any(feature = "slang", feature = "glsl"))]
pub(in crate::front) fn instructions(binary: &[u32]) -> impl Iterator<Item = (u32, &[u32])> {
    let mut rest = binary.get(5..).unwrap_or_default();
    std::iter::from_fn(move || {
        let first = *rest.first()?;
        let (_, operands) = rest.split_off(..(first >> 16) as usize)?.split_first()?;
        Some((first & 0xffff, operands))
    })
}

/// The stored lines of `binary`. Its debug information becomes their places in the source, in the
/// file that `file_at` gives for each path that the compiler names.
#[cfg(any(feature = "slang", feature = "glsl"))]
pub(in crate::front) fn write(
    binary: &[u32],
    mut file_at: impl FnMut(&str) -> Option<usize>,
) -> Vec<(String, crate::store::SourceLine)> {
    let numbers = |words: &[u32]| words.iter().map(|word| format!("{word} ")).collect::<String>();
    let mut code = vec![(format!("{}; SPIR-V", numbers(&binary[..binary.len().min(5)])), None)];
    let mut strings = std::collections::HashMap::new();
    let prints = super::formats::Prints::find(instructions(binary));
    let (mut line, mut full) = (None, super::debug_info::DebugInfo::default());
    for (opcode, operands) in instructions(binary) {
        let op = Op::from_u32(opcode).unwrap_or(Op::Nop);
        if let Some((operands, place)) = prints.stored(op, operands) {
            let own = place.and_then(|(path, line)| Some((file_at(path)?, line)));
            code.push((format!("{opcode} {}; {op:?}", numbers(&operands)), own.or(line)));
            continue;
        }
        let Some((op, operands)) = full.simplify(op, operands) else { continue };
        match (op, &operands[..]) {
            (Op::String, &[id, ref text @ ..]) => drop(strings.insert(id, string(text))),
            (Op::Line, [file, number, ..]) => {
                let file = strings.get(file).and_then(|path| file_at(path));
                line = file.map(|file| (file, *number as usize));
            }
            (Op::NoLine, _) => line = None,
            (Op::Source | Op::SourceContinued | Op::SourceExtension | Op::ModuleProcessed, _) => {}
            _ => code.push((format!("{opcode} {}; {op:?}", numbers(&operands)), line)),
        }
    }
    code
}
