//! The encoder's weights on the host: their names and shapes, from a file or from a seed.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fmt, fs};

use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};

use crate::pipeline::check_range;
use crate::{Error, Result};

/// The stem halves both axes three times.
pub(super) const SUBSAMPLING: u32 = 8;

/// The sizes that decide the shape of every tensor of an [`Encoder`](super::Encoder).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EncoderSize {
    /// Channels of the stem.
    pub channels: u32,
    /// Bands that are left after the stem: `ceil(n_mel / 8)`.
    pub bands: u32,
    /// Taps of the convolution over time.
    pub taps: u32,
    /// Classes that the head tells apart.
    pub classes: u32,
}

impl EncoderSize {
    /// A small encoder for spectrograms of `n_mel` bands.
    pub fn small(n_mel: u32) -> Self {
        Self { channels: 64, bands: n_mel.div_ceil(SUBSAMPLING), taps: 9, classes: 128 }
    }

    /// Features of one step of the stem's output.
    pub(super) fn features(&self) -> u32 {
        self.channels * self.bands
    }

    fn check(&self) -> Result<()> {
        check_range("the number of channels", self.channels, 1..=4096)?;
        check_range("the number of bands after the stem", self.bands, 1..=512)?;
        check_range("the number of taps", self.taps, 1..=1024)?;
        check_range("the number of classes", self.classes, 1..=1 << 20)
    }

    /// Each tensor's name and shape. A layer's bias has one value for each row of its weight.
    fn tensors(&self) -> impl Iterator<Item = (String, Vec<usize>)> {
        let [c, d, taps, classes] =
            [self.channels, self.features(), self.taps, self.classes].map(|size| size as usize);
        let layers = [
            ("stem.conv", vec![c, 1, 3, 3]),
            ("stem.depthwise1", vec![c, 1, 3, 3]),
            ("stem.pointwise1", vec![c, c, 1, 1]),
            ("stem.depthwise2", vec![c, 1, 3, 3]),
            ("stem.pointwise2", vec![c, c, 1, 1]),
            ("time", vec![d, 1, taps]),
            ("norm", vec![d]),
            ("head", vec![classes, d]),
        ];
        layers.into_iter().flat_map(|(layer, shape)| {
            [(format!("{layer}.bias"), vec![shape[0]]), (format!("{layer}.weight"), shape)]
        })
    }
}

/// The weights of an [`Encoder`](super::Encoder). Displaying them says where they came from.
#[derive(Clone)]
pub struct EncoderWeights {
    size: EncoderSize,
    origin: Origin,
    tensors: BTreeMap<String, Vec<f32>>,
}

#[derive(Clone)]
enum Origin {
    File(PathBuf),
    Seed(u64),
}

impl EncoderWeights {
    /// Untrained weights: random numbers that depend on `seed` and `size` alone.
    pub fn seeded(size: EncoderSize, seed: u64) -> Result<Self> {
        size.check()?;
        let mut state = seed;
        let tensors = size.tensors().map(|(name, shape)| {
            // He's uniform range keeps the activations' size from one layer to the next.
            let (centre, spread) = match &shape[1..] {
                [] if name == "norm.weight" => (1.0, 0.1),
                [] => (0.0, 0.1),
                inputs => (0.0, (6.0 / inputs.iter().product::<usize>() as f32).sqrt()),
            };
            let values = (0..shape.iter().product()).map(|_| centre + spread * uniform(&mut state));
            (name, values.collect())
        });
        Ok(Self { size, origin: Origin::Seed(seed), tensors: tensors.collect() })
    }

    /// Reads a safetensors file of `F32`, `F16`, `BF16` or `F64`, and takes the size from its shapes.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref().to_owned();
        let bytes = fs::read(&path).map_err(|source| Error::Read { path: path.clone(), source })?;
        match parse(&bytes) {
            Ok((size, tensors)) => Ok(Self { size, origin: Origin::File(path), tensors }),
            Err(problem) => Err(Error::Malformed { path, problem }),
        }
    }

    /// The sizes of the layers.
    pub fn size(&self) -> EncoderSize {
        self.size
    }

    /// The values of a tensor, such as `head.weight`, in row-major order.
    pub fn tensor(&self, name: &str) -> Option<&[f32]> {
        self.tensors.get(name).map(Vec::as_slice)
    }
}

impl fmt::Display for EncoderWeights {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.origin {
            Origin::File(path) => write!(f, "from {}", path.display()),
            Origin::Seed(seed) => write!(f, "seeded random numbers (seed {seed}), untrained"),
        }
    }
}

fn parse(bytes: &[u8]) -> Result<(EncoderSize, BTreeMap<String, Vec<f32>>), String> {
    let file = SafeTensors::deserialize(bytes)
        .map_err(|error| format!("not a whole safetensors file: {error}"))?;
    let view = |name: &str| file.tensor(name).map_err(|_| format!("has no tensor `{name}`"));
    let extent = |name: &str, axis: usize| {
        let shape = view(name)?.shape().to_vec();
        let extent = shape.get(axis).and_then(|&extent| u32::try_from(extent).ok());
        extent.ok_or_else(|| format!("`{name}` cannot have the shape {shape:?}"))
    };
    let channels = extent("stem.conv.weight", 0)?;
    let size = EncoderSize {
        channels,
        bands: extent("time.weight", 0)?.div_ceil(channels.max(1)),
        taps: extent("time.weight", 2)?,
        classes: extent("head.weight", 0)?,
    };
    size.check().map_err(|error| error.to_string())?;

    let tensors = size.tensors().map(|(name, shape)| {
        let view = view(&name)?;
        if view.shape() != shape {
            return Err(format!("`{name}` has the shape {:?}, needs {shape:?}", view.shape()));
        }
        let values = floats(&view)
            .ok_or_else(|| format!("`{name}` holds {}, needs floats", view.dtype()))?;
        if !values.iter().all(|value| value.is_finite()) {
            return Err(format!("`{name}` holds a value that is not finite"));
        }
        Ok((name, values))
    });
    Ok((size, tensors.collect::<Result<_, _>>()?))
}

fn floats(view: &TensorView<'_>) -> Option<Vec<f32>> {
    fn convert<const N: usize>(bytes: &[u8], one: impl Fn([u8; N]) -> f32) -> Vec<f32> {
        bytes.as_chunks().0.iter().copied().map(one).collect()
    }
    Some(match view.dtype() {
        Dtype::F32 => convert(view.data(), f32::from_le_bytes),
        Dtype::F64 => convert(view.data(), |bytes| f64::from_le_bytes(bytes) as f32),
        Dtype::F16 => convert(view.data(), |bytes| half::f16::from_le_bytes(bytes).into()),
        Dtype::BF16 => convert(view.data(), |bytes| half::bf16::from_le_bytes(bytes).into()),
        _ => return None,
    })
}

/// The next number in [-1, 1) from SplitMix64. It is written out because a seed must give the same
/// weights in every release, which the generators of `rand` do not promise.
fn uniform(state: &mut u64) -> f32 {
    *state = state.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let mut bits = *state;
    bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    ((bits ^ (bits >> 31)) >> 40) as f32 / (1 << 23) as f32 - 1.0
}
