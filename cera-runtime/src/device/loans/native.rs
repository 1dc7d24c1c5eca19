//! Refuses work that would overtake a pass which is not submitted yet.
//!
//! wgpu does not tell when a pass is submitted, but it does keep alive what the pass uses. So each
//! loan has a *token*, a tiny buffer that goes into every pass that takes the loan. A pass holds it
//! until it is dropped or has finished running, and mapping it shows whether it is in a submission.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use foldhash::HashMap;
use wgpu::BufferUsages;

use super::Use;
use crate::device::{Device, wait_for};
use crate::error::{Misuse, Result};

#[derive(Default)]
pub(crate) struct Loans {
    /// By the resource, and by whether the passes write it.
    tokens: HashMap<(u64, bool), Token>,
    /// How many were left when those that no pass holds were last dropped.
    kept: usize,
}

impl Loans {
    /// Notes that `pass` makes these `uses`.
    pub fn lend<'a>(
        &mut self,
        device: &Device,
        pass: &mut wgpu::ComputePass<'_>,
        uses: impl Iterator<Item = Use<'a>> + Clone,
    ) -> Result<()> {
        if self.tokens.len() > 2 * self.kept + 64 {
            self.tokens.retain(|_, token| token.holders() > 0);
            self.kept = self.tokens.len();
        }
        for used in uses.clone() {
            if let Entry::Vacant(place) = self.tokens.entry((used.key, used.writes)) {
                let usage = BufferUsages::MAP_WRITE | BufferUsages::COPY_SRC;
                place.insert(Token(device.create_buffer(used.place.subject, usage, 4, &[])?));
            }
        }
        let tokens = uses.map(|used| wgpu::BufferTransition {
            buffer: &self.tokens[&(used.key, used.writes)].0,
            state: wgpu::BufferUses::COPY_SRC,
        });
        pass.transition_resources(tokens, std::iter::empty());
        Ok(())
    }

    /// Checks that these `uses` can be queued now.
    #[inline]
    pub fn check<'a>(
        &mut self,
        device: &Device,
        uses: impl Iterator<Item = Use<'a>>,
    ) -> Result<()> {
        if self.tokens.is_empty() {
            return Ok(());
        }
        for used in uses {
            for loan in used.conflicts() {
                let Some(token) = self.tokens.get(&loan) else { continue };
                if token.is_unsubmitted(device)? {
                    return used.place.refuse(Misuse::Unsubmitted);
                }
                self.tokens.remove(&loan);
            }
        }
        Ok(())
    }
}

struct Token(wgpu::Buffer);

impl Token {
    /// Whether a pass that holds it may still be submitted.
    fn is_unsubmitted(&self, device: &Device) -> Result<bool> {
        match self.holders() {
            0 => Ok(false),
            // This is each frame of a program that encodes, submits and writes, so it must not wait.
            1 if self.is_running() => Ok(false),
            _ => wait_for(&device.raw, None).map(|()| self.holders() > 0),
        }
    }

    /// The references to it, but for our own. A command buffer has one.
    fn holders(&self) -> usize {
        #[cfg(feature = "cpu")]
        if let Some(buffer) = self.0.as_custom::<crate::device::cpu::Buffer>() {
            return buffer.holders();
        }
        // SAFETY: counting changes nothing of the buffer's state.
        let core = unsafe { self.0.as_core() };
        core.map_or(0, |core| Arc::strong_count(&core) - 2)
    }

    /// Whether it is in a submission that wgpu has not seen end.
    fn is_running(&self) -> bool {
        // SAFETY: the mapping is cancelled at once, which leaves the buffer as wgpu knows it: unmapped.
        let Some(core) = (unsafe { self.0.as_core() }) else { return false };
        let waits_for = core.map_async(wgpu::MapMode::Write, 0, None, None);
        core.unmap();
        waits_for.is_some_and(|submission| submission != 0)
    }
}
