//! `NonSemantic.Shader.DebugInfo`, which slangc writes for a trace. Only its lines are of use.

use std::collections::HashMap;

use spirv::Op;

use super::text::{Id, string};

/// The numbers of its instructions.
const SCOPE: u32 = 23;
const SOURCE: u32 = 35;
const LINE: u32 = 103;
const NO_LINE: u32 = 104;

#[derive(Default)]
pub(super) struct DebugInfo {
    set: Option<Id>,
    /// The value of each integer constant, and the string with the path of each source.
    known: HashMap<Id, u32>,
}

impl DebugInfo {
    /// The next instruction as it would be with plain debug information, if there would be one.
    pub fn simplify(&mut self, op: Op, operands: &[u32]) -> Option<(Op, Vec<u32>)> {
        match (op, operands) {
            (Op::ExtInstImport, &[id, ref name @ ..])
                if string(name).starts_with("NonSemantic.Shader.DebugInfo") =>
            {
                self.set = Some(id)
            }
            (Op::Constant, &[_, id, value]) => _ = self.known.insert(id, value),
            (Op::ExtInst, &[_, id, set, number, ref rest @ ..]) if Some(set) == self.set => {
                return match (number, rest) {
                    (SOURCE, &[path, ..]) => {
                        self.known.insert(id, path);
                        None
                    }
                    (LINE, [source, line, ..]) => {
                        Some((Op::Line, vec![*self.known.get(source)?, *self.known.get(line)?]))
                    }
                    // A scope starts each block, which is on no line of the block before it.
                    (SCOPE | NO_LINE, _) => Some((Op::NoLine, Vec::new())),
                    _ => None,
                };
            }
            _ => {}
        }
        Some((op, operands.to_vec()))
    }
}
