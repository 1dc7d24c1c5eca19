//! Writes a WAV file piece by piece.

use std::fs::File;
use std::io::{self, BufWriter, Seek};
use std::path::Path;

use cera_files::Draft;

use crate::{Error, Result};

/// The header counts the bytes of the file, and of one second, in 32 bits.
const MOST_SAMPLES: u32 = u32::MAX / 4 - 64;

/// Writes one channel of 32-bit floats as its `pieces` come, and returns the number of samples.
///
/// Nothing is put at `path` until the last piece is in. After an error, what stood there is unchanged.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("click.wav");
/// assert_eq!(cera_audio::write_wav(&path, 8000, [Ok([0.0, 1.0]), Ok([-1.0, 0.0])])?, 4);
/// assert_eq!(cera_audio::Clip::read(&path)?.samples, [0.0, 1.0, -1.0, 0.0]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn write_wav(
    path: impl AsRef<Path>,
    rate: u32,
    pieces: impl IntoIterator<Item = Result<impl AsRef<[f32]>>>,
) -> Result<usize> {
    let path = path.as_ref();
    let failed = |source| Error::Write { path: path.to_owned(), source };
    let unwritten = |error| match error {
        hound::Error::IoError(source) => failed(source),
        other => failed(io::Error::other(other)),
    };
    if !(1..=MOST_SAMPLES).contains(&rate) {
        return Err(failed(io::Error::other(format!("a WAV file cannot run at {rate} Hz"))));
    }
    let spec = hound::WavSpec {
        channels: 1,
        sample_rate: rate,
        bits_per_sample: 32,
        sample_format: hound::SampleFormat::Float,
    };

    let mut spool = spool(path).map_err(failed)?;
    let mut writer = hound::WavWriter::new(BufWriter::new(&spool), spec).map_err(unwritten)?;
    let mut count = 0;
    for piece in pieces {
        let piece = piece?;
        count += piece.as_ref().len();
        if count > MOST_SAMPLES as usize {
            return Err(failed(io::Error::other("a WAV file holds at most 4 GiB")));
        }
        let mut samples = piece.as_ref().iter();
        samples.try_for_each(|&sample| writer.write_sample(sample)).map_err(unwritten)?;
    }
    writer.finalize().map_err(unwritten)?;
    spool.rewind().map_err(failed)?;
    let draft = Draft::following(path, |file| io::copy(&mut spool, file).map(drop));
    draft.and_then(Draft::commit).map_err(failed)?;
    Ok(count)
}

/// Room on disk for the samples. It has no name, so a long run that is killed leaves nothing behind.
fn spool(path: &Path) -> io::Result<File> {
    match cera_files::resolve(path)?.parent() {
        Some(folder) if !cera_files::is_special(path) => tempfile::tempfile_in(folder),
        _ => tempfile::tempfile(),
    }
}
