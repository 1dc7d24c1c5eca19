//! A log-mel spectrogram on the host, and its `.npy` and PNG forms.

use std::io::{self, Write};
use std::ops::Range;
use std::path::Path;

use cera_files::Draft;
use npyz::WriterBuilder;

use crate::{Error, Result};

/// The picture's range below its loudest cell: 80 dB, in natural logarithms of power.
const RANGE: f32 = 8.0 * std::f32::consts::LN_10;
/// Colours from silent to loudest. Their brightness rises steadily, so grey prints read too.
const RAMP: [[f32; 3]; 6] = [
    [4.0, 4.0, 20.0],
    [56.0, 20.0, 108.0],
    [140.0, 40.0, 124.0],
    [220.0, 76.0, 88.0],
    [252.0, 160.0, 72.0],
    [252.0, 248.0, 200.0],
];
/// Viewers refuse much wider pictures, so a longer clip gets several frames to a column.
const MOST_COLUMNS: usize = 32_000;

/// A log-mel spectrogram, with at least one band and one frame.
///
/// ```
/// # use cera_kernels::{Mel, MelSettings, Runner};
/// # let (gpu, folder) = (cera_runtime::Gpu::new()?, tempfile::tempdir()?);
/// # let (mel, path) = (Mel::new(&gpu, 16_000, MelSettings::default())?, folder.path().join("mel.png"));
/// let spectrogram = mel.spectrogram(&Runner::new(&gpu), &[0.5; 1600])?;
/// spectrogram.write_png(&path)?;
/// assert_eq!(std::fs::read(&path)?, spectrogram.to_png()?);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Spectrogram {
    pub(crate) n_mel: usize,
    pub(crate) values: Vec<f32>,
}

impl Spectrogram {
    pub(crate) fn blank(n_mel: u32, n_frames: usize) -> Self {
        Self { n_mel: n_mel as usize, values: vec![0.0; n_mel as usize * n_frames] }
    }

    /// Sets `frames` from `block`, which is `[n_mel][frames.len()]`.
    pub(crate) fn fill(&mut self, frames: Range<usize>, block: &[f32]) {
        let n_frames = self.n_frames();
        for (band, part) in self.values.chunks_mut(n_frames).zip(block.chunks(frames.len())) {
            band[frames.clone()].copy_from_slice(part);
        }
    }

    /// The number of bands.
    pub fn n_mel(&self) -> usize {
        self.n_mel
    }

    /// The number of frames.
    pub fn n_frames(&self) -> usize {
        self.values.len() / self.n_mel
    }

    /// The values as `[n_mel][n_frames]`, lowest band first.
    pub fn values(&self) -> &[f32] {
        &self.values
    }

    /// Writes a NumPy file of `float32` with the shape `(n_mel, n_frames)`.
    pub fn write_npy(&self, path: impl AsRef<Path>) -> Result<()> {
        write_whole(path.as_ref(), self.to_npy())
    }

    /// Writes a picture with a pixel for each band and frame: time runs to the right, frequency
    /// upwards, and the colours span the loudest 80 dB.
    pub fn write_png(&self, path: impl AsRef<Path>) -> Result<()> {
        write_whole(path.as_ref(), self.to_png())
    }

    /// The bytes that [`write_npy`](Self::write_npy) writes.
    pub fn to_npy(&self) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        let mut writer = npyz::WriteOptions::<f32>::new()
            .default_dtype()
            .shape(&[self.n_mel as u64, self.n_frames() as u64])
            .writer(&mut bytes)
            .begin_nd()?;
        writer.extend(self.values.iter().copied())?;
        writer.finish()?;
        Ok(bytes)
    }

    /// The bytes that [`write_png`](Self::write_png) writes.
    pub fn to_png(&self) -> io::Result<Vec<u8>> {
        let largest = |values: &[f32]| values.iter().copied().fold(f32::MIN, f32::max);
        let quietest = self.values.iter().copied().fold(f32::MAX, f32::min);
        // Without the second term, silence would be drawn in the loudest colour.
        let floor = (largest(&self.values) - RANGE).max(quietest);
        let frames_per_column = self.n_frames().div_ceil(MOST_COLUMNS);
        let pixels: Vec<u8> = (self.values.chunks(self.n_frames()).rev())
            .flat_map(|band| band.chunks(frames_per_column))
            .map(|cell| ((largest(cell) - floor) / RANGE * 255.0) as u8)
            .collect();

        let mut bytes = Vec::new();
        let width = pixels.len() / self.n_mel;
        let mut encoder = png::Encoder::new(&mut bytes, width as u32, self.n_mel as u32);
        encoder.set_color(png::ColorType::Indexed);
        encoder.set_palette((0..=u8::MAX).flat_map(colour).collect::<Vec<u8>>());
        let mut writer = encoder.write_header()?;
        writer.write_image_data(&pixels)?;
        writer.finish()?;
        Ok(bytes)
    }
}

fn write_whole(path: &Path, bytes: io::Result<Vec<u8>>) -> Result<()> {
    Draft::following(path, |file| file.write_all(&bytes?))
        .and_then(Draft::commit)
        .map_err(|source| Error::Write { path: path.to_owned(), source })
}

fn colour(level: u8) -> [u8; 3] {
    let position = f32::from(level) / 256.0 * (RAMP.len() - 1) as f32;
    let (below, above) = (RAMP[position as usize], RAMP[position as usize + 1]);
    std::array::from_fn(|i| (below[i] + (above[i] - below[i]) * position.fract()) as u8)
}
