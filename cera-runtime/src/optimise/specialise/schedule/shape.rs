//! All that a schedule takes for granted of a launch.

use std::borrow::Cow;

use cera_contract::{Block, Program, Scope};

use crate::launch::{Dispatch, override_values};

/// A schedule is right only for launches that agree in all of this.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Shape {
    /// The offset and the bits of each integer word of the params.
    pub words: Vec<(u32, u32)>,
    pub overrides: Vec<(u16, f64)>,
    /// As asked for, before any folding.
    pub dispatch: [u32; 3],
    pub workgroup_size: [u32; 3],
    /// The slot and the bytes of each buffer whose length the header fixes.
    pub sizes: Vec<((u32, u32), u64)>,
}

impl Shape {
    /// What an emitted schedule is found by. Users have this in `generated/`, so it must not change.
    pub fn text(&self) -> String {
        let words = self.words.iter().map(|(offset, bits)| format!(", params+{offset}={bits}"));
        let overrides = self.overrides.iter().map(|(id, value)| format!(", @{id}={value}"));
        let sizes =
            self.sizes.iter().map(|((group, at), bytes)| format!(", {group}.{at}={bytes}B"));
        let ([x, y, z], [width, height, depth]) = (self.dispatch, self.workgroup_size);
        let rest: String = words.chain(overrides).chain(sizes).collect();
        format!("{x}x{y}x{z} of {width}x{height}x{depth}{rest}")
    }
}

/// A kernel's text, and where its launches have their shapes.
pub(super) struct Outline {
    pub wgsl: Cow<'static, str>,
    #[cfg_attr(not(feature = "schedule"), allow(dead_code))]
    pub blocks: Vec<Block>,
    offsets: Vec<u32>,
    /// For each binding, its slot if its length is exact.
    exact: Vec<Option<(u32, u32)>>,
}

impl Outline {
    pub fn of(program: &Program) -> Self {
        let words = program.specialisable.iter().flat_map(|it| it.words.iter());
        let exact = program.contract.bindings.iter().map(|binding| {
            binding.shape().filter(|shape| !shape.at_least).map(|_| (binding.group, binding.index))
        });
        Outline {
            wgsl: program.plain.clone(),
            blocks: program.contract.blocks().collect(),
            offsets: words.map(|word| word.offset).collect(),
            exact: exact.collect(),
        }
    }

    fn words(&self, params: &[u8]) -> impl Iterator<Item = (u32, u32)> {
        self.offsets.iter().filter_map(|&offset| {
            Some((offset, u32::from_le_bytes(*params.get(offset as usize..)?.first_chunk()?)))
        })
    }

    fn sizes(&self, dispatch: &Dispatch) -> impl Iterator<Item = ((u32, u32), u64)> {
        let bound = self.exact.iter().zip(dispatch.groups.ranges());
        bound.filter_map(|(slot, range)| Some(((*slot)?, range.size)))
    }

    pub fn shape(&self, dispatch: &Dispatch) -> Shape {
        Shape {
            words: self.words(dispatch.params()).collect(),
            overrides: dispatch.pipeline.recipe.constants.clone(),
            dispatch: dispatch.asked,
            workgroup_size: dispatch.workgroup_size,
            sizes: self.sizes(dispatch).collect(),
        }
    }

    /// Adds what tells its shape from the others of its pipeline, which share their overrides.
    pub fn write_key(&self, dispatch: &Dispatch, key: &mut Vec<u64>) {
        key.extend(self.words(dispatch.params()).map(|(_, bits)| u64::from(bits)));
        key.extend(dispatch.asked.into_iter().chain(dispatch.workgroup_size).map(u64::from));
        key.extend(self.sizes(dispatch).map(|(_, bytes)| bytes));
    }

    /// The shape that a launch with these `arguments` would have, before there are any buffers.
    #[cfg_attr(not(feature = "schedule"), allow(dead_code))]
    pub fn foreseen(&self, program: &Program, arguments: &[u8]) -> Result<Shape, String> {
        let (contract, text) = (&program.contract, |error: cera_contract::Error| error.to_string());
        let (scope, mut lens, mut sizes) = (Scope::new(contract, arguments, &[]), vec![], vec![]);
        for (binding, slot) in contract.bindings.iter().zip(&self.exact) {
            let layout = binding.buffer().ok_or("it has a texture or a sampler")?;
            let Some(slot) = *slot else { continue };
            let len = u64::from(scope.needed_len(&binding.name).map_err(text)?.unwrap_or(0));
            lens.push(len);
            sizes.push((
                slot,
                layout.byte_size(len).max(layout.min_size.into()).next_multiple_of(4),
            ));
        }
        let lens = if lens.len() == self.exact.len() { lens.as_slice() } else { &[] };
        let scope = Scope::new(contract, arguments, lens);
        let dispatch = scope.dispatch().map_err(text)?;
        if dispatch.contains(&0) {
            return Err("it has no workgroups".into());
        }
        Ok(Shape {
            words: self.words(&scope.pack().map_err(text)?).collect(),
            overrides: override_values(contract, arguments).map_err(|error| error.to_string())?,
            dispatch,
            workgroup_size: scope.workgroup_size().map_err(text)?,
            sizes,
        })
    }
}
