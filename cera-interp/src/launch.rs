//! What goes into a whole dispatch.

use std::ops::Range;

use cera_contract::{Plan, Property};
use naga::StorageFormat;

/// One launch, which `Scope::plan` has accepted.
#[derive(Clone, Copy, Debug)]
pub struct Launch<'a> {
    /// Its argument block.
    pub arguments: &'a [u8],
    /// The element count of each binding.
    pub lens: &'a [u64],
    /// What `Scope::plan` makes of those two.
    pub plan: &'a Plan,
    /// What is bound to each of the contract's bindings.
    pub bindings: &'a [Bound],
    /// What to look for, and to keep.
    pub options: &'a Options,
}

/// The bytes of one buffer or texture. Any number of bindings can refer to it.
#[derive(Debug)]
pub struct Memory<'a> {
    /// Its contents. Only a launch that ends without a fault changes them.
    pub bytes: &'a mut [u8],
    /// Which bytes hold nothing yet, if any. The launch takes out those that it writes.
    pub unwritten: Option<&'a mut Unwritten>,
}

/// What one binding refers to.
#[derive(Clone, Debug)]
pub enum Bound {
    /// A part of a buffer.
    Buffer {
        /// Its place among the launch's memories.
        memory: usize,
        /// The bytes that are bound. The code sees a last word that is incomplete as a whole one.
        range: Range<usize>,
    },
    /// A texture.
    Texture {
        /// Its place among the launch's memories.
        memory: usize,
        /// How its texels lie there.
        layout: Texture,
    },
    /// A sampler.
    Sampler(Sampler),
}

/// Texels with no padding: level after level, each as `[depth or layers][height][width][samples]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Texture {
    /// The format of a texel. Depth is `R32Float` or `R16Unorm`.
    pub format: StorageFormat,
    /// Whether the colours are sRGB, which a read makes linear.
    pub srgb: bool,
    /// The width, the height, and the depth or the layers. A cube's faces are layers.
    pub extent: [u32; 3],
    /// The mip levels, at least 1.
    pub levels: u32,
    /// The samples in a texel, at least 1.
    pub samples: u32,
}

impl Texture {
    /// A linear texture with one level and one sample.
    pub fn new(format: StorageFormat, extent: [u32; 3]) -> Self {
        Texture { format, srgb: false, extent, levels: 1, samples: 1 }
    }
}

/// How a texture is sampled. The default is wgpu's: the nearest texel, clamped to the edge.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Sampler {
    /// What lies beyond the edge, on each axis.
    pub address: [Address; 3],
    /// Whether texels are blended where the level of detail is 0 or less.
    pub linear_mag: bool,
    /// Whether texels are blended where it is more.
    pub linear_min: bool,
    /// Whether two levels are blended.
    pub linear_mip: bool,
    /// The least and the greatest level of detail, if it is clamped.
    pub lod: Option<[f32; 2]>,
    /// For a `sampler_comparison`: whether it passes where the reference is less than the texel,
    /// equal to it, and greater.
    pub compare: [bool; 3],
    /// The colour of [`Address::Border`].
    pub border: [f32; 4],
}

/// What a sampler finds beyond a texture's edge.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Address {
    /// The texel at the edge.
    #[default]
    Clamp,
    /// The texture again.
    Repeat,
    /// The texture again, every other time reversed.
    Mirror,
    /// [`Sampler::border`].
    Border,
}

/// What a launch looks for beside the faults that it always reports, and what it keeps.
#[derive(Clone, Debug)]
pub struct Options {
    /// The most threads to use. The outcome does not depend on it. The default is every core.
    pub threads: usize,
    /// Whether workgroup memory starts as zeros, as in WGSL. If not, as in Slang and GLSL, it is a
    /// fault to read what nothing wrote. The default is true.
    pub zeroed_workgroup_memory: bool,
    /// Whether the first NaN or infinity is a fault: one that arithmetic makes, or that is read
    /// from a buffer or written to one.
    pub finite: bool,
    /// The invocations in a subgroup: 4, 8, 16, or the default of 32, which cooperative matrices need.
    pub subgroup_size: usize,
    /// What is no fault where its span starts in these bytes: a stray index, a race with one of its
    /// accesses there, or a divergent barrier. Such an index is clamped, and a store to it dropped.
    pub allowed: Vec<(Property, Range<u32>)>,
    /// The names of the `write` buffers that the launch need not write in full.
    pub sparse: Vec<String>,
    /// The most prints to keep. The others are counted.
    pub most_prints: usize,
    /// The global id of an invocation to trace.
    pub trace: Option<[u32; 3]>,
    /// The most steps of that trace to keep. The others are counted.
    pub most_steps: usize,
}

impl Default for Options {
    fn default() -> Self {
        Options {
            threads: std::thread::available_parallelism().map_or(1, usize::from),
            zeroed_workgroup_memory: true,
            finite: false,
            subgroup_size: crate::code::SUBGROUP,
            allowed: Vec::new(),
            sparse: Vec::new(),
            most_prints: cera_contract::print::LIMIT,
            trace: None,
            most_steps: 100_000,
        }
    }
}

/// The bytes of a buffer that nothing has written. It is a fault to read one.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Unwritten {
    /// A bit for each byte. Bytes beyond the last count as written.
    bits: Vec<u64>,
}

impl Unwritten {
    /// All of `len` bytes.
    pub fn all(len: usize) -> Self {
        let mut all = Unwritten { bits: vec![0; len.div_ceil(64)] };
        all.set(0..len, true);
        all
    }

    /// Says whether the bytes in `range` are unwritten from now on.
    pub fn set(&mut self, range: Range<usize>, unwritten: bool) {
        if unwritten && self.bits.len() * 64 < range.end {
            self.bits.resize(range.end.div_ceil(64), 0);
        }
        for (word, mask) in self.masks(range) {
            self.bits[word] = self.bits[word] & !mask | if unwritten { mask } else { 0 };
        }
    }

    /// The first unwritten byte in `range`.
    pub fn first(&self, range: Range<usize>) -> Option<usize> {
        self.masks(range).find_map(|(word, mask)| {
            let found = self.bits[word] & mask;
            (found != 0).then(|| word * 64 + found.trailing_zeros() as usize)
        })
    }

    /// Each word that `range` meets, and its bits in that word.
    fn masks(&self, range: Range<usize>) -> impl Iterator<Item = (usize, u64)> + use<> {
        let (start, end) = (range.start, range.end.min(self.bits.len() * 64));
        let words = if start < end { start / 64..end.div_ceil(64) } else { 0..0 };
        words.map(move |word| {
            let (low, high) = (start.saturating_sub(word * 64), (end - word * 64).min(64));
            (word, u64::MAX >> (64 - (high - low)) << low)
        })
    }
}
