//! `cargo cera bench`.

use std::io::Write;
use std::time::{Duration, Instant};

use anyhow::Result;
use cera_contract::{Access, BufferLayout, Scalar, Type};
use cera_runtime::{Buffer, Gpu, GpuOptions, wgpu};
use serde_json::json;

use crate::launch::{self, Launch};
use crate::report::{self, Reporter};
use crate::{assumed, transfer};

/// A sample repeats the launch until it takes about this long, but stays within one submission.
const SAMPLE: Duration = Duration::from_millis(2);
const MOST_REPEATS: u32 = 1000;
/// A device takes this long to raise its clocks.
const WARM_UP: Duration = Duration::from_millis(100);
const FEWEST_SAMPLES: usize = 3;
const MOST_SAMPLES: usize = 31;
const BUDGET: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    launch: launch::Args,
    /// Prints one JSON object.
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args, reporter: &mut Reporter) -> Result<()> {
    let launch = Launch::new(&args.launch, launch::Form::Plain, false, reporter)?;
    let gpu = GpuOptions::new().sanitize(false).print(false).profile(false).open()?;
    let mut bench = Bench::new(&gpu, &launch)?;
    let (mut times, repeats) = bench.samples()?;
    let route = launch.with_call(&mut bench.buffers, |call| gpu.route(call))?;

    times.sort();
    let quartile = |quarter: usize| times[((times.len() - 1) * quarter + 2) / 4].as_nanos() as f64;
    let [min, low, median, high, max] =
        [0, 1, 2, 3, 4].map(|quarter| quartile(quarter) / (1e3 * f64::from(repeats)));
    let spread = if median > 0.0 { (high - low) / median } else { 0.0 };
    let (kernel, adapter) = (&launch.kernel.contract().name, gpu.adapter_info().name);
    let timestamps = gpu.device().features().contains(wgpu::Features::TIMESTAMP_QUERY);
    let (samples, launches) = (times.len(), times.len() * repeats as usize);
    let text = if args.json {
        let result = json!({
            "gpu_us": median, "min_us": min, "max_us": max, "spread": spread,
            "samples": samples, "launches": launches,
            "specialised": route.specialised, "fast_path": route.fast_path, "folded": route.folded,
            "kernel": kernel, "adapter": adapter, "timestamps": timestamps,
        });
        result.to_string()
    } else {
        let notes = [
            (route.specialised, ", specialised"),
            (route.fast_path, ", on the fast path"),
            (route.folded, ", folded"),
            (!timestamps, ", by the wall clock"),
        ];
        let notes: String = notes.iter().filter(|note| note.0).map(|note| note.1).collect();
        format!(
            "{kernel}: {median:.2} µs (from {min:.2} to {max:.2}, spread {:.1}%)\n\
             {launches} launches in {samples} samples on {adapter}{notes}",
            100.0 * spread
        )
    };
    Ok(report::output(&text)?)
}

struct Bench<'a> {
    gpu: &'a Gpu,
    launch: &'a Launch,
    buffers: Vec<Buffer<u8>>,
    /// The place and first contents of each buffer that is updated in place.
    originals: Vec<(usize, Buffer<u8>)>,
}

impl<'a> Bench<'a> {
    fn new(gpu: &'a Gpu, launch: &'a Launch) -> Result<Self> {
        let mut buffers = launch.upload(gpu)?;
        let mut originals = Vec::new();
        for (place, binding) in launch.kernel.contract().bindings.iter().enumerate() {
            let (contents, buffer) = (&launch.buffers[place], &mut buffers[place]);
            if contents.input.is_none() && binding.access != Access::Write {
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
            if binding.access == Access::ReadWrite {
                let mut original = gpu.scratch(buffer.len())?;
                gpu.copy(buffer, &mut original)?;
                originals.push((place, original));
            }
        }
        Ok(Bench { gpu, launch, buffers, originals })
    }

    /// The time of each sample, and the launches in each.
    fn samples(&mut self) -> Result<(Vec<Duration>, u32)> {
        let gpu = self.gpu;
        self.launch.with_call(&mut self.buffers, |call| gpu.warm(|| gpu.launch(call)))?;
        // A driver may leave some compiling to a pipeline's first use.
        let mut one = self.sample(1)?;
        let repeats = |one| SAMPLE.div_duration_f64(one).clamp(1.0, MOST_REPEATS.into()) as u32;
        let start = Instant::now();
        while one < BUDGET && start.elapsed() < WARM_UP {
            one = self.sample(repeats(one))? / repeats(one);
        }
        let (start, mut times) = (Instant::now(), Vec::new());
        while times.len() < FEWEST_SAMPLES
            || (times.len() < MOST_SAMPLES && start.elapsed() < BUDGET)
        {
            times.push(self.sample(repeats(one))?);
        }
        Ok((times, repeats(one)))
    }

    fn sample(&mut self, repeats: u32) -> Result<Duration> {
        let gpu = self.gpu;
        for (place, original) in &self.originals {
            gpu.copy(original, &mut self.buffers[*place])?;
        }
        Ok(self.launch.with_call(&mut self.buffers, |call| {
            gpu.time(|| (0..repeats).try_for_each(|_| gpu.launch(call)))
        })?)
    }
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
