//! The contract of one entry point.

use serde::{Deserialize, Serialize};

use crate::{Assumption, Binding, Expr, Field, Scalar, Shape};

/// Everything that a host must know to launch one entry point.
///
/// Each symbol in its expressions is a param, a host field, an override or a definition.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Contract {
    /// The kernel's name in messages: the entry point's, or the file's stem if that is `main`.
    pub name: String,
    /// The entry point's name in the user's source.
    pub entry: String,
    /// The workgroup size: literals, or expressions of overrides.
    pub workgroup_size: [Expr; 3],
    /// The resources that the entry point uses, by group and index.
    pub bindings: Vec<Binding>,
    /// The params, if the entry point has any.
    pub params: Option<Params>,
    /// `u32` values that only the host needs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub host: Vec<String>,
    /// Pipeline constants that the caller can set.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub overrides: Vec<Override>,
    /// `Where:` lines and the code's constants. Each uses only those before it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub definitions: Vec<Definition>,
    /// Conditions that every launch must meet.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub requires: Vec<Expr>,
    /// What the buffers hold when a launch starts. No plain launch checks it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub assumes: Vec<Assumption>,
    /// The workgroup count. Without one, the caller gives it.
    pub dispatch: Option<[Expr; 3]>,
    /// What the device must support.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub features: Vec<Feature>,
}

impl Contract {
    /// The lines that a browser needs before each text of the kernel, and that naga refuses or warns of.
    ///
    /// Natively a subgroup operation may stand anywhere, and acts on the invocations that reach it. A
    /// browser must be told to allow that, which a source in Slang or GLSL has no way to do.
    pub fn browser_directives(&self) -> &'static str {
        match self.features.contains(&Feature::Subgroups) {
            true => "enable subgroups;\ndiagnostic(off, subgroup_uniformity);\n",
            false => "",
        }
    }

    /// The binding called `name`, and its place in [`bindings`](Self::bindings).
    pub fn binding(&self, name: &str) -> Option<(usize, &Binding)> {
        self.bindings.iter().enumerate().find(|(_, binding)| binding.name == name)
    }

    /// The expression that defines `symbol`, if one does.
    pub fn definition(&self, symbol: &str) -> Option<&Expr> {
        let found = self.definitions.iter().find(|definition| definition.name == symbol);
        found.map(|definition| &definition.value)
    }

    /// Whether a definition takes the length of `buffer`, which no shape can then give.
    pub fn measures(&self, buffer: &str) -> bool {
        let mut leaves = self.definitions.iter().flat_map(|definition| definition.value.leaves());
        leaves.any(|leaf| matches!(leaf, Expr::Len(name) if name == buffer))
    }

    /// Whether `expr` has a value only once the buffers are known.
    pub fn needs_lens(&self, expr: &Expr) -> bool {
        let uses = |expr: &Expr, names: &[&str]| {
            expr.leaves().any(|leaf| match leaf {
                Expr::Symbol(name) => names.contains(&name.as_str()),
                _ => matches!(leaf, Expr::Len(_)),
            })
        };
        let mut names = Vec::new();
        for definition in &self.definitions {
            names.extend(uses(&definition.value, &names).then_some(definition.name.as_str()));
        }
        uses(expr, &names)
    }

    /// Every expression that a plain launch evaluates, which no assumption is.
    pub fn expressions(&self) -> impl Iterator<Item = &Expr> {
        let shapes = self.bindings.iter().filter_map(Binding::shape);
        (self.definitions.iter().map(|definition| &definition.value))
            .chain(&self.requires)
            .chain(shapes.flat_map(Shape::expressions))
            .chain(self.dispatch.iter().flatten())
            .chain(&self.workgroup_size)
    }

    /// The params' fields, which may be none.
    pub fn param_fields(&self) -> &[Field] {
        self.params.as_ref().map_or(&[], |params| &params.fields)
    }

    /// Each variable of the code that holds params.
    pub fn blocks(&self) -> impl Iterator<Item = Block> {
        self.params.iter().flat_map(Params::blocks)
    }

    /// The block that is bound at a group and index, or with `None` the immediates.
    pub fn block_at(&self, slot: Option<(u32, u32)>) -> Option<Block> {
        self.blocks().find(|block| block.location.slot() == slot)
    }
}

/// The block of values that a launch passes to the shader.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Params {
    /// Where the shader finds its first block.
    pub location: ParamsLocation,
    /// The size of that block in bytes, padding included.
    pub size: u32,
    /// The fields of all blocks, without padding. The launcher computes those that have a
    /// [`Definition`].
    pub fields: Vec<Field>,
    /// The further blocks: uniforms that the header's expressions name. Each is one of the fields.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub uniforms: Vec<Block>,
}

impl Params {
    /// The most blocks. Every device moves so many bindings by an offset, and one of our own.
    pub const MOST_BLOCKS: usize = 7;

    /// The first block, and then the others.
    pub fn blocks(&self) -> impl Iterator<Item = Block> {
        let first = Block { location: self.location, offset: 0, size: self.size };
        std::iter::once(first).chain(self.uniforms.iter().copied())
    }

    /// The end of the last block.
    pub fn end(&self) -> u32 {
        self.uniforms.last().map_or(self.size, |block| block.bytes().end)
    }
}

/// The part of the params that one variable of the code holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Block {
    /// Where the shader finds it.
    pub location: ParamsLocation,
    /// Its first byte in the params: a multiple of [`Block::ALIGNMENT`].
    pub offset: u32,
    /// Its size in bytes, padding included.
    pub size: u32,
}

impl Block {
    /// Every device can bind a buffer from a multiple of this, so one copy serves all blocks.
    pub const ALIGNMENT: u32 = 256;

    /// Its bytes in the params.
    pub fn bytes(self) -> std::ops::Range<u32> {
        self.offset..self.offset.saturating_add(self.size)
    }
}

/// Where a shader finds its params.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ParamsLocation {
    /// In a read-only storage buffer.
    Storage {
        /// Its bind group.
        group: u32,
        /// Its index in that group.
        index: u32,
    },
    /// In a uniform buffer.
    Uniform {
        /// Its bind group.
        group: u32,
        /// Its index in that group.
        index: u32,
    },
    /// In immediates (push constants).
    Immediate,
}

impl ParamsLocation {
    /// The group and index, unless the params are immediates.
    pub fn slot(self) -> Option<(u32, u32)> {
        match self {
            Self::Storage { group, index } | Self::Uniform { group, index } => Some((group, index)),
            Self::Immediate => None,
        }
    }
}

/// A WGSL `override` or a specialisation constant. One that the code derives from others is not
/// listed: the pipeline computes it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Override {
    /// Its name in the user's source.
    pub name: String,
    /// Its `@id` in the emitted shader.
    pub id: u16,
    /// Its type.
    #[serde(rename = "type")]
    pub ty: Scalar,
    /// The value that the code gives it, if any.
    pub default: Option<f64>,
}

/// A symbol that is computed from others.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Definition {
    /// The symbol.
    pub name: String,
    /// Its value.
    pub value: Expr,
}

/// Something optional that a kernel needs of its device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Feature {
    /// The `f16` type.
    F16,
    /// The `f64` type.
    F64,
    /// 16-bit integers.
    Int16,
    /// 64-bit integers.
    Int64,
    /// Atomics on 64-bit integers.
    Int64Atomics,
    /// Atomics on `f32`.
    Float32Atomics,
    /// Atomics on storage textures.
    TextureAtomics,
    /// Subgroup operations and built-ins.
    Subgroups,
    /// `subgroupBarrier`.
    SubgroupBarrier,
    /// Immediates (push constants).
    Immediates,
    /// Cooperative matrices.
    CooperativeMatrix,
}
