//! Made-up inputs, for the commands that only time a kernel.

use std::io::Write;

use anyhow::Result;
use cera_contract::{Access, BufferLayout, Scalar, Type};
use cera_runtime::Gpu;

use crate::contents::Contents;
use crate::launch::{self, Launch, Object};
use crate::{assumed, transfer};

/// Each binding's object on `gpu`. A buffer that is read and that `--in` does not give is seeded.
pub fn upload(gpu: &Gpu, launch: &Launch) -> Result<Vec<Object>> {
    let mut objects = launch.upload(gpu)?;
    for (place, binding) in launch.kernel.contract().bindings.iter().enumerate() {
        if let (Contents::Buffer(contents), Object::Buffer(buffer)) =
            (&launch.contents[place], &mut objects[place])
            && contents.input.is_none()
            && binding.access != Access::Write
        {
            let layout = launch::layout(binding)?;
            let mut seed = place as u64;
            transfer::fill(gpu, buffer, |bytes| match &contents.assumed {
                Some(values) => {
                    let pick = || values[(step(&mut seed) >> 40) as usize % values.len()];
                    assumed::write(layout, contents.len, pick, bytes)
                }
                None => seeded(layout, contents.len, seed, bytes),
            })?;
        }
    }
    Ok(objects)
}

/// Writes `len` elements, the same in each run.
fn seeded(layout: &BufferLayout, len: u64, mut seed: u64, buffer: &mut dyn Write) -> Result<()> {
    const AT_A_TIME: u64 = 1024;
    let mut bytes = vec![0; layout.head_size() as usize];
    if let Some(fields) = &layout.head {
        fill(&Type::Struct(fields.clone()), &mut bytes, &mut seed);
    }
    buffer.write_all(&bytes)?;
    for first in (0..len).step_by(AT_A_TIME as usize) {
        bytes = vec![0; AT_A_TIME.min(len - first) as usize * layout.stride as usize];
        for element in bytes.chunks_exact_mut(layout.stride.max(1) as usize) {
            fill(&layout.element, element, &mut seed);
        }
        buffer.write_all(&bytes)?;
    }
    Ok(())
}

/// Knuth's linear congruential generator, whose high bits are the good ones.
fn step(seed: &mut u64) -> u64 {
    *seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
    *seed
}

/// Floats are ordinary and positive. Integers are small, as a kernel may index or loop by them.
fn fill(ty: &Type, bytes: &mut [u8], seed: &mut u64) {
    let mut each = |part: &Type, stride: u32| {
        let parts = bytes[..ty.size() as usize].chunks_exact_mut(stride as usize);
        parts.for_each(|bytes| fill(part, bytes, seed));
    };
    match ty {
        Type::Vector { scalar, .. } | Type::Matrix { scalar, .. } => {
            each(&Type::Scalar(*scalar), scalar.size());
        }
        Type::Array { element, stride, .. } => each(element, *stride),
        Type::Struct(inner) => {
            for field in &inner.fields {
                fill(&field.ty, &mut bytes[field.offset as usize..], seed);
            }
        }
        Type::Scalar(scalar) => {
            let unit = ((step(seed) >> 40) + 1) as f32 / (1 << 24) as f32;
            let bits = match scalar {
                Scalar::F16 => half::f16::from_f32(unit).to_bits().into(),
                Scalar::F32 => unit.to_bits().into(),
                Scalar::F64 => f64::from(unit).to_bits(),
                _ => *seed >> 56,
            };
            let size = scalar.size() as usize;
            bytes[..size].copy_from_slice(&bits.to_le_bytes()[..size]);
        }
    }
}

#[cfg(test)]
mod tests {
    use cera_contract::{Field, Struct};

    use super::*;

    #[test]
    fn each_field_is_seeded_as_its_type_and_padding_stays_zero() {
        let field = |ty, offset| Field { name: String::new(), ty, offset };
        let fields = vec![
            field(Type::Vector { scalar: Scalar::F32, len: 3 }, 0),
            field(Type::Scalar(Scalar::I32), 12),
            field(Type::Scalar(Scalar::F16), 16),
        ];
        let element = Type::Struct(Struct { name: String::new(), size: 32, fields });
        let mut seed = 0;
        let mut seen = std::collections::BTreeSet::new();
        for _ in 0..100 {
            let mut bytes = [0; 32];
            fill(&element, &mut bytes, &mut seed);
            let (words, _) = bytes.as_chunks::<4>();
            let half = half::f16::from_le_bytes([bytes[16], bytes[17]]).to_f32();
            let mut floats = words[..3].iter().map(|word| f32::from_le_bytes(*word)).chain([half]);
            assert!(floats.all(|float| 0.0 < float && float <= 1.0));
            assert!((0..256).contains(&i32::from_le_bytes(words[3])));
            assert_eq!(bytes[18..], [0; 14]);
            assert!(seen.insert(bytes));
        }
    }
}
