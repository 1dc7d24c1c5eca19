//! Contents of memory that are a function of a seed and the address, and obey the `Assumes:` lines.

use std::sync::Arc;

use cera_contract::{Assumption, BufferLayout, Expr, Scope};
use naga::{Scalar, ScalarKind};

use crate::random::Random;
use crate::scalar;

/// What one buffer or texture holds.
#[derive(Clone)]
pub struct Seeds {
    pub seed: u64,
    /// Tells it from the others.
    pub binding: usize,
    pub admissible: Option<Admissible>,
}

/// Some values that the integers of a buffer's elements may have.
#[derive(Clone)]
pub struct Admissible {
    /// The first byte of the first element.
    start: u64,
    /// The bytes of each integer.
    width: u64,
    /// In rising order. The first and the last are the least and the greatest that were found.
    values: Arc<[i128]>,
}

impl Seeds {
    pub fn read(&self, at: u64, ty: Scalar) -> u64 {
        match &self.admissible {
            // The code may see several integers as one word, or a part of one.
            Some(admissible) if at >= admissible.start => {
                (at..at + u64::from(ty.width)).rev().fold(0, |bits, byte| {
                    let within = (byte - admissible.start) % admissible.width;
                    let value = admissible.pick(self.seed, self.draw(byte - within));
                    bits << 8 | u64::from((value >> (8 * within)) as u8)
                })
            }
            _ if self.seed == 0 => 0,
            _ => any(ty, self.draw(at), self.seed % 2 == 1),
        }
    }

    fn draw(&self, at: u64) -> u64 {
        Random(self.seed.rotate_left(48) ^ (self.binding as u64) << 40 ^ at).bits()
    }
}

/// The value of type `ty` that the random `bits` stand for. A float is finite.
fn any(ty: Scalar, bits: u64, is_small: bool) -> u64 {
    if ty.kind != ScalarKind::Float {
        return if is_small { bits % 4 } else { bits & scalar::mask(ty) };
    }
    let scales = if ty.width == 2 { [8.0, 64.0, 4096.0] } else { [64.0, 1e5, 1e12] };
    let scale = scales.get((bits >> 8) as usize % 8).filter(|_| !is_small).unwrap_or(&1.0);
    scalar::round(ty, f64::from(bits as i8) / 16.0 * scale)
}

impl Admissible {
    /// Values for a buffer that meet all its `assumptions`, if any are found.
    ///
    /// It tries the *landmarks*, which are the ends of the type and the values of the conditions'
    /// constant parts, and the multiples of one next to another. Between two of which only one is
    /// admitted, it bisects.
    pub fn find(layout: &BufferLayout, assumptions: &[&Assumption], scope: &Scope) -> Option<Self> {
        let ty = layout.element.scalars().next()?.scalar;
        let range = ty.integer_range()?;
        let admits = |value: i128| assumptions.iter().all(|it| it.admits(scope, value));
        let constants = assumptions.iter().flat_map(|assumption| {
            let is_constant = |part: &&Expr| part.symbols().all(|name| name != assumption.buffer);
            assumption.condition.parts().filter(is_constant).filter_map(|it| it.eval(scope).ok())
        });
        let constants: Vec<i128> = constants.filter(|it| it.unsigned_abs() >> 65 == 0).collect();
        let landmarks = constants.iter().copied().chain([0, *range.start(), *range.end()]);
        let mut points = Vec::new();
        for landmark in landmarks {
            points.extend(landmark - 2..=landmark + 2);
            for &step in constants.iter().filter(|&&step| step > 1) {
                let below = landmark - landmark.rem_euclid(step);
                points.extend([below - step, below, below + step]);
            }
        }
        points.retain(|point| range.contains(point));
        points.sort();
        points.dedup();
        let points: Vec<(i128, bool)> = points.into_iter().map(|it| (it, admits(it))).collect();
        let mut values: Vec<i128> = points.iter().filter(|it| it.1).map(|it| it.0).collect();
        for pair in points.windows(2).filter(|pair| pair[0].1 != pair[1].1) {
            let (mut good, mut bad) =
                if pair[0].1 { (pair[0].0, pair[1].0) } else { (pair[1].0, pair[0].0) };
            while good.abs_diff(bad) > 1 {
                let middle = good.midpoint(bad);
                *if admits(middle) { &mut good } else { &mut bad } = middle;
            }
            values.push(good);
        }
        if values.is_empty() {
            values.extend((-256..=1024).filter(|value| range.contains(value) && admits(*value)));
        }
        values.sort();
        values.dedup();
        let (start, width) = (layout.head_size().into(), ty.size().into());
        (!values.is_empty()).then(|| Admissible { start, width, values: values.into() })
    }

    fn pick(&self, seed: u64, bits: u64) -> i128 {
        let values = &self.values;
        match (seed, bits % 4) {
            (0, _) => values.iter().copied().min_by_key(|value| value.abs()).unwrap_or(0),
            (_, 0) => values[0],
            (_, 1) => values[values.len() - 1],
            (_, 2) if seed.is_multiple_of(2) => values[values.len() - 1],
            _ => values[(bits >> 2) as usize % values.len()],
        }
    }
}
