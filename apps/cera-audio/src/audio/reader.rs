//! Decodes an audio file piece by piece.

use std::fs::File;
use std::io::{Cursor, ErrorKind, Read};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use symphonia::core::codecs::audio::AudioDecoder;
use symphonia::core::errors::Error as DecodeError;
use symphonia::core::formats::probe::Hint;
use symphonia::core::formats::{FormatReader, TrackType};
use symphonia::core::io::{MediaSourceStream, ReadOnlySource};

use super::Clip;
use super::resample::Resampler;
use super::riff::{Start, read_start};
use crate::{Error, Result};

const NOT_AUDIO: &str = "not a WAV, FLAC, MP3 or Ogg Vorbis file";
const UNKNOWN_CODEC: &str = "its audio is not PCM, FLAC, MP3 or Vorbis";

/// Reads a WAV, FLAC, MP3 or Ogg Vorbis file as one channel, in memory that does not grow with
/// its length. The contents decide the format, and the file may be a pipe.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("talk.wav");
/// # cera_audio::Clip { samples: vec![0.0; 20_000], rate: 8000 }.write_wav(&path)?;
/// let mut reader = cera_audio::AudioReader::open(&path)?.resampled(16_000)?;
/// assert_eq!(reader.seconds(), Some(2.5));
/// for count in [16_000, 16_000, 8000, 0] {
///     assert_eq!(reader.read(16_000)?.len(), count);
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct AudioReader {
    source: Source,
    resampler: Option<Resampler>,
    rate: u32,
    /// Samples that are decoded and not yet handed out.
    ready: Vec<f32>,
    ended: bool,
}

impl AudioReader {
    /// Opens a file and reads its header.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let file = File::open(path).map_err(|source| Error::Read { path: path.into(), source })?;
        Self::from_reader(path, file)
    }

    /// As [`open`](Self::open), for a file's bytes from anywhere. Errors call it `name`.
    ///
    /// ```
    /// let error = cera_audio::AudioReader::from_reader("upload", &b"some text"[..]).err().unwrap();
    /// assert_eq!(error.to_string(), "upload: not a WAV, FLAC, MP3 or Ogg Vorbis file");
    /// ```
    pub fn from_reader(
        name: impl AsRef<Path>,
        bytes: impl Read + Send + Sync + 'static,
    ) -> Result<Self> {
        let source = Source::open(name.as_ref(), Box::new(bytes))?;
        Ok(Self { rate: source.rate, source, resampler: None, ready: Vec::new(), ended: false })
    }

    /// Converts the audio to `rate` samples a second. Call it before the first read.
    pub fn resampled(mut self, rate: u32) -> Result<Self> {
        if self.source.decoded > 0 {
            return Err(Error::Setting("the rate cannot change once reading has begun".into()));
        }
        let from = self.source.rate;
        self.resampler = (rate != from).then(|| Resampler::new(from, rate)).transpose()?;
        self.rate = rate;
        Ok(self)
    }

    /// The rate of the samples that [`read`](Self::read) returns.
    pub fn rate(&self) -> u32 {
        self.rate
    }

    /// The length in seconds, if the header states one.
    pub fn seconds(&self) -> Option<f64> {
        self.source.promised.map(|samples| samples as f64 / f64::from(self.source.rate))
    }

    /// Returns the next `count` samples, or fewer at the end of the file.
    pub fn read(&mut self, count: usize) -> Result<Vec<f32>> {
        while self.ready.len() < count && !self.ended {
            let packet = self.source.next_packet()?;
            self.ended = packet.is_none();
            match (packet, &mut self.resampler) {
                (Some(samples), Some(resampler)) => resampler.push(&samples, &mut self.ready)?,
                (Some(samples), None) => self.ready.extend(samples),
                (None, Some(resampler)) => resampler.finish(&mut self.ready)?,
                (None, None) => {}
            }
        }
        let rest = self.ready.split_off(count.min(self.ready.len()));
        Ok(std::mem::replace(&mut self.ready, rest))
    }

    /// Reads all that is left.
    pub fn into_clip(mut self) -> Result<Clip> {
        Ok(Clip { samples: self.read(usize::MAX)?, rate: self.rate })
    }
}

/// The packets of one audio track, with their channels averaged.
struct Source {
    path: PathBuf,
    format: Box<dyn FormatReader>,
    decoder: Box<dyn AudioDecoder>,
    track: u32,
    rate: u32,
    /// How many samples the header says there are.
    promised: Option<u64>,
    /// A WAV file of unknown size ends wherever its bytes do.
    open_ended: bool,
    decoded: u64,
}

impl Source {
    fn open(path: &Path, mut file: Box<dyn Read + Send + Sync>) -> Result<Self> {
        let malformed =
            |problem: &str| Error::Malformed { path: path.to_owned(), problem: problem.into() };
        let Start { bytes: start, is_wav, open_ended } = read_start(&mut file)
            .map_err(|source| Error::Read { path: path.to_owned(), source })?;
        let is_audio =
            is_wav || [&b"fLaC"[..], b"OggS", b"ID3"].iter().any(|m| start.starts_with(m));
        if start.is_empty() {
            return Err(malformed("the file is empty"));
        }

        let bytes = ReadOnlySource::new(Cursor::new(start).chain(file));
        let stream = MediaSourceStream::new(Box::new(bytes), Default::default());
        let probe = symphonia::default::get_probe();
        let open = || probe.probe(&Hint::new(), stream, Default::default(), Default::default());
        // With overflow checks on, the WAV parser panics on an absurd number of channels.
        let format = catch_unwind(AssertUnwindSafe(open))
            .map_err(|_| malformed("its header is damaged"))?
            .map_err(|error| match error {
                _ if !is_audio => malformed(NOT_AUDIO),
                DecodeError::IoError(_) => malformed("truncated: the file ends inside its header"),
                error => malformed(&format!("cannot read its header: {error}")),
            })?;

        // The search for an MP3 frame can match bytes of any file, so a failure may mean just that.
        let no_track = || malformed(if is_audio { UNKNOWN_CODEC } else { NOT_AUDIO });
        let track = format.default_track(TrackType::Audio).ok_or_else(no_track)?;
        let codec = track.codec_params.as_ref().and_then(|p| p.audio()).ok_or_else(no_track)?;
        let rate = codec.sample_rate.filter(|&rate| rate > 0);
        let rate = rate.ok_or_else(|| malformed("its header gives no sample rate"))?;
        let decoder = symphonia::default::get_codecs()
            .make_audio_decoder(codec, &Default::default())
            .map_err(|_| no_track())?;

        let promised = track.num_frames.filter(|_| !open_ended);
        let (path, track) = (path.to_owned(), track.id);
        Ok(Self { path, format, decoder, track, rate, promised, open_ended, decoded: 0 })
    }

    fn next_packet(&mut self) -> Result<Option<Vec<f32>>> {
        let packet = loop {
            match self.format.next_packet() {
                Ok(Some(packet)) if packet.track_id == self.track => break packet,
                Ok(Some(_)) => {}
                Ok(None) => return self.end(true),
                Err(DecodeError::IoError(error)) if error.kind() == ErrorKind::UnexpectedEof => {
                    return self.end(self.open_ended || self.promised.is_some());
                }
                Err(DecodeError::IoError(source)) => {
                    return Err(Error::Read { path: self.path.clone(), source });
                }
                Err(DecodeError::ResetRequired) => {
                    return Err(self.fault("a second, chained stream starts"));
                }
                Err(error) => return Err(self.fault(&format!("damaged ({error})"))),
            }
        };
        let audio = match self.decoder.decode(&packet) {
            Ok(audio) => audio,
            Err(error) => return Err(self.fault(&format!("damaged ({error})"))),
        };
        let (rate, channels) = (audio.spec().rate(), audio.num_planes().max(1));
        let mut samples = Vec::<f32>::new();
        audio.copy_to_vec_interleaved(&mut samples);
        if rate != self.rate {
            return Err(self.fault(&format!("the rate changes from {} to {rate} Hz", self.rate)));
        }
        if channels > 1 {
            let mean = |frame: &[f32]| frame.iter().sum::<f32>() / channels as f32;
            samples = samples.chunks_exact(channels).map(mean).collect();
        }
        if let Some(index) = samples.iter().position(|sample| !sample.is_finite()) {
            self.decoded += index as u64;
            return Err(self.fault(&format!("a sample is {}", samples[index])));
        }
        self.decoded += samples.len() as u64;
        Ok(Some(samples))
    }

    /// Ends the stream, unless samples are missing or the container broke off.
    fn end(&self, clean: bool) -> Result<Option<Vec<f32>>> {
        let problem = match self.promised {
            Some(promised) if self.decoded < promised => format!(
                "truncated: its header promises {promised} samples, and it holds {}",
                self.decoded
            ),
            None if self.decoded == 0 && !self.open_ended => "holds no audio".into(),
            _ if !clean => return Err(self.fault("truncated: the stream breaks off")),
            _ => return Ok(None),
        };
        Err(Error::Malformed { path: self.path.clone(), problem })
    }

    fn fault(&self, what: &str) -> Error {
        let seconds = self.decoded as f64 / f64::from(self.rate);
        Error::Malformed { path: self.path.clone(), problem: format!("{what} at {seconds:.3} s") }
    }
}
