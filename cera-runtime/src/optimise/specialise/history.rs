//! What one pipeline has been launched with: which signatures repeat, and which words keep changing.

/// A signature earns a pipeline with this many launches. That is more than a decoder makes with one
/// position, and few enough that a sweep over sizes gains.
const REPEATS: u32 = 64;
/// Most kernels only ever see a few signatures, so the first ones need fewer launches.
const EARLY_REPEATS: u32 = 8;
const EARLY_SIGNATURES: u32 = 4;
/// A signature's count is forgotten once this many others were launched since. So a position does not
/// add up over many decodings.
const RECENT: usize = 64;
/// A word is dynamic once it has had more values than this…
const STEADY_VALUES: usize = 16;
/// …in this many new signatures, or in as many before them.
const EPOCH: u32 = 4096;

#[derive(Default)]
pub(super) struct History {
    /// The hashes of signatures that have no pipeline, and their launches. The latest is last.
    recent: Vec<(u64, u32)>,
    earned: u32,
    values: Vec<Vec<u32>>,
    /// One bit for each word, in this epoch and in the last.
    dynamic: [u64; 2],
    signatures: u32,
}

impl History {
    /// Counts a launch of `signature`, and returns its count.
    pub fn count(&mut self, signature: u64) -> u32 {
        let place = self.recent.iter().rposition(|&(other, _)| other == signature);
        let launches = 1 + place.map_or(0, |place| self.recent.remove(place).1);
        if self.recent.len() == RECENT {
            self.recent.remove(0);
        }
        self.recent.push((signature, launches));
        launches
    }

    /// Whether the signature that was counted last has earned a pipeline. Its count then starts anew.
    ///
    /// A software adapter compiles on the cores that run the kernels, so it has no early signatures.
    pub fn earns(&mut self, software: bool) -> bool {
        let needed =
            if software || self.earned >= EARLY_SIGNATURES { REPEATS } else { EARLY_REPEATS };
        let earns = self.recent.pop_if(|(_, launches)| *launches >= needed).is_some();
        self.earned = self.earned.saturating_add(earns.into());
        earns
    }

    /// Notes the words of a new signature. `followers` has, for each, the words that are computed from it.
    pub fn observe(&mut self, words: &[u32], followers: &[u64]) {
        self.signatures += 1;
        if self.signatures == EPOCH {
            (self.signatures, self.dynamic) = (0, [0, self.dynamic[0]]);
            self.values.clear();
        }
        self.values.resize(words.len(), Vec::new());
        for (index, (values, word)) in self.values.iter_mut().zip(words).enumerate() {
            match values.contains(word) {
                true => {}
                false if values.len() < STEADY_VALUES => values.push(*word),
                false => self.dynamic[0] |= 1 << index | followers[index],
            }
        }
    }

    /// One bit for each word that is better left dynamic.
    pub fn dynamic(&self) -> u64 {
        self.dynamic[0] | self.dynamic[1]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_position_that_returns_in_each_decoding_earns_nothing() {
        let mut history = History::default();
        for position in (0..100).cycle().take(10_000) {
            for _layer in 0..4 {
                history.count(position);
                assert!(!history.earns(false));
            }
        }
        assert_eq!(history.recent.len(), RECENT);
    }

    #[test]
    fn a_word_that_calms_down_is_steady_again() {
        let mut history = History::default();
        (0..100).for_each(|n| history.observe(&[n, 7, 7], &[0b100, 0, 0]));
        assert_eq!(history.dynamic(), 0b101);
        (0..2 * EPOCH).for_each(|n| history.observe(&[7, n, 7], &[0b100, 0, 0]));
        assert_eq!(history.dynamic(), 0b010);
    }
}
