//! Audio files: reading, resampling and writing.

mod reader;
mod resample;

use std::io::{self, Cursor};
use std::path::Path;

pub use reader::AudioReader;

use crate::Result;
use crate::file::write_whole;

/// One channel of audio, held in memory.
///
/// ```
/// use cera_kernels::Clip;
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
        write_whole(path.as_ref(), self.to_wav())
    }

    fn to_wav(&self) -> io::Result<Vec<u8>> {
        // The header counts the bytes of the file, and of one second, in 32 bits.
        const MOST_SAMPLES: u32 = u32::MAX / 4 - 64;
        if self.samples.len() > MOST_SAMPLES as usize {
            return Err(io::Error::other("a WAV file holds at most 4 GiB"));
        }
        if !(1..=MOST_SAMPLES).contains(&self.rate) {
            return Err(io::Error::other(format!("a WAV file cannot run at {} Hz", self.rate)));
        }
        let spec = hound::WavSpec {
            channels: 1,
            sample_rate: self.rate,
            bits_per_sample: 32,
            sample_format: hound::SampleFormat::Float,
        };
        let mut bytes = Cursor::new(Vec::new());
        let mut writer = hound::WavWriter::new(&mut bytes, spec).map_err(io::Error::other)?;
        for &sample in &self.samples {
            writer.write_sample(sample).map_err(io::Error::other)?;
        }
        writer.finalize().map_err(io::Error::other)?;
        Ok(bytes.into_inner())
    }
}
