//! Between a picture's pixels and a texture's texels. No colour space is converted.

use anyhow::{Result, bail, ensure};
use cera_contract::Sample;
use cera_runtime::wgpu::TextureFormat;
use half::f16;

/// A format that a PNG file can fill.
#[derive(Clone, Copy)]
pub struct Texel {
    pub format: TextureFormat,
    kind: Kind,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Unorm,
    Uint,
    Float,
}

impl Texel {
    /// The format for a binding. One that is only sampled follows the file, which may be `deep`.
    pub fn new(sample: &Sample, deep: bool) -> Result<Self> {
        use TextureFormat::*;
        #[rustfmt::skip]
        let formats = [
            (Kind::Unorm, &[R8Unorm, Rg8Unorm, Rgba8Unorm, Bgra8Unorm, R16Unorm, Rg16Unorm, Rgba16Unorm][..]),
            (Kind::Uint, &[R8Uint, Rg8Uint, Rgba8Uint, R16Uint, Rg16Uint, Rgba16Uint, R32Uint, Rg32Uint, Rgba32Uint]),
            (Kind::Float, &[R16Float, Rg16Float, Rgba16Float, R32Float, Rg32Float, Rgba32Float]),
        ];
        let name = match sample {
            Sample::Float { .. } if !deep => "rgba8unorm",
            // Not every device filters 32-bit floats.
            Sample::Float { sampled: true } => "rgba16float",
            Sample::Float { sampled: false } => "rgba32float",
            Sample::Uint => "rgba16uint",
            Sample::Sint => "signed integers",
            Sample::Depth => "depths",
            Sample::Storage { format, .. } => format,
        };
        let all = formats
            .into_iter()
            .flat_map(|(kind, list)| list.iter().map(move |&format| Texel { format, kind }));
        match { all }.find(|it| format!("{:?}", it.format).eq_ignore_ascii_case(name)) {
            Some(texel) => Ok(texel),
            None => bail!("it holds {name}, which a PNG file cannot"),
        }
    }

    pub fn channels(self) -> usize {
        self.format.components().into()
    }

    /// Its bytes.
    pub fn size(self) -> usize {
        self.format.block_copy_size(None).unwrap_or(0) as usize
    }

    /// The bytes of one channel.
    fn width(self) -> usize {
        self.size() / self.channels()
    }

    /// Whether its file has 16 bits a channel.
    pub fn is_deep(self) -> bool {
        self.width() > 1
    }

    /// The channel of a pixel that each of its own holds.
    fn order(self) -> impl Iterator<Item = usize> {
        let is_swapped = self.format == TextureFormat::Bgra8Unorm;
        (if is_swapped { [2, 1, 0, 3] } else { [0, 1, 2, 3] }).into_iter().take(self.channels())
    }

    /// Appends the texel for `pixel`, whose channels reach up to `most`.
    pub fn pack(self, pixel: [u16; 4], most: u16, texels: &mut Vec<u8>) -> Result<()> {
        let [red, green, blue, alpha] = pixel;
        let is_whole = match self.channels() {
            1 => red == green && red == blue && alpha == most,
            2 => (blue == 0 || (red == green && red == blue)) && alpha == most,
            _ => true,
        };
        ensure!(is_whole, "has more channels than {:?}", self.format);
        let largest = u32::MAX >> (32 - 8 * self.width());
        for value in self.order().map(|channel| pixel[channel]) {
            let unit = f32::from(value) / f32::from(most);
            let bits = match self.kind {
                Kind::Unorm => (unit * largest as f32).round() as u32,
                Kind::Uint => value.into(),
                Kind::Float if self.width() == 2 => f16::from_f32(unit).to_bits().into(),
                Kind::Float => unit.to_bits(),
            };
            ensure!(bits <= largest, "has the value {value}, which does not fit {:?}", self.format);
            texels.extend(&bits.to_le_bytes()[..self.width()]);
        }
        Ok(())
    }

    /// The channels of `texel`, as its file holds them. A float is clamped, as `unorm` would be.
    pub fn unpack(self, texel: &[u8]) -> Result<[u16; 4]> {
        let mut pixel = [0; 4];
        for (channel, bytes) in self.order().zip(texel.chunks(self.width())) {
            let bits = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u32::from(byte));
            let unit = match (self.kind, self.width()) {
                (Kind::Float, 2) => f16::from_bits(bits as u16).into(),
                (Kind::Float, _) => f32::from_bits(bits),
                _ => {
                    ensure!(bits <= u16::MAX.into(), "is {bits}, which does not fit a PNG file");
                    pixel[channel] = bits as u16;
                    continue;
                }
            };
            ensure!(!unit.is_nan(), "is NaN, which a PNG file cannot hold");
            pixel[channel] = (unit.clamp(0.0, 1.0) * f32::from(u16::MAX)).round() as u16;
        }
        Ok(pixel)
    }
}
