//! What a kernel binds: buffers, textures and samplers.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Shape, Struct, Type};

/// One resource that the entry point uses. The params buffer is not one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Binding {
    /// Its bind group.
    pub group: u32,
    /// Its index in that group.
    pub index: u32,
    /// The header's name for it, or else the code's.
    pub name: String,
    /// What the kernel may do with it.
    pub access: Access,
    /// What is bound.
    #[serde(flatten)]
    pub resource: Resource,
}

impl Binding {
    /// A buffer of any number of `u32`s in group 0, as an instrumented kernel adds one.
    pub fn words(index: u32, name: &str) -> Self {
        let resource = Resource::Buffer(BufferLayout {
            space: BufferSpace::Storage,
            element: Type::Scalar(crate::Scalar::U32),
            stride: 4,
            head: None,
            code_stride: Some(4),
            min_size: 4,
            shape: None,
        });
        Binding { group: 0, index, name: name.to_owned(), access: Access::ReadWrite, resource }
    }

    /// Its layout, if it is a buffer.
    pub fn buffer(&self) -> Option<&BufferLayout> {
        match &self.resource {
            Resource::Buffer(layout) => Some(layout),
            _ => None,
        }
    }

    /// Its shape, if it is a buffer that has one.
    pub fn shape(&self) -> Option<&Shape> {
        self.buffer()?.shape.as_ref()
    }

    /// Its shape, if it is a buffer or a texture that has one.
    pub fn any_shape(&self) -> Option<&Shape> {
        match &self.resource {
            Resource::Texture(texture) => texture.shape.as_ref(),
            _ => self.shape(),
        }
    }
}

/// What a kernel may do with a binding. It prints as a header spells it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Access {
    /// It is an input.
    Read,
    /// It is an output whose earlier contents do not matter.
    Write,
    /// It is updated in place.
    ReadWrite,
}

impl Access {
    /// Whether the kernel may change it.
    pub fn writes(self) -> bool {
        self != Access::Read
    }
}

impl fmt::Display for Access {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Access::Read => "read",
            Access::Write => "write",
            Access::ReadWrite => "read-write",
        })
    }
}

/// The kinds of resource.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Resource {
    /// A storage or uniform buffer.
    Buffer(BufferLayout),
    /// A sampled or storage texture.
    Texture(Texture),
    /// A sampler.
    Sampler {
        /// Whether it is a `sampler_comparison`.
        comparison: bool,
    },
}

/// How a buffer's bytes divide into the elements that its shape counts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BufferLayout {
    /// How the code declares it.
    pub space: BufferSpace,
    /// What the host stores and the shape counts: `f32` where the header says so of an
    /// `array<vec4<f32>>`, and the element of the last field for a struct with a [`head`](Self::head).
    pub element: Type,
    /// The bytes from one element to the next: 16 for `vec3<f32>`.
    pub stride: u32,
    /// For a struct that ends in a runtime array: the fields before that array. Its `size` is the
    /// array's offset.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub head: Option<Struct>,
    /// The stride of the code's own runtime array, or `None` if the code's type has a fixed size.
    /// The shader cannot reach a last element that is incomplete.
    pub code_stride: Option<u32>,
    /// The fewest bytes that the code's type can be bound to.
    pub min_size: u32,
    /// The element count, if the header or a fixed-size type gives one.
    pub shape: Option<Shape>,
}

impl BufferLayout {
    /// The offset of the first element.
    pub fn head_size(&self) -> u32 {
        self.head.as_ref().map_or(0, |head| head.size)
    }

    /// The bytes that `len` elements take, with the head.
    pub fn byte_size(&self, len: u64) -> u64 {
        len.saturating_mul(self.stride.into()).saturating_add(self.head_size().into())
    }

    /// The number of elements in `bytes`, if they hold the head and a whole number of them.
    pub fn len_of(&self, bytes: u64) -> Option<u64> {
        let tail = bytes.checked_sub(self.head_size().into())?;
        let stride = u64::from(self.stride);
        (tail.checked_rem(stride)? == 0).then(|| tail / stride)
    }
}

/// A buffer's address space.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BufferSpace {
    /// `var<storage>`
    Storage,
    /// `var<uniform>`
    Uniform,
}

/// A texture binding.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Texture {
    /// The dimension of the view.
    pub dimension: TextureDimension,
    /// Whether it is multisampled.
    pub multisampled: bool,
    /// How the kernel reads or writes texels.
    pub sample: Sample,
    /// Its extents, the width last. A single one for a texture of more dimensions counts its texels.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shape: Option<Shape>,
}

/// The dimension of a texture view.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TextureDimension {
    /// `texture_1d`
    D1,
    /// `texture_2d`
    D2,
    /// `texture_2d_array`
    D2Array,
    /// `texture_3d`
    D3,
    /// `texture_cube`
    Cube,
    /// `texture_cube_array`
    CubeArray,
}

impl TextureDimension {
    /// The names of a shape's axes, slowest first. A cube's six faces are layers.
    pub fn axes(self) -> &'static [&'static str] {
        match self {
            Self::D1 => &["width"],
            Self::D2 => &["height", "width"],
            Self::D3 => &["depth", "height", "width"],
            Self::D2Array | Self::Cube | Self::CubeArray => &["layers", "height", "width"],
        }
    }
}

/// How a kernel reads or writes a texture's texels.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Sample {
    /// As floats.
    Float {
        /// Whether the code samples it with a sampler, rather than only loading texels.
        sampled: bool,
    },
    /// As signed integers.
    Sint,
    /// As unsigned integers.
    Uint,
    /// As depth.
    Depth,
    /// As a storage texture.
    Storage {
        /// The texel format as WGSL spells it: `rgba8unorm`.
        format: String,
        /// Whether the code uses atomics on it.
        atomic: bool,
    },
}
