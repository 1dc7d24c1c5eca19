//! Which of the decoder's attempts at a window to believe, if any.
//!
//! Whisper fails in two ways: it makes up words for noise, and it falls into loops. Three measures
//! tell, with the thresholds of OpenAI's implementation: the probability of the "no speech" token,
//! the mean log-probability of the text's tokens, and how well the text compresses.
//!
//! 1. The greedy attempt stands, unless the window is noise or the text repeats itself.
//! 2. If it does, tokens are drawn at rising temperatures, until a text is likely and does not repeat.
//! 3. If none is, people may have said the same thing again and again, or their script compresses
//!    well. So the first text stands that is likely and no endless loop. Failing that, the greedy
//!    one does, unless it is a loop: then the likeliest that does not repeat.
//!
//! A text that is only unlikely is not tried again, as a random draw seldom beats the greedy one.

use std::io;

use flate2::Compression;
use flate2::bufread::ZlibEncoder;

use crate::Result;

const RETRY_TEMPERATURES: [f32; 5] = [0.2, 0.4, 0.6, 0.8, 1.0];
/// A text whose tokens have a lower mean log-probability is a guess.
const LIKELY: f32 = -1.0;
/// Above this probability of "no speech", a guess is taken for noise.
const NO_SPEECH: f32 = 0.6;
/// The same for a sound of steady level. Noise that stops before the window does is rated this low.
const NO_SPEECH_IF_STEADY: f32 = 0.2;
/// A text that compresses by more than this repeats itself.
const REPEATS: f32 = 2.4;

/// One pass of the decoder over a window.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Attempt {
    /// What follows the prompt, without the end token.
    pub tokens: Vec<u32>,
    pub text: String,
    /// Whether the model chose the end token.
    pub has_ended: bool,
    /// The sum over the tokens, the end token included.
    pub log_probability: f32,
    pub temperature: f32,
}

impl Attempt {
    /// Whether `text` repeats so much that no script explains it.
    pub fn is_a_loop(text: &str) -> bool {
        compression_ratio(text) > 2.0 * REPEATS
    }

    pub fn mean_log_probability(&self) -> f32 {
        self.log_probability / (self.tokens.len() + 1) as f32
    }

    /// Whether the text is likely, and has the look of speech that went on when the positions ran out.
    pub fn is_cut_off(&self) -> bool {
        !self.has_ended && self.is_credible()
    }

    pub fn is_likely(&self) -> bool {
        self.mean_log_probability() >= LIKELY
    }

    fn repeats(&self) -> bool {
        compression_ratio(&self.text) > REPEATS
    }

    fn is_credible(&self) -> bool {
        self.is_likely() && (self.has_ended || !Self::is_a_loop(&self.text))
    }
}

/// The attempt that stands, and whether it is speech. `attempt` decodes at a temperature, and
/// `no_speech` is the probability of that token. `is_steady` is asked only where it could matter.
pub(super) fn settle(
    no_speech: f32,
    is_steady: impl FnOnce() -> bool,
    mut attempt: impl FnMut(f32) -> Result<Attempt>,
) -> Result<(Attempt, bool)> {
    let judged = |attempt: Attempt, bar: f32| {
        let is_noise = no_speech > bar && !attempt.is_likely();
        Ok((attempt, !is_noise))
    };
    let greedy = attempt(0.0)?;
    // Each of these signs also comes with speech, so the sound has to agree.
    let is_doubtful = no_speech > NO_SPEECH || !greedy.is_likely() || greedy.repeats();
    if no_speech > NO_SPEECH_IF_STEADY && is_doubtful && is_steady() {
        return Ok((greedy, false));
    }
    if !greedy.repeats() || no_speech > NO_SPEECH && !greedy.is_likely() {
        return judged(greedy, NO_SPEECH);
    }

    let mut failed = vec![greedy];
    for temperature in RETRY_TEMPERATURES {
        let retry = attempt(temperature)?;
        if retry.is_likely() && !retry.repeats() {
            return judged(retry, NO_SPEECH);
        }
        failed.push(retry);
    }

    let best_guess = || {
        let varied = failed.iter().filter(|attempt| !attempt.repeats());
        varied.max_by(|a, b| a.mean_log_probability().total_cmp(&b.mean_log_probability()))
    };
    let credible = failed.iter().find(|attempt| attempt.is_credible());
    let best = credible.or_else(|| best_guess().filter(|_| Attempt::is_a_loop(&failed[0].text)));
    // Nothing but loops and guesses is itself a sign of noise.
    judged(best.unwrap_or(&failed[0]).clone(), NO_SPEECH / 2.0)
}

/// The text's bytes over those of its zlib stream.
fn compression_ratio(text: &str) -> f32 {
    let mut stream = ZlibEncoder::new(text.as_bytes(), Compression::best());
    let compressed = io::copy(&mut stream, &mut io::sink()).expect("both ends are in memory");
    text.len() as f32 / compressed as f32
}

#[cfg(test)]
mod tests {
    use super::*;

    const SENTENCE: &str = "Please open the window before you leave the room. ";

    /// A token for each word, and `mean` as the mean log-probability.
    fn said(text: &str, mean: f32) -> Attempt {
        let tokens = vec![0; text.split_whitespace().count()];
        let log_probability = mean * (tokens.len() + 1) as f32;
        Attempt { tokens, text: text.into(), has_ended: true, log_probability, temperature: 0.0 }
    }

    fn looped() -> Attempt {
        Attempt { has_ended: false, ..said(&"no ".repeat(200), -0.1) }
    }

    /// The temperature that stands, if it is speech. Exactly the attempts given must be asked for.
    #[track_caller]
    fn outcome<const N: usize>(no_speech: f32, attempts: [Attempt; N]) -> Option<f32> {
        let mut rest = attempts.into_iter();
        let next = |temperature| Ok(Attempt { temperature, ..rest.next().expect("no more tries") });
        let (attempt, is_speech) = settle(no_speech, || false, next).unwrap();
        assert_eq!(rest.len(), 0, "attempts were left");
        is_speech.then_some(attempt.temperature)
    }

    #[test]
    fn the_ratio_is_that_of_zlib() {
        // The compressed sizes are those of Python's `zlib.compress`.
        for (text, size) in
            [(String::new(), 8.0), (SENTENCE.into(), 54.0), (SENTENCE.repeat(3), 57.0)]
        {
            assert_eq!(compression_ratio(&text), text.len() as f32 / size, "{text}");
        }
    }

    #[test]
    fn noise_needs_both_the_token_and_a_guess() {
        assert_eq!(outcome(0.05, [said(SENTENCE, -0.1)]), Some(0.0));
        assert_eq!(outcome(0.95, [said(SENTENCE, -0.5)]), Some(0.0));
        assert_eq!(outcome(0.55, [said(SENTENCE, -1.5)]), Some(0.0));
        assert_eq!(outcome(0.65, [said(SENTENCE, -1.1)]), None);
        assert_eq!(outcome(0.65, [said(&SENTENCE.repeat(9), -1.1)]), None);
    }

    #[test]
    fn a_steady_sound_is_noise_at_any_doubt() {
        let is_speech = |no_speech, attempt: Attempt| {
            settle(no_speech, || true, |_| Ok(attempt.clone())).unwrap().1
        };
        // As whisper-tiny rates hiss and rumble.
        assert!(!is_speech(0.82, said("you", -0.86)));
        assert!(!is_speech(0.27, said("1.5 cm", -2.06)));
        assert!(!is_speech(0.39, looped()));
        // Speech under a louder tone.
        assert!(is_speech(0.4, said(SENTENCE, -0.5)));
        assert!(is_speech(0.1, said(SENTENCE, -1.5)));
    }

    #[test]
    fn a_loop_is_tried_again_until_a_likely_text_does_not_repeat() {
        assert_eq!(outcome(0.1, [looped(), said(SENTENCE, -0.5)]), Some(0.2));
        let attempts = [looped(), looped(), said(SENTENCE, -1.2), said(SENTENCE, -0.6)];
        assert_eq!(outcome(0.8, attempts), Some(0.6));
    }

    #[test]
    fn speech_that_repeats_outlasts_the_retries() {
        let (chant, guess) = (|| said(&SENTENCE.repeat(8), -0.05), || said("Piano", -3.0));
        assert_eq!(
            outcome(0.7, [chant(), chant(), chant(), looped(), guess(), guess()]),
            Some(0.0)
        );
    }

    #[test]
    fn of_loops_and_guesses_the_likeliest_guess_stands_unless_it_may_be_noise() {
        let guess = |mean| said(SENTENCE, mean);
        let attempts = || [looped(), guess(-3.0), guess(-1.5), looped(), guess(-2.0), guess(-4.0)];
        assert_eq!(outcome(0.1, attempts()), Some(0.4));
        assert_eq!(outcome(0.4, attempts()), None);
        let mut attempts = attempts();
        attempts[0] = said(&SENTENCE.repeat(4), -1.6);
        assert_eq!(outcome(0.1, attempts), Some(0.0));
        assert_eq!(outcome(0.1, [(); 6].map(|()| looped())), Some(0.0));
    }

    #[test]
    fn only_likely_text_counts_as_cut_off() {
        let unfinished = |mean| Attempt { has_ended: false, ..said(SENTENCE, mean) };
        let attempts = [unfinished(-0.3), unfinished(-2.0), looped(), said(SENTENCE, -0.3)];
        assert_eq!(attempts.map(|attempt| attempt.is_cut_off()), [true, false, false, false]);
    }
}
