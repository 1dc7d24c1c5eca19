//! Textures and samplers. Each use names the module's variable itself.

use spirv::{Decoration, Dim, ImageFormat, ImageOperands, Op};

use super::Translator;
use super::atomics::update;
use super::body::Meaning;
use super::module::Variable;
use super::refusal::{self, Result, damaged, feature};
use super::text::Id;
use super::types::{Image, Kind, Num, Type};
use super::values::{Value, list};
use super::variables::slot;

/// A texture, a sampler, both together, or one texel.
#[derive(Clone, Default)]
pub(super) struct Handle {
    pub texture: Option<(Id, Image)>,
    pub sampler: Option<Id>,
    /// The coordinate of a texel that is updated atomically.
    texel: Option<Id>,
}

/// The operands that follow an image instruction's own.
#[derive(Default)]
struct Extras {
    level: Option<Value>,
    gradients: Vec<Value>,
    offset: Option<Value>,
    sample: Option<Value>,
}

fn format_name(format: ImageFormat) -> Result<String> {
    let name = format!("{format:?}").to_lowercase();
    let suffixes =
        [("snorm", "snorm"), ("ui", "uint"), ("i", "sint"), ("f", "float"), ("", "unorm")];
    Ok(match format {
        ImageFormat::R11fG11fB10f => "rg11b10ufloat".to_owned(),
        ImageFormat::R64i => return Err(feature("the format `r64i`")),
        _ => (suffixes.iter())
            .find_map(|(short, long)| Some(format!("{}{long}", name.strip_suffix(short)?)))
            .unwrap_or(name),
    })
}

/// The format that has 32 bits in each of so many `channels`. None has three.
fn widest_format(kind: Kind, channels: u32) -> String {
    let channels = if channels > 2 { "rgba" } else { &"rg"[..channels as usize] };
    match kind {
        Kind::Float => format!("{channels}32float"),
        Kind::Sint => format!("{channels}32sint"),
        _ => format!("{channels}32uint"),
    }
}

impl Translator<'_> {
    /// Declares a texture or a sampler.
    pub(super) fn handle(&mut self, id: Id, variable: &Variable) -> Result<Handle> {
        let (handle, ty) = match *variable.ty {
            Type::Sampler => {
                let ty = if self.known.compared.contains(&id) {
                    "sampler_comparison"
                } else {
                    "sampler"
                };
                (Handle { sampler: Some(id), ..Handle::default() }, ty.to_owned())
            }
            Type::Image(image) | Type::Combined(image) => {
                let image =
                    Image { depth: image.depth || self.known.compared.contains(&id), ..image };
                (
                    Handle { texture: Some((id, image)), ..Handle::default() },
                    self.texture_type(id, image)?,
                )
            }
            _ => return Err(feature("an array of textures or samplers")),
        };
        let name = format!("g{id}");
        self.declare(&name, format!("{}var {name}: {ty};", slot(variable)?));
        self.names.extend(self.variable_name(id).map(|source| (name, source)));
        Ok(handle)
    }

    fn texture_type(&self, id: Id, image: Image) -> Result<String> {
        let dim = match (image.dim, image.arrayed) {
            (Dim::Dim1D, false) => "1d",
            (Dim::Dim2D, false) => "2d",
            (Dim::Dim2D, true) => "2d_array",
            (Dim::Dim3D, false) => "3d",
            (Dim::DimCube, false) if image.storage.is_none() => "cube",
            (Dim::DimCube, true) if image.storage.is_none() => "cube_array",
            (Dim::DimBuffer, _) => {
                return Err(feature("a texel buffer").help("use a storage buffer"));
            }
            _ => return Err(feature("a texture of this shape")),
        };
        let multisampled = if image.multisampled { "multisampled_" } else { "" };
        Ok(match image.storage {
            Some(format) => {
                let access = match () {
                    _ if self.known.atomic.contains_key(&id) => "atomic",
                    _ if self.module.has(id, Decoration::NonWritable) => "read",
                    _ if self.module.has(id, Decoration::NonReadable) => "write",
                    _ => "read_write",
                };
                let channels = self.module.number((id, None), Decoration::Component);
                let format = match format {
                    ImageFormat::Unknown => widest_format(image.texel.kind, channels.unwrap_or(4)),
                    _ => format_name(format)?,
                };
                format!("texture_storage_{dim}<{format}, {access}>")
            }
            None if image.depth => format!("texture_depth_{multisampled}{dim}"),
            None => format!("texture_{multisampled}{dim}<{}>", Num { bits: 32, ..image.texel }),
        })
    }

    pub(super) fn handle_of(&mut self, id: Id) -> Result<Handle> {
        if let Meaning::Handle(handle) = self.meaning(id)? { Ok(handle) } else { Err(damaged()) }
    }

    /// Translates an instruction on a texture, or says that `op` is none.
    pub(super) fn texture(&mut self, op: Op, operands: &[u32]) -> Result<bool> {
        if let (Op::ImageWrite, &[handle, at, texel, ref options @ ..]) = (op, operands) {
            self.options(op, options)?;
            let (id, image) = self.handle_of(handle)?.texture.ok_or_else(damaged)?;
            self.found.written.insert(id);
            let (at, texel) = (self.texel_at(image, at, None)?, self.value(texel)?);
            let (wide, len) = (held_texel(image), texel.ty.num()?.len);
            let padding = ", 0".repeat(4 - len as usize);
            self.body.push(format!(
                "textureStore(g{id}, {at}, {}({}{padding}));",
                wide.times(4),
                texel.to(wide.times(len))?
            ));
            return Ok(true);
        }
        let &[ty, id, handle, ref rest @ ..] = operands else { return Ok(false) };
        if !format!("{op:?}").contains("Image") {
            return Ok(false);
        }
        let handle = self.handle_of(handle)?;
        let (texture, image) = handle.texture.ok_or_else(damaged)?;
        let derived = match (op, rest) {
            (Op::Image, []) => Some(handle.clone()),
            (Op::SampledImage, &[sampler]) => {
                Some(Handle { sampler: self.handle_of(sampler)?.sampler, ..handle })
            }
            (Op::ImageTexelPointer, &[at, _]) => Some(Handle { texel: Some(at), ..handle }),
            _ => None,
        };
        if let Some(derived) = derived {
            self.body.results.insert(id, Ok(Meaning::Handle(derived)));
            return Ok(true);
        }
        let ty = self.module.ty(ty)?;
        let result = ty.num()?;
        let (value, num) = match (op, rest) {
            (Op::ImageRead | Op::ImageFetch, &[at, ref options @ ..]) => {
                self.found.read.insert(texture);
                let Extras { level, offset, sample, .. } = self.options(op, options)?;
                let at = self.texel_at(image, at, offset)?;
                let which = sample.or(level).map(|it| it.to(Num::I32)).transpose()?;
                let which = which.or(image.storage.is_none().then(|| "0".to_owned()));
                (
                    format!("textureLoad(g{texture}, {})", list([at].into_iter().chain(which))),
                    held_texel(image),
                )
            }
            (Op::ImageQuerySize | Op::ImageQuerySizeLod, level) => {
                let level = level.first().map(|&it| self.value(it)?.to(Num::U32)).transpose()?;
                let size = format!(
                    "textureDimensions({})",
                    list([format!("g{texture}")].into_iter().chain(level))
                );
                let layers = image.arrayed.then(|| format!("textureNumLayers(g{texture})"));
                let num = Num::U32.times(result.len);
                (num.splat(list([size].into_iter().chain(layers))), num)
            }
            (Op::ImageQueryLevels, []) => (format!("textureNumLevels(g{texture})"), Num::U32),
            (Op::ImageQuerySamples, []) => (format!("textureNumSamples(g{texture})"), Num::U32),
            _ => self.sample(op, &handle, rest)?,
        };
        // A depth texture gives one channel, and a shader may take fewer than four.
        let value = match (num.len, result.len) {
            (1, 4) => format!("vec4({value}, 0, 0, 1)"),
            (4, len @ ..4) => format!("{value}.{}", &"xyz"[..len as usize]),
            _ => value,
        };
        self.define(id, &ty, num.times(result.len).convert(value, result))?;
        Ok(true)
    }

    fn sample(&mut self, op: Op, handle: &Handle, operands: &[u32]) -> Result<(String, Num)> {
        let (at, extra, options) = match (op, operands) {
            (Op::ImageSampleExplicitLod, [at, options @ ..]) => (at, None, options),
            (
                Op::ImageSampleDrefExplicitLod | Op::ImageGather | Op::ImageDrefGather,
                [at, extra, options @ ..],
            ) => (at, Some(*extra), options),
            _ => return Err(refusal::instruction(op)),
        };
        let (texture, image) = handle.texture.ok_or_else(damaged)?;
        let sampler = handle.sampler.ok_or_else(|| {
            feature("a texture and a sampler in one binding (a `sampler2D`, a `Sampler2D`)")
                .help("bind the texture and the sampler apart")
        })?;
        let Extras { level, gradients, offset, .. } = self.options(op, options)?;
        let (at, layer) = self.split_coordinate(image, *at, Kind::Float)?;
        let mut arguments = vec![format!("g{texture}"), format!("g{sampler}"), at];
        arguments.extend(layer.map(|layer| format!("i32(round({layer}))")));
        let (name, num) = match (op, extra, level) {
            (Op::ImageGather, Some(channel), None) => {
                let channel = self.module.integer(channel).ok_or_else(damaged)?;
                arguments.splice(0..0, (!image.depth).then(|| channel.to_string()));
                ("Gather", held_texel(image).times(4))
            }
            (_, Some(reference), level)
                if gradients.is_empty() && level.as_ref().is_none_or(|it| it.text == "0.0f") =>
            {
                self.found.compared.extend([texture, sampler]);
                arguments.push(self.value(reference)?.text);
                if level.is_some() {
                    ("SampleCompareLevel", Num::F32)
                } else {
                    ("GatherCompare", Num::F32.times(4))
                }
            }
            (_, None, Some(level)) => {
                arguments.push(level.to(if image.depth { Num::I32 } else { Num::F32 })?);
                ("SampleLevel", held_texel(image))
            }
            (_, None, None) => {
                arguments.extend(gradients.into_iter().map(|gradient| gradient.text));
                ("SampleGrad", held_texel(image))
            }
            _ => return Err(refusal::misuse(op, "at a level other than 0")),
        };
        arguments.extend(offset.map(|offset| offset.text));
        Ok((format!("texture{name}({})", list(arguments)), num))
    }

    /// WGSL's atomics on textures give no result.
    pub(super) fn texel_atomic(
        &mut self,
        op: Op,
        handle: &Handle,
        result: Option<Id>,
        values: &[Id],
    ) -> Result<()> {
        let ((texture, image), at) = handle.texture.zip(handle.texel).ok_or_else(damaged)?;
        let is_native = |&(name, kind): &(&str, Option<Kind>)| {
            !matches!(name, "Sub" | "Exchange")
                && kind.is_none_or(|kind| kind == image.texel.kind && kind != Kind::Float)
        };
        let (Some((name, _)), &[value]) = (update(op).filter(is_native), values) else {
            return Err(refusal::misuse(op, "on a texture"));
        };
        self.found.atomic.entry(texture).or_default();
        self.found.written.insert(texture);
        let (at, value) = (self.texel_at(image, at, None)?, self.value(value)?);
        self.body.push(format!("textureAtomic{name}(g{texture}, {at}, {value});"));
        let refusal =
            refusal::misuse(op, "on a texture, where its result is used,").at(&self.body.line);
        self.body.results.extend(result.map(|id| (id, Err(refusal))));
        Ok(())
    }

    fn options(&mut self, op: Op, words: &[u32]) -> Result<Extras> {
        let mut options = Extras::default();
        let Some((&mask, ids)) = words.split_first() else { return Ok(options) };
        let mut ids = ids.iter();
        let mut next = || self.value(*ids.next().ok_or_else(damaged)?);
        let is_fetch = op == Op::ImageFetch;
        for flag in ImageOperands::from_bits_retain(mask) {
            match flag {
                ImageOperands::LOD => options.level = Some(next()?),
                ImageOperands::GRAD => options.gradients = vec![next()?, next()?],
                ImageOperands::CONST_OFFSET => options.offset = Some(next()?),
                ImageOperands::OFFSET if is_fetch => options.offset = Some(next()?),
                ImageOperands::SAMPLE => options.sample = Some(next()?),
                ImageOperands::SIGN_EXTEND
                | ImageOperands::ZERO_EXTEND
                | ImageOperands::NONTEMPORAL => {}
                _ => return Err(refusal::misuse(op, "with these operands")),
            }
        }
        Ok(options)
    }

    /// The components of `id` that lie within a layer, and the layer.
    fn split_coordinate(
        &mut self,
        image: Image,
        id: Id,
        kind: Kind,
    ) -> Result<(String, Option<String>)> {
        let value = self.value(id)?;
        let len = value.ty.num()?.len;
        let at = value.to(Num { kind, bits: 32, len })?;
        let axes = match image.dim {
            Dim::Dim1D => 1,
            Dim::Dim2D => 2,
            _ => 3,
        };
        let layer = image.arrayed.then(|| format!("{at}[{axes}]"));
        Ok((if len as usize == axes { at } else { format!("{at}.{}", &"xyz"[..axes]) }, layer))
    }

    /// The arguments that name a texel.
    fn texel_at(&mut self, image: Image, id: Id, offset: Option<Value>) -> Result<String> {
        let (mut at, layer) = self.split_coordinate(image, id, Kind::Sint)?;
        if let Some(offset) = offset {
            at = format!("{at} + {}", offset.read_as(Kind::Sint)?);
        }
        Ok(list([at].into_iter().chain(layer)))
    }
}

/// What WGSL reads from the texture.
fn held_texel(image: Image) -> Num {
    let len = if image.depth && image.storage.is_none() { 1 } else { 4 };
    Num { bits: image.texel.bits.max(32), len, ..image.texel }
}
