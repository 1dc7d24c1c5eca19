//! Audio of any length, as one window after another.

use std::collections::BTreeMap;

use cera_kernels::Runner;
use cera_kernels::pipeline::{pieces_of, until_failure};
use serde::Serialize;

use super::language::Heard;
use super::level::is_silent;
use super::windows::Windows;
use super::{Decoded, RATE, Whisper};
use crate::{AudioReader, Result};

/// The text of one window.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Segment {
    /// Where the window starts in the clip, in seconds.
    pub start: f64,
    /// Where it ends.
    pub end: f64,
    /// The language's code, as given, as the model is set, or as detected.
    pub language: String,
    /// The text, with no white space around it.
    pub text: String,
    /// The tokens between the prompt and the end token.
    pub tokens: Vec<u32>,
}

/// The text of a whole clip. It can be collected from [`Segment`]s.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Transcript {
    /// The segments' texts, with spaces between them.
    pub text: String,
    /// The language of the most tokens. A clip without speech has none.
    pub language: Option<String>,
    /// One for each window with speech.
    pub segments: Vec<Segment>,
}

impl FromIterator<Segment> for Transcript {
    fn from_iter<I: IntoIterator<Item = Segment>>(segments: I) -> Self {
        let segments = Vec::from_iter(segments);
        let texts = segments.iter().map(|segment| &*segment.text).filter(|text| !text.is_empty());
        let text = texts.collect::<Vec<_>>().join(" ");
        let mut tokens = BTreeMap::<&String, usize>::new();
        for segment in &segments {
            *tokens.entry(&segment.language).or_default() += segment.tokens.len();
        }
        // Of equals, the earliest.
        let main = segments.iter().rev().max_by_key(|segment| tokens[&segment.language]);
        Self { text, language: main.map(|segment| segment.language.clone()), segments }
    }
}

impl Whisper {
    /// Transcribes samples at [`RATE`]. With no `language`, the one that the model is set to
    /// counts, or else it is detected.
    pub fn transcribe(
        &self,
        run: &Runner,
        samples: &[f32],
        language: Option<&str>,
    ) -> Result<Transcript> {
        self.stream(run, language, pieces_of(samples))?.collect()
    }

    /// Transcribes a file as it is read, in memory that does not grow with its length.
    ///
    /// Nothing may have been read from `audio` yet. The iterator ends after an error.
    pub fn segments<'a>(
        &'a self,
        run: &'a Runner,
        audio: AudioReader,
        language: Option<&str>,
    ) -> Result<impl Iterator<Item = Result<Segment>>> {
        let mut audio = audio.resampled(RATE)?;
        self.stream(run, language, move |count| audio.read(count))
    }

    fn stream(
        &self,
        run: &Runner,
        language: Option<&str>,
        read: impl FnMut(usize) -> Result<Vec<f32>>,
    ) -> Result<impl Iterator<Item = Result<Segment>>> {
        let fixed = self.fixed_language(language)?;
        let mut heard = Heard::default();
        let mut windows = Windows::new(self.window_len(), read);
        let next = move || {
            while let Some((first, samples)) = windows.next()? {
                if is_silent(&samples) {
                    continue;
                }
                let encoded = self.encode(run, &samples)?;
                let Decoded { language, text, tokens, is_speech, is_cut_off, .. } =
                    self.decode_next(run, encoded, &samples, fixed.as_deref(), &mut heard)?;
                if !is_speech || is_cut_off && windows.shorten(&samples) {
                    continue;
                }
                let [start, end] =
                    [first, first + samples.len() as u64].map(|at| at as f64 / f64::from(RATE));
                return Ok(Some(Segment { start, end, language, text, tokens }));
            }
            Ok(None)
        };
        Ok(until_failure(next))
    }
}
