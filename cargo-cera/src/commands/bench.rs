//! `cargo cera bench`.

use std::time::{Duration, Instant};

use anyhow::Result;
use cera_contract::Access;
use cera_runtime::{Buffer, Gpu, GpuOptions, wgpu};
use serde_json::json;

use crate::launch::{self, Launch, Object};
use crate::report::{self, Reporter};
use crate::{schedules, seed};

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
    launch: crate::launch_flags::Args,
    #[command(flatten)]
    schedule: schedules::Args,
    /// Prints one JSON object.
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args, reporter: &mut Reporter) -> Result<()> {
    let launch = Launch::new(&args.launch, launch::Form::Plain, false, reporter)?;
    let options = GpuOptions::new().sanitize(false).print(false).profile(false);
    let gpu = args.schedule.apply(options).open()?;
    let mut bench = Bench::new(&gpu, &launch)?;
    let (mut times, repeats) = bench.samples()?;
    let route = launch.with_call(&mut bench.objects, |call| gpu.route(call))?;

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
            "schedule": route.schedule.unwrap_or(schedules::PLAIN),
            "kernel": kernel, "adapter": adapter, "timestamps": timestamps,
        });
        result.to_string()
    } else {
        let schedule = format!(", under the schedule {}", route.schedule.unwrap_or_default());
        let notes = [
            (route.specialised, ", specialised"),
            (route.schedule.is_some(), &*schedule),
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
    objects: Vec<Object>,
    /// The place and first contents of each buffer that is updated in place.
    originals: Vec<(usize, Buffer<u8>)>,
}

impl<'a> Bench<'a> {
    fn new(gpu: &'a Gpu, launch: &'a Launch) -> Result<Self> {
        let objects = seed::upload(gpu, launch)?;
        let mut originals = Vec::new();
        for (place, binding) in launch.kernel.contract().bindings.iter().enumerate() {
            if let Object::Buffer(buffer) = &objects[place]
                && binding.access == Access::ReadWrite
            {
                let mut original = gpu.scratch(buffer.len())?;
                gpu.copy(buffer, &mut original)?;
                originals.push((place, original));
            }
        }
        Ok(Bench { gpu, launch, objects, originals })
    }

    /// The time of each sample, and the launches in each.
    fn samples(&mut self) -> Result<(Vec<Duration>, u32)> {
        let gpu = self.gpu;
        self.launch.with_call(&mut self.objects, |call| gpu.warm(|| gpu.launch(call)))?;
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
            if let Object::Buffer(buffer) = &mut self.objects[*place] {
                gpu.copy(original, buffer)?;
            }
        }
        Ok(self.launch.with_call(&mut self.objects, |call| {
            gpu.time(|| (0..repeats).try_for_each(|_| gpu.launch(call)))
        })?)
    }
}
