//! Samples and gathers, by Vulkan's equations with exact weights. A device has weights of 8 bits or so.

use std::array::from_fn;

use naga::{Scalar, ScalarKind};

use super::lanes::Active;
use super::{Machine, Result};
use crate::code::{Level, Reg, Sample};
use crate::launch::{Address, Sampler, Texture};
use crate::memory::Object;
use crate::scalar;

type Point = [f64; 3];

/// For each face of a cube, the axis and the sign of its `u`, its `v` and its normal.
const FACES: [[(usize, f64); 3]; 6] = [
    [(2, -1.0), (1, -1.0), (0, 1.0)],
    [(2, 1.0), (1, -1.0), (0, -1.0)],
    [(0, 1.0), (2, 1.0), (1, 1.0)],
    [(0, 1.0), (2, -1.0), (1, -1.0)],
    [(0, 1.0), (1, -1.0), (2, 1.0)],
    [(0, -1.0), (1, -1.0), (2, -1.0)],
];

/// What one lane looks up.
struct Lookup<'a> {
    object: &'a Object<'a>,
    texture: Texture,
    volume: bool,
    sampler: Sampler,
    /// The axes along which texels are blended.
    axes: usize,
    /// From 0 to 1 across the texture, or across the face.
    point: Point,
    offset: [i64; 3],
    /// The layer, which for a cube is that of its first face.
    layer: u32,
    face: Option<usize>,
    reference: Option<f64>,
}

impl Machine<'_, '_> {
    pub(super) fn sample(&mut self, sample: &Sample, active: &Active) -> Result {
        self.spend_on(64, active)?;
        for &lane in &active.list {
            let colour = self.look_up(sample, lane)?;
            (sample.to..).zip(colour).for_each(|(reg, bits)| self.set(reg, lane, bits));
        }
        Ok(())
    }

    fn look_up(&self, sample: &Sample, lane: usize) -> Result<[u64; 4]> {
        let (texture, volume) = self.texture(sample.texture)?;
        let number = |reg: Reg| scalar::float(Scalar::F32, self.get(reg, lane));
        let vector = |first: Reg| -> Point {
            from_fn(|axis| if axis < sample.axes { number(first + axis as Reg) } else { 0.0 })
        };
        let given = vector(sample.coordinates);
        let face = sample.is_cube.then(|| face_of(given));
        let flat = |point: Point| face.map_or(point, |face| project(face, point));
        let (each, axes) = if sample.is_cube { (6, 2) } else { (1, sample.axes) };
        let last_layer = (texture.extent[2] / each).max(1) - 1;
        let layer = sample.layer.map_or(0, |it| self.integer(it, lane).clamp(0, last_layer.into()));
        let mut lookup = Lookup {
            object: &self.state.objects[self.job.views[sample.texture].object],
            texture,
            volume,
            sampler: self.job.views[sample.sampler].sampler,
            axes,
            point: flat(given),
            offset: from_fn(|axis| {
                let offset = sample.offset.filter(|_| axis < axes);
                offset.map_or(0, |it| scalar::signed(Scalar::I32, self.get(it + axis as Reg, lane)))
            }),
            layer: layer as u32 * each,
            face,
            reference: sample.reference.map(number),
        };
        if sample.clamps_to_edge {
            for (x, side) in lookup.point.iter_mut().zip(texture.extent) {
                *x = x.clamp(0.5 / f64::from(side), 1.0 - 0.5 / f64::from(side));
            }
        }
        if let Some(channel) = sample.gather {
            let ([x, y, _], _) = lookup.corner(0);
            return Ok([[0, 1], [1, 1], [1, 0], [0, 0]]
                .map(|[i, j]| lookup.texel(0, [x + i, y + j, 0])[channel]));
        }
        let detail = match sample.level {
            Level::Zero => 0.0,
            Level::Exact(reg, Scalar { kind: ScalarKind::Float, .. }) => number(reg),
            Level::Exact(reg, ty) => scalar::integer(ty, self.get(reg, lane)) as f64,
            Level::Gradients(x, y) => {
                let [x, y] = [x, y].map(|gradient| {
                    let moved = flat(from_fn(|axis| given[axis] + vector(gradient)[axis]));
                    let texels = |axis: usize| {
                        (moved[axis] - lookup.point[axis]) * f64::from(texture.extent[axis])
                    };
                    (0..axes).map(|axis| texels(axis).powi(2)).sum::<f64>()
                });
                x.max(y).log2() / 2.0
            }
        };
        Ok(lookup.colour(detail).map(|x| scalar::round(Scalar::F32, x)))
    }
}

impl Lookup<'_> {
    fn colour(&self, detail: f64) -> [f64; 4] {
        let Sampler { lod, linear_mag, linear_min, linear_mip, .. } = self.sampler;
        let detail = lod.map_or(detail, |[least, most]| detail.max(least.into()).min(most.into()));
        let linear = if detail > 0.0 { linear_min } else { linear_mag };
        let level = if detail > 0.0 { detail.min(f64::from(self.texture.levels - 1)) } else { 0.0 };
        if !linear_mip || level.fract() == 0.0 {
            return self.filter((level - 0.5).ceil() as u32, linear);
        }
        let [fine, coarse] = [0, 1].map(|up| self.filter(level as u32 + up, linear));
        from_fn(|channel| fine[channel] + (coarse[channel] - fine[channel]) * level.fract())
    }

    /// The point in texels of `level`.
    fn scaled(&self, level: u32) -> Point {
        let extent = self.texture.extent_of(level, self.volume);
        let along =
            |axis: usize| self.point[axis] * f64::from(extent[axis]) + self.offset[axis] as f64;
        from_fn(|axis| along(axis).clamp(-1e15, 1e15))
    }

    /// The first of the texels around the point, and the weight of the next one on each axis.
    fn corner(&self, level: u32) -> ([i64; 3], Point) {
        let point = self.scaled(level).map(|x| x - 0.5);
        (point.map(|x| x.floor() as i64), point.map(|x| x - x.floor()))
    }

    fn filter(&self, level: u32, linear: bool) -> [f64; 4] {
        let numbers = |at| self.texel(level, at).map(|bits| scalar::float(Scalar::F32, bits));
        if !linear {
            return numbers(self.scaled(level).map(|x| x.floor() as i64));
        }
        let ((first, weights), mut sum) = (self.corner(level), [0.0; 4]);
        for corner in 0..1 << self.axes {
            let step: [i64; 3] = from_fn(|axis| corner >> axis & 1);
            let along =
                |axis: usize| if step[axis] == 1 { weights[axis] } else { 1.0 - weights[axis] };
            let weight: f64 = (0..self.axes).map(along).product();
            if weight != 0.0 {
                let colour = numbers(from_fn(|axis| first[axis] + step[axis]));
                sum.iter_mut().zip(colour).for_each(|(sum, x)| *sum += weight * x);
            }
        }
        sum
    }

    /// The texel `at`, or what stands for it beyond an edge. With a reference, it is 0 or 1.
    fn texel(&self, level: u32, at: [i64; 3]) -> [u64; 4] {
        let colour = match self.address(level, at) {
            None => self.sampler.border.map(|x| x.to_bits().into()),
            Some(at) => {
                let (start, piece) =
                    (self.texture.offset(level, at, 0, self.volume), self.texture.piece());
                let offsets = (0..u64::from(self.texture.texel_size())).step_by(piece.width.into());
                let pieces =
                    offsets.map(|it| u128::from(self.object.peek(start + it, piece).0) << (8 * it));
                self.texture.decode(pieces.sum())
            }
        };
        let Some(reference) = self.reference else { return colour };
        let order = reference.partial_cmp(&scalar::float(Scalar::F32, colour[0]));
        let passes = order.is_some_and(|order| self.sampler.compare[(order as i8 + 1) as usize]);
        [f32::from(u8::from(passes)).to_bits().into(); 4]
    }

    fn address(&self, level: u32, at: [i64; 3]) -> Option<[u32; 3]> {
        let extent = self.texture.extent_of(level, self.volume).map(i64::from);
        if let Some(face) = self.face {
            // The direction of the texel's centre leads to the next face, if it is beyond this one.
            let side = extent[0] as f64;
            let on_face = [at[0], at[1]].map(|index| 2.0 * (index as f64 + 0.5) / side - 1.0);
            let mut direction = [0.0; 3];
            for ((axis, sign), x) in FACES[face].into_iter().zip([on_face[0], on_face[1], 1.0]) {
                direction[axis] = sign * x;
            }
            let face = face_of(direction);
            let [x, y, _] =
                project(face, direction).map(|x| (x * side).clamp(0.0, side - 1.0) as u32);
            return Some([x, y, self.layer + face as u32]);
        }
        let mut texel = [0, 0, self.layer];
        for axis in 0..self.axes {
            let (index, side) = (at[axis], extent[axis]);
            texel[axis] = match self.sampler.address[axis] {
                Address::Clamp => index.clamp(0, side - 1),
                Address::Repeat => index.rem_euclid(side),
                Address::Mirror => {
                    index.rem_euclid(2 * side).min((-1 - index).rem_euclid(2 * side))
                }
                Address::Border => Some(index).filter(|index| (0..side).contains(index))?,
            } as u32;
        }
        Some(texel)
    }
}

/// The face that `direction` points at. Of two, it is that of the later axis.
fn face_of(direction: Point) -> usize {
    let axis =
        (0..3).max_by(|&a, &b| direction[a].abs().total_cmp(&direction[b].abs())).unwrap_or(0);
    2 * axis + usize::from(direction[axis] < 0.0)
}

/// Where `direction` meets the plane of `face`.
fn project(face: usize, direction: Point) -> Point {
    let [u, v, normal] = FACES[face].map(|(axis, sign)| sign * direction[axis]);
    [(u / normal + 1.0) / 2.0, (v / normal + 1.0) / 2.0, 0.0]
}
