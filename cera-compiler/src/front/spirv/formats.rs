//! What is stored of the prints in a compiler's SPIR-V.

use std::collections::{HashMap, HashSet};

use spirv::Op;

use super::print::SET;
use super::text::{Id, string};
use crate::front::print::ASSERT;

/// A path, as the compiler has it, and a line there.
type Place<'a> = (&'a str, usize);

/// What a compiler's SPIR-V has for its prints. Their formats are the only strings that are stored.
///
/// An assert of Slang's has a path after its format and a line after its condition. Both become
/// its place, so that no path of this machine is stored.
#[derive(Default)]
pub(super) struct Prints {
    set: Option<Id>,
    strings: HashMap<Id, String>,
    formats: HashSet<Id>,
    constants: HashMap<Id, u32>,
}

impl Prints {
    pub fn find<'a>(instructions: impl Iterator<Item = (u32, &'a [u32])>) -> Self {
        let mut prints = Prints::default();
        for (opcode, operands) in instructions {
            match (Op::from_u32(opcode), operands) {
                (Some(Op::ExtInstImport), &[id, ref name @ ..]) if string(name) == SET => {
                    prints.set = Some(id);
                }
                _ if prints.set.is_none() => {}
                (Some(Op::String), &[id, ref text @ ..]) => {
                    prints.strings.insert(id, string(text));
                }
                (Some(Op::Constant), &[_, id, value]) => {
                    prints.constants.insert(id, value);
                }
                (Some(Op::ExtInst), &[_, _, set, _, format, ..]) if Some(set) == prints.set => {
                    prints.formats.insert(format);
                }
                _ => {}
            }
        }
        prints
    }

    /// The path in the string `id`, if that is the format of an assert of Slang's.
    fn path(&self, id: Id) -> Option<&str> {
        self.strings.get(&id)?.strip_prefix(ASSERT).filter(|path| !path.is_empty())
    }

    /// The operands to store and the place, for a format or an assert of Slang's.
    pub fn stored(&self, op: Op, operands: &[u32]) -> Option<(Vec<u32>, Option<Place<'_>>)> {
        match (op, operands) {
            (Op::String, &[id, ..]) if self.path(id).is_some() => {
                let mut bytes = ASSERT.as_bytes().to_vec();
                bytes.resize((bytes.len() + 1).next_multiple_of(4), 0);
                let words = bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word));
                Some(([id].into_iter().chain(words).collect(), None))
            }
            (Op::String, [id, ..]) if self.formats.contains(id) => Some((operands.to_vec(), None)),
            (Op::ExtInst, &[_, _, set, _, format, _, line]) if Some(set) == self.set => {
                let place = (self.path(format)?, *self.constants.get(&line)? as usize);
                Some((operands[..6].to_vec(), Some(place)))
            }
            _ => None,
        }
    }
}
