//! One case, in each of our ways and PyTorch's. A way that fails leaves the others standing.

use std::time::Instant;

use anyhow::{Result, anyhow};
use cera_runtime::{Gpu, GpuOptions, bytemuck};

use crate::cases::Case;
use crate::loaded::Loaded;
use crate::peer::Peers;
use crate::plain::Plain;
use crate::reference::{self, Expected};
use crate::report::{KernelRow, Named, Search, attempt};
use crate::search_log;
use crate::timing::{Effort, Timing};
use crate::work::Work;

/// The scheduler recurses as a compiler does.
const COMPILER_STACK: usize = 256 << 20;

/// `device` only lends its device: each way gets a `Gpu` of its own, which has learned nothing.
pub fn measure(device: &Gpu, effort: Effort, case: &Case, peers: &mut Peers) -> Result<KernelRow> {
    let work = &case.work;
    let inputs = reference::inputs(work)?;
    let expected = Expected::new(work, &inputs)?;
    let mut ways = Ways { device, effort, work, inputs, expected, trusted: None };
    let problems = &mut Vec::new();

    let plain = attempt(problems, "plain wgpu", || ways.plain());
    // This comes before the other launchers, whose pipelines the driver would remember.
    let scheduled = attempt(problems, "scheduled", || ways.scheduled());
    let (scheduled, search) = scheduled.unzip();
    let specialised = attempt(problems, "specialised", || {
        ways.on(GpuOptions::new().schedule(false), |loaded| ways.warm_and_time(loaded))
    });
    let searched = search.as_ref().is_some_and(|search| search.candidates > 0);
    let chosen = scheduled.as_ref().filter(|_| searched);
    let guess = chosen.and_then(|it| attempt(problems, "first guess", || ways.guess(it))?);
    let tuned = attempt(problems, "tuned", || ways.tuned()).flatten();
    let pytorch = peers.time(&case.id(), &ways.inputs, &ways.expected, effort, problems);

    Ok(KernelRow {
        set: case.set,
        name: case.name.into(),
        shape: work.shape.clone(),
        plain,
        specialised,
        scheduled,
        search,
        guess,
        tuned,
        pytorch,
        problems: std::mem::take(problems),
    })
}

struct Ways<'a> {
    device: &'a Gpu,
    effort: Effort,
    work: &'a Work,
    inputs: Vec<Vec<f32>>,
    expected: Expected,
    /// Plain wgpu's output, once it has passed the check.
    trusted: Option<Vec<f32>>,
}

type Launch<'a> = &'a dyn Fn(&mut Loaded<'_>) -> cera_runtime::Result<()>;

impl Ways<'_> {
    fn on<T>(
        &self,
        options: GpuOptions,
        way: impl FnOnce(&mut Loaded<'_>) -> Result<T>,
    ) -> Result<T> {
        let (device, queue) = (self.device.device().clone(), self.device.queue().clone());
        let gpu = Gpu::from_wgpu_with(device, queue, options.without_cache())?;
        way(&mut Loaded::new(&gpu, self.work, &self.inputs)?)
    }

    fn plain(&mut self) -> Result<Timing> {
        let (output, timing) = self.on(GpuOptions::new(), |loaded| {
            loaded.poison()?;
            let by_hand = Plain::new(loaded.gpu, self.work, &loaded.raw())?;
            let group = by_hand.bind();
            by_hand.submit(Some(&group), 1);
            let output = loaded.result()?;
            self.expected.check(&output)?;
            Ok((output, self.effort.time(|count| by_hand.time(loaded.gpu, &group, count))?))
        })?;
        self.trusted = Some(output);
        Ok(timing)
    }

    fn scheduled(&self) -> Result<(Named, Search)> {
        self.on(GpuOptions::new(), |loaded| {
            search_log::take();
            let (gpu, start) = (loaded.gpu, Instant::now());
            gpu.warm(|| loaded.launch())?;
            let (cold_s, log) = (start.elapsed().as_secs_f64(), search_log::take());
            let name = loaded.schedule()?.unwrap_or(search_log::PLAIN).into();
            let (time, same_bits) = self.check_and_time(loaded, &|it| it.launch())?;
            let candidates = search_log::candidates(&log);
            let log = log.into_iter().map(|entry| entry.line).collect();
            Ok((Named { name, time }, Search { same_bits, cold_s, candidates, log }))
        })
    }

    /// The candidate that the cost model ranks first, if there is any.
    fn guess(&self, chosen: &Named) -> Result<Option<Named>> {
        let (kernel, arguments) = (self.work.kernel(), self.work.arguments()?);
        let lister = std::thread::Builder::new().stack_size(COMPILER_STACK);
        let names = lister.spawn(move || kernel.schedules(&arguments))?.join();
        let names = names.map_err(|_| anyhow!("the scheduler panicked"))??;
        let Some(name) = names.into_iter().next() else { return Ok(None) };
        let time = match name == chosen.name {
            true => chosen.time,
            false => {
                self.on(GpuOptions::new().force_schedule(&name), |it| self.warm_and_time(it))?
            }
        };
        Ok(Some(Named { name, time }))
    }

    /// The hand-written kernels run as they are written.
    fn tuned(&self) -> Result<Option<Named>> {
        self.on(GpuOptions::new().schedule(false), |loaded| {
            let Some(name) = loaded.tune()? else { return Ok(None) };
            let gpu = loaded.gpu;
            gpu.warm(|| loaded.tune())?;
            let (time, _) = self.check_and_time(loaded, &|it| it.tune().map(drop))?;
            Ok(Some(Named { name: name.into(), time }))
        })
    }

    fn warm_and_time(&self, loaded: &mut Loaded<'_>) -> Result<Timing> {
        let gpu = loaded.gpu;
        gpu.warm(|| loaded.launch())?;
        Ok(self.check_and_time(loaded, &|it| it.launch())?.0)
    }

    /// Also says whether the output has plain wgpu's very bits.
    fn check_and_time(
        &self,
        loaded: &mut Loaded<'_>,
        launch: Launch<'_>,
    ) -> Result<(Timing, bool)> {
        loaded.poison()?;
        launch(loaded)?;
        let output = loaded.result()?;
        let bytes = bytemuck::cast_slice::<f32, u8>;
        let same_bits = self.trusted.as_deref().map(bytes) == Some(bytes(&output));
        if !same_bits {
            self.expected.check_all(&output, self.trusted.as_deref().unwrap_or_default())?;
        }
        let gpu = loaded.gpu;
        Ok((self.effort.time_launch(gpu, || launch(loaded))?, same_bits))
    }
}
