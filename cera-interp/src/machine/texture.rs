//! Loads, stores and atomics of single texels, and the sizes of textures.

use cera_contract::{Resource, TextureDimension};

use super::access::about;
use super::lanes::Active;
use super::{Machine, Result, unsupported};
use crate::code::{Query, Reg, Texel, TexelAction};
use crate::launch::Texture;
use crate::memory::Use;
use crate::outcome::Kind;

impl Machine<'_, '_> {
    /// The texture that `variable` is, and whether it is a volume.
    pub(super) fn texture(&self, variable: usize) -> Result<(Texture, bool)> {
        match (self.job.views[variable].texture, self.job.contract.bindings.get(variable)) {
            (
                Some(texture),
                Some(cera_contract::Binding { resource: Resource::Texture(it), .. }),
            ) => Ok((texture, it.dimension == TextureDimension::D3)),
            _ => Err(unsupported("a launch that lacks a texture")),
        }
    }

    pub(super) fn query(
        &mut self,
        variable: usize,
        query: Query,
        to: Reg,
        len: u32,
        active: &Active,
    ) -> Result {
        let (texture, volume) = self.texture(variable)?;
        for &lane in &active.list {
            let answer = match query {
                Query::Size(level) => {
                    texture.extent_of(level.map_or(0, |it| self.get(it.reg, lane) as u32), volume)
                }
                Query::Levels => [texture.levels; 3],
                Query::Layers(each) => [texture.extent[2] / each; 3],
                Query::Samples => [texture.samples; 3],
            };
            (to..)
                .zip(&answer[..len as usize])
                .for_each(|(reg, &it)| self.set(reg, lane, it.into()));
        }
        Ok(())
    }

    pub(super) fn texel(&mut self, texel: &Texel, active: &Active) -> Result {
        let (texture, _) = self.texture(texel.variable)?;
        let name = |machine: &Machine, lane| machine.texel_name(texel, lane);
        let visit = self.visit(texel.variable, texel.access, &name);
        let piece = texture.piece();
        let offsets = || (0..u64::from(texture.texel_size())).step_by(piece.width.into());
        self.changes += u64::from(texel.action != TexelAction::Load);
        for &lane in &active.list {
            match (texel.action, self.find_texel(texel, lane)?) {
                (TexelAction::Load, found) => {
                    let mut bits = 0;
                    for (at, offset) in
                        found.into_iter().flat_map(|at| offsets().map(move |it| (at, it)))
                    {
                        bits |= u128::from(self.read(&visit, lane, at + offset, piece)?)
                            << (8 * offset);
                    }
                    (texel.value..)
                        .zip(texture.decode(bits))
                        .for_each(|(reg, it)| self.set(reg, lane, it));
                }
                (TexelAction::Store, Some(at)) => {
                    let bits =
                        texture.encode([0, 1, 2, 3].map(|part| self.get(texel.value + part, lane)));
                    for offset in offsets() {
                        let bits = (bits >> (8 * offset)) as u64;
                        self.write(&visit, lane, at + offset, piece.width, Use::Write, bits)?;
                    }
                }
                (TexelAction::Update(combine, ty), Some(at)) => {
                    let new = combine.apply(
                        ty,
                        self.peek(visit.view, at, ty).0,
                        self.get(texel.value, lane),
                    );
                    self.write(&visit, lane, at, ty.width, Use::Update, new)?;
                }
                (_, None) => {}
            }
        }
        Ok(())
    }

    fn texel_name(&self, texel: &Texel, lane: usize) -> String {
        let parts: Vec<_> =
            texel.coordinates.iter().map(|&it| self.integer(it, lane).to_string()).collect();
        format!("{}[{}]", self.job.code.variables[texel.variable].name, parts.join(", "))
    }

    /// The first byte of the texel that `lane` uses, unless that is out of range and let pass.
    fn find_texel(&self, texel: &Texel, lane: usize) -> Result<Option<u64>> {
        let (texture, volume) = self.texture(texel.variable)?;
        let [level, sample] =
            [texel.level, texel.sample].map(|it| it.map_or(0, |it| self.integer(it, lane)));
        let at = [0, 1, 2]
            .map(|axis| texel.coordinates.get(axis).map_or(0, |&it| self.integer(it, lane)));
        let extent = texture.extent_of(level as u32, volume);
        let is_below = |value: i128, end: u32| (0..end.into()).contains(&value);
        let range = if !is_below(level, texture.levels) {
            format!("at level {level} of {}", texture.levels)
        } else if !is_below(sample, texture.samples) {
            format!("at sample {sample} of {}", texture.samples)
        } else if (0..3).all(|axis| is_below(at[axis], extent[axis])) {
            return Ok(Some(texture.offset(
                level as u32,
                at.map(|it| it as u32),
                sample as u32,
                volume,
            )));
        } else {
            let sides: Vec<_> =
                extent.iter().take(texel.coordinates.len()).map(u32::to_string).collect();
            format!("of {}", sides.join(" by "))
        };
        let span = self.job.code.sites[texel.access.site as usize];
        if !self.wants(Kind::OutOfBounds, span) {
            return Ok(None);
        }
        let verb = match texel.action {
            TexelAction::Load => "reads",
            TexelAction::Store => "writes",
            TexelAction::Update(..) => "updates",
        };
        let element = self.texel_name(texel, lane);
        let finding =
            self.finding(Kind::OutOfBounds, span, lane, format!("{verb} {element} {range}"));
        Err(about(finding, element).into())
    }
}
