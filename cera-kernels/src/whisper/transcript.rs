//! Audio of any length, as one window after another.

use serde::Serialize;

use super::windows::Windows;
use super::{Decoded, RATE, Whisper};
use crate::{AudioReader, Result, Runner};

/// A window that never reaches this level, -80 dB, is skipped: Whisper makes up words for silence.
const SILENCE: f32 = 1e-4;

/// The text of one window.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Segment {
    /// Where the window starts in the clip, in seconds.
    pub start: f64,
    /// Where it ends.
    pub end: f64,
    /// The language's code, as given or as detected in the first segment.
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
    /// The segments' language. A silent or empty clip has none.
    pub language: Option<String>,
    /// One for each window that is not silent.
    pub segments: Vec<Segment>,
}

impl FromIterator<Segment> for Transcript {
    fn from_iter<I: IntoIterator<Item = Segment>>(segments: I) -> Self {
        let segments = Vec::from_iter(segments);
        let texts = segments.iter().map(|segment| &*segment.text).filter(|text| !text.is_empty());
        let text = texts.collect::<Vec<_>>().join(" ");
        Self { text, language: segments.first().map(|first| first.language.clone()), segments }
    }
}

impl Whisper {
    /// Transcribes samples at [`RATE`]. With no `language` code, the language is detected.
    pub fn transcribe(
        &self,
        run: &Runner,
        samples: &[f32],
        language: Option<&str>,
    ) -> Result<Transcript> {
        let mut rest = samples.iter().copied();
        self.stream(run, language, |count| Ok(rest.by_ref().take(count).collect()))?.collect()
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
        self.language_token(language)?;
        let mut known = language.map(str::to_owned);
        let mut windows = Windows::new(self.window_len(), read);
        let mut next = move || {
            while let Some((first, samples)) = windows.next()? {
                if samples.iter().all(|sample| sample.abs() < SILENCE) {
                    continue;
                }
                let encoded = self.encode(run, &samples)?;
                let Decoded { language, text, tokens } =
                    self.decode(run, encoded, known.as_deref())?;
                known = Some(language.clone());
                let [start, end] =
                    [first, first + samples.len() as u64].map(|at| at as f64 / f64::from(RATE));
                return Ok(Some(Segment { start, end, language, text, tokens }));
            }
            Ok(None)
        };
        let mut failed = false;
        Ok(std::iter::from_fn(move || {
            let item = if failed { None } else { next().transpose() };
            failed |= matches!(item, Some(Err(_)));
            item
        }))
    }
}
