//! Audio files: reading, resampling and writing.

mod reader;
mod resample;
mod riff;
mod writer;

use std::path::Path;

pub use reader::AudioReader;
pub use writer::write_wav;

use crate::Result;

/// One channel of audio, held in memory.
///
/// ```
/// use cera_audio::Clip;
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("click.wav");
/// let click = Clip { samples: vec![0.0, 1.0, -1.0, 0.0], rate: 8000 };
/// click.write_wav(&path)?;
/// assert_eq!(Clip::read(&path)?, click);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Clip {
    /// The samples, with full scale at ±1.
    pub samples: Vec<f32>,
    /// Samples a second.
    pub rate: u32,
}

impl Clip {
    /// Reads a whole WAV, FLAC, MP3 or Ogg Vorbis file at its own rate, averaging its channels.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        AudioReader::open(path)?.into_clip()
    }

    /// The length in seconds.
    pub fn seconds(&self) -> f64 {
        self.samples.len() as f64 / f64::from(self.rate)
    }

    /// Writes a 32-bit float WAV file, so nothing is rounded or clipped.
    pub fn write_wav(&self, path: impl AsRef<Path>) -> Result<()> {
        write_wav(path, self.rate, [Ok(&self.samples)]).map(drop)
    }
}
