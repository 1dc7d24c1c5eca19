//! Faults that only the device can find, and their way to the host.
//!
//! A shader of ours raises the alarm: it counts up, and leaves a ticket that the host gave it. Each
//! download and wait reads the alarm behind the work before it, once any shader may raise it.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};

use wgpu::BufferUsages;

use super::{Device, Range, lock};
use crate::error::{Error, Result};

/// The alarm as a shader declares it. `two` is what it says, which no compiler can know.
pub(crate) const ALARM_WGSL: &str =
    "struct CeraAlarm { raised: atomic<u32>, ticket: atomic<u32>, count: atomic<u32>, two: u32 }";
/// Its words before anything has raised it.
pub(crate) const QUIET: [u32; 4] = [0, 0, 0, 2];

#[derive(Default)]
pub(crate) struct Alarm {
    memory: OnceLock<Range>,
    /// The error of each ticket.
    tickets: Mutex<Vec<Error>>,
    /// How often it had been raised when it was last reported.
    reported: AtomicU32,
}

impl Alarm {
    /// Its memory, if any shader has it.
    pub fn armed(&self) -> Option<&Range> {
        self.memory.get()
    }

    /// Its memory, for a shader to bind.
    pub fn arm(&self, device: &Device, subject: &str) -> Result<&Range> {
        if let Some(memory) = self.armed() {
            return Ok(memory);
        }
        let (usage, quiet) =
            (BufferUsages::STORAGE | BufferUsages::COPY_SRC, bytemuck::bytes_of(&QUIET));
        let buffer = device.create_buffer(subject, usage, quiet.len() as u64, &[quiet])?;
        Ok(self.memory.get_or_init(|| Range::whole(buffer)))
    }

    /// The ticket that stands for `error`. A limit's `needs` will be the `count` left with it.
    pub fn ticket(&self, error: Error) -> u32 {
        let mut tickets = lock(&self.tickets);
        let known = tickets.iter().position(|other| *other == error);
        known.unwrap_or_else(|| {
            tickets.push(error);
            tickets.len() - 1
        }) as u32
    }

    /// Gives the error in these words of the alarm, unless it has been given before.
    pub fn report(&self, words: &[u32]) -> Result<()> {
        let &[raised, ticket, count, _] = words else { return Ok(()) };
        let is_new = |reported: u32| raised.wrapping_sub(reported).cast_signed() > 0;
        let update = |reported| is_new(reported).then_some(raised);
        if self.reported.fetch_update(Relaxed, Relaxed, update).is_err() {
            return Ok(());
        }
        let mut error = lock(&self.tickets).get(ticket as usize).cloned();
        if let Some(Error::Limit { needs, .. }) = &mut error {
            *needs = count.into();
        }
        error.map_or(Ok(()), Err)
    }
}
