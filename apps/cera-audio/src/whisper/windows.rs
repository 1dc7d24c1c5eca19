//! Cuts a stream of samples into windows that the model can take, between words where possible.

use crate::Result;

/// A cut is sought in this last share of a window: 7.5 s of 30.
const SOUGHT: usize = 4;
/// Loudness is measured over blocks of 10 ms.
const BLOCK: usize = 160;
/// A pause is judged over this many blocks. It is longer than the silence inside a "t" or a "k".
const PAUSE: usize = 20;

/// A window of this share of the longest, or less, is not shortened.
const SHORTEST: usize = 8;

/// Holds one window and one sample, however long the stream is.
pub(super) struct Windows<F> {
    read: F,
    longest: usize,
    /// The most samples in the next window.
    limit: usize,
    held: Vec<f32>,
    start: u64,
}

impl<F: FnMut(usize) -> Result<Vec<f32>>> Windows<F> {
    /// `read(n)` gives the next `n` samples, or fewer at the end.
    pub fn new(longest: usize, read: F) -> Self {
        Self { read, longest, limit: longest, held: Vec::new(), start: 0 }
    }

    /// The next window, and the index of its first sample.
    pub fn next(&mut self) -> Result<Option<(u64, Vec<f32>)>> {
        // The extra sample tells a stream that ends with this window from one that goes on.
        self.held.extend((self.read)(self.longest + 1 - self.held.len())?);
        let limit = std::mem::replace(&mut self.limit, self.longest);
        let len = match self.held.len() {
            0 => return Ok(None),
            len if len <= limit => len,
            _ => quietest(&self.held[..limit]),
        };
        let start = self.start;
        self.start += len as u64;
        Ok(Some((start, self.held.drain(..len).collect())))
    }

    /// Takes back the latest `window`, to give at most half of it next. False if it is too short.
    pub fn shorten(&mut self, window: &[f32]) -> bool {
        let is_long = window.len() > self.longest / SHORTEST;
        if is_long {
            self.held.splice(..0, window.iter().copied());
            self.start -= window.len() as u64;
            self.limit = window.len() / 2;
        }
        is_long
    }
}

/// The middle of the quietest stretch near the end of `window`; of equally quiet ones, the last.
fn quietest(window: &[f32]) -> usize {
    let from = window.len() - window.len() / SOUGHT;
    let energy = |block: &[f32]| block.iter().map(|sample| sample * sample).sum();
    let blocks: Vec<f32> = window[from..].chunks_exact(BLOCK).map(energy).collect();
    let stretches = blocks.windows(PAUSE).map(|stretch| stretch.iter().sum::<f32>()).enumerate();
    let best = stretches.rev().min_by(|a, b| a.1.total_cmp(&b.1));
    best.map_or(window.len(), |(block, _)| from + (block + PAUSE / 2) * BLOCK)
}

#[cfg(test)]
mod tests {
    use super::*;
    use cera_kernels::pipeline::pieces_of;

    const SECOND: usize = 16_000;

    fn cut(samples: &[f32]) -> Vec<(u64, Vec<f32>)> {
        let mut windows = Windows::new(30 * SECOND, pieces_of(samples));
        std::iter::from_fn(|| windows.next().unwrap()).collect()
    }

    #[test]
    fn a_clip_that_fits_stays_whole() {
        assert!(cut(&[]).is_empty());
        for len in [1, 30 * SECOND] {
            assert!(cut(&vec![0.5; len]) == [(0, vec![0.5; len])]);
        }
    }

    #[test]
    fn cuts_fall_in_pauses_and_lose_nothing() {
        let mut samples: Vec<f32> = (0..70 * SECOND).map(|i| (i as f32 * 0.1).sin()).collect();
        let pauses = [25 * SECOND..25 * SECOND + 4000, 53 * SECOND..53 * SECOND + 4000];
        for pause in pauses.clone() {
            samples[pause].iter_mut().for_each(|sample| *sample *= 0.01);
        }
        // As short as the closure of a stop consonant.
        samples[28 * SECOND..][..1000].fill(0.0);

        let windows = cut(&samples);
        assert_eq!(windows.len(), 3);
        for ((start, _), pause) in windows[1..].iter().zip(pauses) {
            assert!(pause.contains(&(*start as usize)), "{start} is not in {pause:?}");
        }
        assert!(windows.into_iter().flat_map(|(_, window)| window).eq(samples));
    }
}
