//! What a window's loudness says about speech in it, before the model is asked.

/// -80 dB. What never reaches this level is silence.
const SILENCE: f32 = 1e-4;
/// Loudness is measured over blocks of 100 ms, which is shorter than a syllable.
const BLOCK: usize = 1600;
/// A shorter sound may be one long word.
const FEWEST_BLOCKS: usize = 20;
/// The blocks in which a sound starts and stops are only partly filled.
const PARTIAL_BLOCKS: usize = 2;
/// White, pink and brown noise stay within a factor of 1.5. Speech 5 dB below them gives 3.5.
const STEADY: f32 = 2.0;
/// The coefficients of one-pole low-passes at 300 Hz and 1.5 kHz, between which vowels are loudest.
const LOW: f32 = 0.11;
const HIGH: f32 = 0.45;

pub(super) fn is_silent(samples: &[f32]) -> bool {
    samples.iter().all(|sample| sample.abs() < SILENCE)
}

/// Whether all that is not silence has one level, as hiss or hum has, and speech never does.
pub(super) fn is_steady(samples: &[f32]) -> bool {
    let mut poles = [0.0f32; 3];
    let mut power_in_band = |&sample: &f32| {
        let mut rest = sample;
        for pole in &mut poles[..2] {
            *pole += LOW * (rest - *pole);
            rest -= *pole;
        }
        poles[2] += HIGH * (rest - poles[2]);
        poles[2] * poles[2]
    };
    let blocks = samples.chunks(BLOCK).filter(|block| !is_silent(block));
    let mut energies: Vec<f32> =
        blocks.map(|block| block.iter().map(&mut power_in_band).sum()).collect();
    energies.sort_by(f32::total_cmp);
    energies.len() >= FEWEST_BLOCKS
        && energies[energies.len() - 1] < STEADY * energies[PARTIAL_BLOCKS]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hiss(len: usize) -> Vec<f32> {
        (0..len).map(|i| 0.1 * (i as f64).powi(3).sin() as f32).collect()
    }

    #[test]
    fn noise_is_steady_until_a_syllable_stands_in_it_or_beside_it() {
        let noise = [vec![0.0; 5000], hiss(80_000), vec![0.0; 9000]].concat();
        assert!(is_steady(&noise));
        assert!(!is_steady(&hiss(20_000)) && !is_steady(&[]));

        for (start, height) in [(30_000, 0.1), (87_000, 0.01)] {
            let mut spoken = noise.clone();
            let syllable = spoken[start..][..3200].iter_mut().enumerate();
            syllable.for_each(|(i, sample)| *sample += height * (i as f32 * 0.25).sin());
            assert!(!is_steady(&spoken), "at {start}");
        }
    }
}
