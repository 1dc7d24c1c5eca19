//! Takes a stream of samples to its spectrum and back, a block of frames at a time.
//!
//! A sample is the sum of several frames, so a block also needs the last few of the block before.
//! Those are carried over as that block edited them. Each frame thus enters the result in one form
//! only, and blocks that are edited differently fade into each other.
//!
//! ```text
//! analysed and edited  |  earlier  |        own        | context |
//! synthesised          |  carried  |        own        |
//! handed out                       |        own        |
//! ```

use std::ops::Range;

use cera_runtime::Buffer;

use crate::pipeline::{pieces_of, until_failure};
use crate::{Error, Framing, Result, Runner, Spectrum, Stft, tables};

/// The least sum of squared window values that synthesis divides by.
const LEAST_ENERGY: f32 = 1e-4;

/// Where blocks end, in frames.
#[derive(Clone, Copy)]
pub(crate) struct Blocking {
    /// A block's own frames.
    pub frames: usize,
    /// How many more the last block may have.
    pub slack: usize,
    /// How far the edit looks to each side of a frame.
    pub context: usize,
}

impl Stft {
    /// Takes a signal to its spectrum and back. The result has the same length and alignment.
    pub fn roundtrip(&self, run: &Runner, samples: &[f32]) -> Result<Vec<f32>> {
        self.filter(run, samples, |_| Ok(()))
    }

    /// A [`roundtrip`](Self::roundtrip) in which `edit` changes the spectrum on the GPU.
    ///
    /// It is called once for each block. A block starts with the last few frames of the one before,
    /// and for those the earlier edit counts.
    ///
    /// ```
    /// # use cera_kernels::{Framing, Runner, Stft};
    /// # let gpu = cera_runtime::Gpu::new()?;
    /// let (stft, run) = (Stft::new(&gpu, Framing::default())?, Runner::new(&gpu));
    /// let muted = stft.filter(&run, &[0.5; 100], |spectrum| Ok(gpu.clear(&mut spectrum.values)?))?;
    /// assert_eq!(muted, [0.0; 100]);
    /// # Ok::<(), cera_kernels::Error>(())
    /// ```
    pub fn filter(
        &self,
        run: &Runner,
        samples: &[f32],
        edit: impl FnMut(&mut Spectrum) -> Result<()>,
    ) -> Result<Vec<f32>> {
        joined(self.filter_pieces(run, pieces_of(samples), edit)?, samples.len())
    }

    /// [`filter`](Self::filter) for a signal of any length, in the memory of one block.
    ///
    /// `read(n)` gives the next `n` samples, or fewer at the end. The iterator ends after an error.
    pub fn filter_pieces<'a>(
        &'a self,
        run: &'a Runner,
        read: impl FnMut(usize) -> Result<Vec<f32>>,
        edit: impl FnMut(&mut Spectrum) -> Result<()>,
    ) -> Result<impl Iterator<Item = Result<Vec<f32>>>> {
        let frames = run.block_len(self.floats_per_frame());
        self.filter_blocks(run, Blocking { frames, slack: 0, context: 0 }, read, edit)
    }

    pub(crate) fn filter_blocks<'a>(
        &'a self,
        run: &'a Runner<'a>,
        blocking: Blocking,
        mut read: impl FnMut(usize) -> Result<Vec<f32>>,
        mut edit: impl FnMut(&mut Spectrum) -> Result<()>,
    ) -> Result<impl Iterator<Item = Result<Vec<f32>>>> {
        check_overlap(self.framing())?;
        let mut stream = Stream {
            stft: self,
            run,
            blocking,
            held: Vec::new(),
            has_ended: false,
            first: 0,
            carried: None,
        };
        Ok(until_failure(move || stream.next(&mut read, &mut edit)))
    }
}

/// All of `pieces`, which come to `len` samples.
pub(crate) fn joined(
    pieces: impl Iterator<Item = Result<Vec<f32>>>,
    len: usize,
) -> Result<Vec<f32>> {
    let mut samples = Vec::with_capacity(len);
    for piece in pieces {
        samples.extend(piece?);
    }
    Ok(samples)
}

struct Stream<'a> {
    stft: &'a Stft,
    run: &'a Runner<'a>,
    blocking: Blocking,
    /// The samples that are still needed. Frames are counted from the one centred on the first.
    held: Vec<f32>,
    has_ended: bool,
    /// The next block's first own frame.
    first: usize,
    /// The edited frames before `first` that reach into its samples.
    carried: Option<Buffer<f32>>,
}

impl Stream<'_> {
    fn next(
        &mut self,
        read: impl FnOnce(usize) -> Result<Vec<f32>>,
        edit: impl FnOnce(&mut Spectrum) -> Result<()>,
    ) -> Result<Option<Vec<f32>>> {
        let Self { stft, run, first, blocking: Blocking { frames, slack, context }, .. } = *self;
        let (n_fft, hop) = (stft.framing().n_fft as usize, stft.framing().hop as usize);
        if !self.has_ended {
            // So much that no frame of this block sees the end of what is held, unless it is real.
            let needed = (first + frames + slack + context) * hop + n_fft + 1;
            let wanted = needed.saturating_sub(self.held.len());
            let piece = read(wanted)?;
            self.has_ended = piece.len() < wanted;
            self.held.extend(piece);
        }

        // Synthesis gives `hop` samples a frame, and starts this early.
        let padding = n_fft / 2;
        let signal = padding..padding + self.held.len();
        let n_frames = signal.end.div_ceil(hop);
        let own = match n_frames - first {
            0 => return Ok(None),
            left if left <= frames + slack => first..n_frames,
            _ => first..first + frames,
        };
        let overlapping = (n_fft - 1) / hop;
        let earlier = overlapping.max(context);
        let seen = first.saturating_sub(earlier)..n_frames.min(own.end + context);

        let mut spectrum = stft.analyse(run, &self.held, seen.clone())?;
        edit(&mut spectrum)?;
        self.carry(&mut spectrum, own.start - seen.start..own.end - seen.start, overlapping)?;
        let out = stft.inverse(run, &spectrum)?;
        let [start, end] = [own.start, own.end]
            .map(|frame| (frame * hop).clamp(signal.start, signal.end) - seen.start * hop);
        let piece = match start < end {
            true => run.stage("download", |gpu| Ok(gpu.download(&out.slice(start..end)?)?))?,
            false => Vec::new(),
        };

        // Mirrored at the signal's end, a frame reaches back by less than two lengths.
        self.first = own.end.min(earlier + (2 * n_fft + 2).div_ceil(hop));
        self.held.drain(..(own.end - self.first) * hop);
        Ok(Some(piece))
    }

    /// Puts the carried frames before `own`, and keeps the last `count` for the next block.
    fn carry(&mut self, spectrum: &mut Spectrum, own: Range<usize>, count: usize) -> Result<()> {
        let (gpu, floats) = (self.run.gpu(), 2 * self.stft.framing().n_bins() as usize);
        if let Some(carried) = &self.carried {
            let end = own.start * floats;
            gpu.copy(carried, &mut spectrum.values.slice_mut(end - carried.len()..end)?)?;
        }
        let last = own.end.saturating_sub(count) * floats..own.end * floats;
        let carried = self.carried.insert(gpu.scratch(last.len())?);
        Ok(gpu.copy(&spectrum.values.slice(last)?, carried)?)
    }
}

/// Refuses a hop that leaves samples which no window covers well enough to recover them.
fn check_overlap(Framing { n_fft, hop }: Framing) -> Result<()> {
    let window = tables::hann(n_fft);
    let energy =
        |phase| window.iter().skip(phase).step_by(hop as usize).map(|w| w * w).sum::<f32>();
    if (0..hop as usize).all(|phase| energy(phase) >= LEAST_ENERGY) {
        return Ok(());
    }
    Err(Error::Setting(format!(
        "frames of {n_fft} samples with a hop of {hop} overlap too little to be joined again; \
         try a hop of {}",
        n_fft / 2
    )))
}
