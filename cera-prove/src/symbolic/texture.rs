//! The sizes of textures, and the coordinates of texels.

use cera_contract::Resource;
use cera_ir::index::{Cond, Definition, Poly, Range};
use cera_ir::{Def, Template, Value};
use naga::{
    Expression, GlobalVariable, Handle, ImageClass, ImageQuery, Scalar, Span, Statement, TypeInner,
};

use super::Executor;
use super::obligation::Doubt;
use super::record::Spot;
use super::trace::{Memory, Mode, Step};
use super::value::{Int, Sym};
use crate::launch::TextureSize;

impl<'a> Executor<'a, '_> {
    fn texture(&self, value: Value) -> Option<(Handle<GlobalVariable>, &'a TextureSize)> {
        let Def::Resource(global) = self.nest[value].def else { return None };
        Some((global, self.launch.textures[self.subject.binding(global)?.0].as_ref()?))
    }

    /// What an axis of `extent` texels has at a mip level.
    fn at_level(&mut self, extent: &Poly, level: &Poly) -> Poly {
        let terms = &mut self.logic.terms;
        match level.constant() {
            Some(0) => extent.clone(),
            Some(level @ 1..32) => {
                let halved = terms.divide(extent, &(1 << level).into()).0;
                terms.max(&halved, &1.into())
            }
            _ => {
                let definition = Definition::Function("mip", extent.clone(), level.clone());
                terms.define(definition, Range::new(1, TextureSize::MOST), |_, _| Cond::TRUE)
            }
        }
    }

    pub(super) fn texture_query(&mut self, template: &Template, operands: &[Value]) -> Sym {
        let (Some((_, size)), Template::Expression(Expression::ImageQuery { query, .. })) =
            (self.texture(operands[0]), template)
        else {
            return Sym::Other;
        };
        let mut values = match query {
            ImageQuery::Size { .. } => size.axes.clone(),
            ImageQuery::NumLevels => vec![size.levels.clone()],
            ImageQuery::NumLayers => size.layers.iter().cloned().collect(),
            ImageQuery::NumSamples => vec![size.samples.clone()],
        };
        if let Some(&level) = operands.get(1) {
            let level = self.integer(level);
            let level = self.exact(&level);
            values = values.iter().map(|extent| self.at_level(extent, &level)).collect();
        }
        let values = values.into_iter().map(|value| Sym::Int(self.tamed(value, Scalar::U32)));
        let mut values: Vec<Sym> = values.collect();
        if values.len() == 1 { values.remove(0) } else { Sym::Parts(values.into()) }
    }

    /// Checks the load or store of a texel.
    pub(super) fn texel(&mut self, template: &Template, operands: &[Value], span: Span) {
        let (Some((global, size)), Some((coordinates, [layer, sample, level]))) =
            (self.texture(operands[0]), template.texel_address(operands))
        else {
            return self.give_up("this use of a texture is not modelled", span);
        };
        let is_unstated = self.subject.binding(global).is_some_and(|(_, binding)| {
            matches!(&binding.resource, Resource::Texture(texture) if texture.shape.is_none())
        });
        let doubt = is_unstated.then(|| Doubt::NoShape(self.subject.global_name(global).into()));
        let mut spot = Spot {
            global,
            memory: Memory::Texture,
            steps: Vec::new(),
            in_range: Vec::new(),
            is_collective: false,
        };
        let mut check = |this: &mut Self, index: &Int, extent: Poly| {
            let checked = this.check_below(index, &extent, None, doubt.clone(), span);
            spot.in_range.extend(checked.unproved);
            spot.steps.push(Step::Element(checked.value.clone(), extent));
            checked.value
        };

        let mut mip = Poly::from(0);
        if let Some(level) = level {
            let level = self.integer(level);
            mip = check(self, &level, size.levels.clone());
        }
        for (index, extent) in [(sample, Some(&size.samples)), (layer, size.layers.as_ref())] {
            if let Some((index, extent)) = index.zip(extent) {
                let index = self.integer(index);
                check(self, &index, extent.clone());
            }
        }
        let coordinates = self.value(coordinates);
        for (index, extent) in coordinates.leaves().into_iter().zip(&size.axes).rev() {
            let Sym::Int(index) = index else { unreachable!("a coordinate is an integer") };
            let extent = self.at_level(extent, &mip);
            check(self, index, extent);
        }

        let is_atomic = matches!(template, Template::Statement(Statement::ImageAtomic { .. }));
        let mode = match template {
            Template::Expression(_) => Mode::Read,
            Template::Statement(_) if is_atomic => Mode::AtomicWrite,
            Template::Statement(_) => Mode::Write,
        };
        let is_storage = matches!(
            self.nest.ty(operands[0]),
            TypeInner::Image { class: ImageClass::Storage { .. }, .. }
        );
        self.record(is_storage.then_some(spot), mode, span);
    }
}
