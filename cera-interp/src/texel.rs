//! The formats of texels, and where they lie in a texture.

use naga::{Scalar, StorageFormat};

use crate::launch::Texture;
use crate::scalar;

/// What the bits of a channel mean.
#[derive(Clone, Copy, PartialEq)]
enum Encoding {
    Unorm,
    Snorm,
    Uint,
    Sint,
    Float,
}

/// The bits of each channel, from the lowest, and their meaning.
fn channels(format: StorageFormat) -> (&'static [u32], Encoding) {
    use Encoding::*;
    use StorageFormat as F;
    match format {
        F::R8Unorm => (&[8], Unorm),
        F::R8Snorm => (&[8], Snorm),
        F::R8Uint => (&[8], Uint),
        F::R8Sint => (&[8], Sint),
        F::R16Unorm => (&[16], Unorm),
        F::R16Snorm => (&[16], Snorm),
        F::R16Uint => (&[16], Uint),
        F::R16Sint => (&[16], Sint),
        F::R16Float => (&[16], Float),
        F::R32Uint => (&[32], Uint),
        F::R32Sint => (&[32], Sint),
        F::R32Float => (&[32], Float),
        F::R64Uint => (&[64], Uint),
        F::Rg8Unorm => (&[8; 2], Unorm),
        F::Rg8Snorm => (&[8; 2], Snorm),
        F::Rg8Uint => (&[8; 2], Uint),
        F::Rg8Sint => (&[8; 2], Sint),
        F::Rg16Unorm => (&[16; 2], Unorm),
        F::Rg16Snorm => (&[16; 2], Snorm),
        F::Rg16Uint => (&[16; 2], Uint),
        F::Rg16Sint => (&[16; 2], Sint),
        F::Rg16Float => (&[16; 2], Float),
        F::Rg32Uint => (&[32; 2], Uint),
        F::Rg32Sint => (&[32; 2], Sint),
        F::Rg32Float => (&[32; 2], Float),
        F::Rg11b10Ufloat => (&[11, 11, 10], Float),
        F::Rgba8Unorm | F::Bgra8Unorm => (&[8; 4], Unorm),
        F::Rgba8Snorm => (&[8; 4], Snorm),
        F::Rgba8Uint => (&[8; 4], Uint),
        F::Rgba8Sint => (&[8; 4], Sint),
        F::Rgb10a2Unorm => (&[10, 10, 10, 2], Unorm),
        F::Rgb10a2Uint => (&[10, 10, 10, 2], Uint),
        F::Rgba16Unorm => (&[16; 4], Unorm),
        F::Rgba16Snorm => (&[16; 4], Snorm),
        F::Rgba16Uint => (&[16; 4], Uint),
        F::Rgba16Sint => (&[16; 4], Sint),
        F::Rgba16Float => (&[16; 4], Float),
        F::Rgba32Uint => (&[32; 4], Uint),
        F::Rgba32Sint => (&[32; 4], Sint),
        F::Rgba32Float => (&[32; 4], Float),
    }
}

impl Texture {
    /// The bytes of one texel, or of one sample of it.
    pub fn texel_size(&self) -> u32 {
        channels(self.format).0.iter().sum::<u32>() / 8
    }

    /// The type of the pieces in which a texel is read and written.
    pub(crate) fn piece(&self) -> Scalar {
        match channels(self.format) {
            ([32, ..], Encoding::Float) => Scalar::F32,
            ([16, ..], Encoding::Float) => Scalar::F16,
            _ => Scalar { width: self.texel_size().min(4) as u8, ..Scalar::U32 },
        }
    }

    /// The extent of `level`. Only a `volume` gets thinner.
    pub(crate) fn extent_of(&self, level: u32, volume: bool) -> [u32; 3] {
        let [width, height, depth] = self.extent.map(|side| (side >> level.min(31)).max(1));
        [width, height, if volume { depth } else { self.extent[2] }]
    }

    /// The first byte of a sample.
    pub(crate) fn offset(&self, level: u32, at: [u32; 3], sample: u32, volume: bool) -> u64 {
        let extent = |level| self.extent_of(level, volume).map(u64::from);
        let before: u64 = (0..level).map(|level| extent(level).iter().product::<u64>()).sum();
        let ([width, height, _], [x, y, z]) = (extent(level), at.map(u64::from));
        let texel = before + (z * height + y) * width + x;
        (texel * u64::from(self.samples) + u64::from(sample)) * u64::from(self.texel_size())
    }

    /// The four channels that a shader sees in the bytes `texel`.
    pub(crate) fn decode(&self, mut texel: u128) -> [u64; 4] {
        let (sizes, encoding) = channels(self.format);
        let is_integer = matches!(encoding, Encoding::Uint | Encoding::Sint);
        let float = |x: f64| scalar::round(Scalar::F32, x);
        let mut colour = [0, 0, 0, if is_integer { 1 } else { float(1.0) }];
        for (index, &size) in sizes.iter().enumerate() {
            let most = u64::MAX >> (64 - size);
            let bits = texel as u64 & most;
            let signed = (bits << (64 - size)) as i64 >> (64 - size);
            texel >>= size;
            colour[index] = match (encoding, size) {
                (Encoding::Unorm, _) if self.srgb && index < 3 => {
                    float(linear(bits as f64 / most as f64))
                }
                (Encoding::Unorm, _) => float(bits as f64 / most as f64),
                (Encoding::Snorm, _) => float((signed as f64 / (most / 2) as f64).max(-1.0)),
                (Encoding::Uint, _) | (Encoding::Float, 32) => bits,
                (Encoding::Sint, _) => u64::from(signed as u32),
                // The small floats are an `f16` with no sign and fewer digits.
                (Encoding::Float, _) => {
                    float(scalar::float(Scalar::F16, bits << 15u32.saturating_sub(size)))
                }
            };
        }
        self.swizzle(colour)
    }

    /// The bytes that stand for `colour`, with each channel clamped to what they can hold.
    pub(crate) fn encode(&self, colour: [u64; 4]) -> u128 {
        let (sizes, encoding) = channels(self.format);
        sizes.iter().zip(self.swizzle(colour)).rev().fold(0, |texel, (&size, value)| {
            let (most, x) = (u64::MAX >> (64 - size), scalar::float(Scalar::F32, value));
            let half = (most / 2) as i64;
            let bits = match (encoding, size) {
                (Encoding::Unorm, _) => (x.clamp(0.0, 1.0) * most as f64).round_ties_even() as u64,
                (Encoding::Snorm, _) => {
                    (x.clamp(-1.0, 1.0) * half as f64).round_ties_even() as i64 as u64
                }
                (Encoding::Uint, _) => value.min(most),
                (Encoding::Sint, _) => scalar::signed(Scalar::I32, value).clamp(!half, half) as u64,
                (Encoding::Float, 32) => value,
                (Encoding::Float, 16) => scalar::round(Scalar::F16, x),
                (Encoding::Float, _) if x <= 0.0 => 0,
                (Encoding::Float, _) => scalar::round(Scalar::F16, x) >> (15 - size),
            };
            texel << size | u128::from(bits & most)
        })
    }

    fn swizzle(&self, [r, g, b, a]: [u64; 4]) -> [u64; 4] {
        if self.format == StorageFormat::Bgra8Unorm { [b, g, r, a] } else { [r, g, b, a] }
    }
}

/// The light that an sRGB value stands for.
fn linear(x: f64) -> f64 {
    if x <= 0.04045 { x / 12.92 } else { ((x + 0.055) / 1.055).powf(2.4) }
}
