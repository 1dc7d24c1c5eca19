//! Barriers, and fences, which WGSL lacks.
//!
//! A fence orders one invocation's accesses and waits for nobody. Another invocation can tell only
//! if the two meet: at a barrier, or where one reads the other's atomic or volatile write. So:
//!
//! 1. every barrier also covers the memory that any fence of the module does;
//! 2. a fence is dropped if nothing meets in the second way, or if a barrier stands right beside it;
//! 3. any other fence becomes a barrier where all invocations reach it, and is refused elsewhere.

use std::collections::{BTreeSet, HashSet};

use spirv::{Decoration, MemorySemantics, Op, Scope, StorageClass};

use super::Translator;
use super::flow::successors;
use super::refusal::{self, Result, damaged};
use super::text::{Id, Instruction};

/// The instructions of a block before one, and from that one on.
pub(super) type Around<'i> = (&'i [Instruction], &'i [Instruction]);

/// Each kind of memory, and WGSL's barrier for it.
const KINDS: [(MemorySemantics, StorageClass, &str); 3] = [
    (MemorySemantics::UNIFORM_MEMORY, StorageClass::StorageBuffer, "storageBarrier();"),
    (MemorySemantics::WORKGROUP_MEMORY, StorageClass::Workgroup, "workgroupBarrier();"),
    (MemorySemantics::IMAGE_MEMORY, StorageClass::UniformConstant, "textureBarrier();"),
];

impl Translator<'_> {
    /// Translates a barrier or a fence, or says that `op` is none.
    pub(super) fn barrier(&mut self, op: Op, operands: &[u32], around: Around<'_>) -> Result<bool> {
        match (op, operands) {
            (Op::ControlBarrier, &[scope, _, semantics]) => {
                if self.module.integer(scope) == Some(Scope::Subgroup as u32) {
                    self.body.push("subgroupBarrier();");
                } else {
                    let fenced = MemorySemantics::from_bits_retain(self.known.fenced);
                    self.wait(self.semantics(semantics)? | fenced);
                }
            }
            (Op::MemoryBarrier, &[_, semantics]) => {
                let semantics = self.semantics(semantics)?;
                self.found.fenced |= semantics.bits();
                if !self.is_beside_barrier(around) {
                    self.fence(op, semantics)?;
                }
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Runs `operation`, an atomic one, between the fences that its `semantics` stand for.
    pub(super) fn ordered_atomic(
        &mut self,
        op: Op,
        semantics: Id,

        operation: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let semantics = self.semantics(semantics)?;
        let both = MemorySemantics::ACQUIRE_RELEASE | MemorySemantics::SEQUENTIALLY_CONSISTENT;
        if semantics.intersects(both | MemorySemantics::RELEASE) {
            self.fence(op, semantics)?;
        }
        operation(self)?;
        if semantics.intersects(both | MemorySemantics::ACQUIRE) {
            self.fence(op, semantics)?;
        }
        Ok(())
    }

    fn semantics(&self, id: Id) -> Result<MemorySemantics> {
        self.module.integer(id).map(MemorySemantics::from_bits_retain).ok_or_else(damaged)
    }

    /// A barrier for those kinds of memory that the module writes.
    fn wait(&mut self, semantics: MemorySemantics) {
        let is_written =
            |class| self.known.written.iter().any(|id| self.module.variables[id].class == class);
        let kinds =
            KINDS.iter().filter(|&&(kind, class, _)| semantics.contains(kind) && is_written(class));
        let mut barriers: Vec<&str> = kinds.map(|&(.., barrier)| barrier).collect();
        barriers.extend(barriers.is_empty().then_some("workgroupBarrier();"));
        barriers.into_iter().for_each(|barrier| self.body.push(barrier));
    }

    fn fence(&mut self, op: Op, semantics: MemorySemantics) -> Result<()> {
        if !self.can_be_observed(semantics) {
            return Ok(());
        }
        if !self.body.is_entry || self.body.depth() > 0 || self.body.may_have_returned {
            return Err(refusal::misuse(op, "as a fence for atomics, in a branch, a loop or a function,")
                .help("put a barrier right after it where all invocations reach it, or split the kernel in two"));
        }
        self.wait(semantics);
        Ok(())
    }

    /// Whether one variable can signal to another invocation that data in this memory is ready.
    fn can_be_observed(&self, semantics: MemorySemantics) -> bool {
        let known = &self.known;
        let is_shared = |&id: &Id| {
            self.module.variables[&id].class == StorageClass::Workgroup
                || known.atomic.contains_key(&id)
                || [Decoration::Coherent, Decoration::Volatile]
                    .iter()
                    .any(|&it| self.is_qualified(id, it))
        };
        let polled = known.read.iter().filter(|id| {
            let is_buffer = self.module.variables[id].class != StorageClass::Workgroup;
            is_buffer && self.is_qualified(**id, Decoration::Volatile)
        });
        let signals: BTreeSet<&Id> = known.observed.iter().chain(polled).collect();
        let is_covered = |id: &Id| {
            KINDS.iter().any(|&(kind, class, _)| {
                semantics.contains(kind) && self.module.variables[id].class == class
            })
        };
        let mut data = known.written.iter().filter(|id| is_covered(id) && is_shared(id));
        !signals.is_empty()
            && data.any(|id| known.read.contains(id) || (signals.contains(id) && signals.len() > 1))
    }

    /// Whether no shared memory is used between a fence and the barrier before it, or else between
    /// the fence and a barrier or the kernel's end, on every path.
    fn is_beside_barrier(&self, (before, after): Around<'_>) -> bool {
        // Whether it is a barrier, or `None` if it has nothing to do with other invocations.
        let meets = |it: &Instruction| {
            let is_shared = |at: usize| {
                let class =
                    it.operands.get(at).and_then(|pointer| self.module.classes.get(pointer));
                matches!(class, Some(StorageClass::Workgroup | StorageClass::StorageBuffer))
            };
            let name = format!("{:?}", it.op);
            match it.op {
                Op::ControlBarrier => Some(true),
                Op::Return | Op::ReturnValue => Some(self.body.is_entry),
                Op::Load => is_shared(2).then_some(false),
                Op::Store => is_shared(0).then_some(false),
                Op::FunctionCall | Op::CopyMemory | Op::ImageRead | Op::ImageWrite => Some(false),
                _ => name.starts_with("Atomic").then_some(false),
            }
        };
        if before.iter().rev().find_map(meets) == Some(true) {
            return true;
        }
        let Some(function) = self.module.functions.get(&self.body.function) else { return false };
        let (mut pending, mut seen) = (vec![after], HashSet::new());
        while let Some(code) = pending.pop() {
            match code.iter().find_map(meets) {
                Some(true) => {}
                Some(false) => return false,
                None => pending.extend(
                    successors(code)
                        .filter(|&next| seen.insert(next))
                        .filter_map(|next| function.blocks.get(&next).copied()),
                ),
            }
        }
        true
    }
}
