//! Changes the rate of a stream of samples.

use cera_kernels::pipeline::check_range;
use rubato::audioadapter_buffers::direct::InterleavedSlice;
use rubato::{Fft, FixedSync, Resampler as _};

use crate::{Error, Result};

/// The filter grows with the rates, so a nonsensical one would exhaust memory.
const RATES: std::ops::RangeInclusive<u32> = 100..=1_536_000;
/// The filter's least length, in samples of the lower rate. It sets how steep the cut-off is.
const FILTER_LEN: usize = 512;

/// A resampler whose output lines up with its input, and is `ceil(length * to / from)` long.
pub(super) struct Resampler {
    filter: Fft<f32>,
    from: u64,
    to: u64,
    /// Input that does not yet fill a chunk.
    waiting: Vec<f32>,
    /// Output that is still to be dropped, to undo the filter's delay.
    delay: usize,
    taken: u64,
    given: u64,
}

impl Resampler {
    pub(super) fn new(from: u32, to: u32) -> Result<Self> {
        check_range("the rate to resample from", from, RATES)?;
        check_range("the rate to resample to", to, RATES)?;
        // The delay is half a chunk. Even chunks on both sides make it a whole number of samples.
        let common = greatest_common_divisor(from, to);
        let repeats = FILTER_LEN.div_ceil((from.min(to) / common) as usize).next_multiple_of(2);
        let chunk = repeats * (from / common) as usize;
        let filter =
            Fft::new(from as usize, to as usize, chunk, 1, FixedSync::Both).map_err(failure)?;
        let delay = filter.output_delay();
        let (from, to) = (from.into(), to.into());
        Ok(Self { filter, from, to, waiting: Vec::new(), delay, taken: 0, given: 0 })
    }

    /// Takes more input, and appends the output that it completes.
    pub(super) fn push(&mut self, samples: &[f32], output: &mut Vec<f32>) -> Result<()> {
        self.taken += samples.len() as u64;
        self.waiting.extend(samples);
        while self.waiting.len() >= self.filter.input_frames_next() {
            self.convert_chunk(output)?;
        }
        Ok(())
    }

    /// Appends the rest of the output.
    pub(super) fn finish(&mut self, output: &mut Vec<f32>) -> Result<()> {
        while self.given < self.owed() {
            self.waiting.resize(self.filter.input_frames_next(), 0.0);
            self.convert_chunk(output)?;
        }
        Ok(())
    }

    fn owed(&self) -> u64 {
        (self.taken * self.to).div_ceil(self.from)
    }

    fn convert_chunk(&mut self, output: &mut Vec<f32>) -> Result<()> {
        let chunk = self.filter.input_frames_next();
        let input = InterleavedSlice::new(&self.waiting[..chunk], 1, chunk).map_err(failure)?;
        let converted = self.filter.process(&input, None).map_err(failure)?.take_data();
        self.waiting.drain(..chunk);

        let dropped = self.delay.min(converted.len());
        self.delay -= dropped;
        let kept = ((converted.len() - dropped) as u64).min(self.owed() - self.given);
        output.extend(&converted[dropped..][..kept as usize]);
        self.given += kept;
        Ok(())
    }
}

fn failure(error: impl std::fmt::Display) -> Error {
    Error::Setting(format!("cannot resample: {error}"))
}

fn greatest_common_divisor(a: u32, b: u32) -> u32 {
    if b == 0 { a } else { greatest_common_divisor(b, a % b) }
}
