//! What the flags give each binding.
//!
//! Each is first [opened](Source::open), which tells its extent. The values that those determine
//! are solved, and then each is [settled](Source::settle) under all the values.

use anyhow::{Context, Result, bail, ensure};
use cera_compiler::Diagnostic;
use cera_compiler::internal::CheckedKernel;
use cera_contract::{Binding, BufferLayout, Contract, Resource, Scope, Texture};

use crate::arrays::{self, Declared, Input, Place};
use crate::launch_flags::Args;
use crate::pictures::Picture;
use crate::sizes::Extent;

/// What a binding will hold.
pub enum Contents {
    Buffer(Elements),
    Texture(Picture),
    Sampler,
}

/// What a buffer will hold.
pub struct Elements {
    /// Its element count.
    pub len: u64,
    pub input: Option<Box<Input>>,
    pub declared: Declared,
    /// With no input: some values that meet what the header assumes, if it assumes anything.
    pub assumed: Option<Vec<i128>>,
}

impl Contents {
    /// The file that it is from.
    pub fn place(&self) -> Option<&Place> {
        match self {
            Contents::Buffer(elements) => Some(&elements.input.as_ref()?.place),
            Contents::Texture(picture) => Some(&picture.input.as_ref()?.0),
            Contents::Sampler => None,
        }
    }

    /// The element count of a buffer.
    pub fn count(&self) -> u64 {
        if let Contents::Buffer(elements) = self { elements.len } else { 0 }
    }
}

/// A binding with its file, before the values are known.
pub enum Source<'a> {
    Buffer {
        layout: &'a BufferLayout,
        declared: Declared,
        input: Option<Box<Input>>,
        asked: Option<u64>,
    },
    Texture(&'a Texture, Option<Picture>),
    Sampler,
}

impl<'a> Source<'a> {
    pub fn open(args: &Args, compiled: &CheckedKernel, binding: &'a Binding) -> Result<Self> {
        fn flag<'f, T>(given: &'f [(String, T)], name: &str) -> Option<&'f T> {
            given.iter().find(|it| it.0 == name).map(|it| &it.1)
        }
        let name = &binding.name;
        let place = flag(&args.inputs, name).map(|path| Place::new(path)).transpose()?;
        let (len, size) = (flag(&args.lens, name), flag(&args.sizes, name).map(|size| size.0));
        let is_texture = matches!(binding.resource, Resource::Texture(_));
        ensure!(len.is_none() || binding.buffer().is_some(), "--len {name}: it is no buffer");
        ensure!(size.is_none() || is_texture, "--size {name}: it is no texture");
        Ok(match &binding.resource {
            Resource::Buffer(layout) => Source::Buffer {
                layout,
                declared: arrays::declared(compiled, binding),
                input: place.map(|place| Input::open(place, name).map(Box::new)).transpose()?,
                asked: len.map(|&len| len.into()),
            },
            Resource::Texture(texture) => {
                let picture = match place {
                    Some(place) => {
                        let subject = format!("{place} for {name}");
                        Some(Picture::read(texture, place).context(subject)?)
                    }
                    None => size
                        .map(|it| Picture::blank(texture, it, false))
                        .transpose()
                        .context(name.clone())?,
                };
                let agrees = size.zip(picture.as_ref()).is_none_or(|(size, it)| size == it.axes);
                ensure!(agrees, "--size {name} disagrees with its file");
                Source::Texture(texture, picture)
            }
            Resource::Sampler { comparison: true } => {
                bail!("{name} compares depths, which the command line cannot bind")
            }
            Resource::Sampler { .. } => {
                ensure!(place.is_none(), "--in {name}: a sampler takes no file");
                Source::Sampler
            }
        })
    }

    pub fn extent(&self) -> Result<Extent> {
        Ok(match self {
            Source::Buffer { layout, declared, input: Some(input), .. } => {
                let dense = layout.shape.as_ref().filter(|shape| shape.strided.is_none());
                let rank = dense.map_or(1, |shape| shape.axes.len());
                input.extent(layout, declared, rank)?
            }
            Source::Buffer { asked: Some(len), .. } => Extent::Len(*len),
            Source::Texture(texture, Some(Picture { axes, .. })) => match &texture.shape {
                Some(shape) if shape.axes.len() == 1 => {
                    Extent::Len((axes[0] as u64).saturating_mul(axes[1] as u64))
                }
                _ => Extent::Axes(axes.to_vec()),
            },
            _ => Extent::Unknown,
        })
    }

    pub fn settle(
        self,
        contract: &Contract,
        scope: &Scope<'_>,
        binding: &Binding,
    ) -> Result<Contents> {
        let (kernel, name) = (&contract.name, &binding.name);
        let refusal = |error: cera_contract::Error| Diagnostic::error(error.to_string());
        let (layout, declared, input, asked) = match self {
            Source::Buffer { layout, declared, input, asked } => (layout, declared, input, asked),
            Source::Sampler => return Ok(Contents::Sampler),
            Source::Texture(_, Some(picture)) => return Ok(Contents::Texture(picture)),
            Source::Texture(texture, None) => {
                let stated = texture.shape.as_ref().map(|shape| scope.extents(name, shape));
                let Some(&[height, width]) = stated.transpose().map_err(refusal)?.as_deref() else {
                    bail!(
                        "the header of {kernel} gives no [h][w] for {name}; add --size {name}=WxH"
                    );
                };
                let picture = Picture::blank(texture, [height as usize, width as usize], false);
                return Ok(Contents::Texture(picture.context(name.clone())?));
            }
        };
        let Some(mut input) = input else {
            let stated =
                scope.needed_len(name).map_err(refusal)?.filter(|_| !contract.measures(name));
            let len = asked.or(stated.map(u64::from)).with_context(|| {
                format!("the header of {kernel} gives no length for {name}; add --len {name}=N")
            })?;
            return Ok(Contents::Buffer(Elements { len, input: None, declared, assumed: None }));
        };
        input.fit(name, (layout, &declared), stated_axes(scope, binding).as_deref())?;
        let Input { size, place, .. } = &*input;
        let len = layout.len_of(*size).with_context(|| {
        let head = layout.head.as_ref().map(|head| format!("a head of {} bytes and ", head.size));
        format!(
            "{kernel}: {name} has {size} bytes in {place}, which is not {}a whole number of {} ({} bytes each)",
            head.unwrap_or_default(),
            layout.element,
            layout.stride
        )
    })?;
        ensure!(
            asked.is_none_or(|asked| asked == len),
            "--len {name} disagrees with {place}, which has {len} elements"
        );
        Ok(Contents::Buffer(Elements { len, input: Some(input), declared, assumed: None }))
    }
}

/// The extents that the header gives a buffer. Those of a view are not the whole buffer's.
fn stated_axes(scope: &Scope<'_>, binding: &Binding) -> Option<Vec<u64>> {
    let axes = binding.shape().filter(|shape| shape.strided.is_none())?.axes.iter();
    axes.map(|axis| u64::try_from(axis.eval(scope).ok()?).ok()).collect()
}

/// The extents of a buffer of `len` elements: the header's, if they fit.
pub fn axes(scope: &Scope<'_>, binding: &Binding, len: u64) -> Vec<u64> {
    let fits =
        |extents: &Vec<u64>| extents.iter().try_fold(1u64, |n, &by| n.checked_mul(by)) == Some(len);
    stated_axes(scope, binding).filter(fits).unwrap_or_else(|| vec![len])
}
