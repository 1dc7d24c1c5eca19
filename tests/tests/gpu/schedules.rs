//! A launch that repeats gets a schedule, which gives the same bits.
//!
//! Which one is fastest varies, so a test that needs a certain one puts it among the stored choices.

use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Duration;

use cera_runtime::contract::Program;
use cera_runtime::{Bound, Buffer, Call, Kernel, Route};

use crate::*;

/// More launches than any adapter asks of a shape.
const MANY: u32 = 70;
const ROWS: u32 = 37;
const WIDTH: u32 = 5;

/// Adds `term` of each element of a row to its total. The caller gives the workgroups.
fn row_sums(term: &str) -> Program {
    program(&format!(
        "//   binding 0: x       f32, read        [rows][width]
//   binding 1: totals  f32, read-write  [rows]
//   binding 2: params  Params
struct Params {{ rows: u32, width: u32, gain: f32 }}
@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> totals: array<f32>;
@group(0) @binding(2) var<uniform> params: Params;
@compute @workgroup_size(4) fn main(@builtin(global_invocation_id) id: vec3<u32>) {{
    if id.x >= params.rows {{ return; }}
    var sum = 0.0;
    for (var i = 0u; i < params.width; i++) {{
        let v = x[id.x * params.width + i];
        sum += {term};
    }}
    totals[id.x] += sum * params.gain;
}}"
    ))
}

struct Rows<'a> {
    gpu: Gpu,
    kernel: &'a Kernel,
    x: Buffer<f32>,
    totals: Buffer<f32>,
    gain: f32,
    workgroups: u32,
}

impl<'a> Rows<'a> {
    fn new(gpu: Gpu, kernel: &'a Kernel) -> Result<Self> {
        let x = gpu.upload(&Vec::from_iter((0..ROWS * WIDTH).map(|at| (at / WIDTH) as f32)))?;
        let totals = gpu.zeros(ROWS as usize)?;
        Ok(Rows { gpu, kernel, x, totals, gain: 1.0, workgroups: ROWS.div_ceil(4) })
    }

    fn arguments(&self) -> Vec<u8> {
        [ROWS, WIDTH, self.gain.to_bits(), self.workgroups, 1, 1].map(u32::to_le_bytes).concat()
    }

    fn call<T>(&mut self, with: impl FnOnce(&Gpu, Call<'_>) -> T) -> T {
        let arguments = self.arguments();
        let bindings = [Bound::input(&self.x), Bound::output(&mut self.totals)];
        with(&self.gpu, Call::new(self.kernel, &arguments, &bindings))
    }

    fn launch(&mut self, times: u32) -> Result<()> {
        self.call(|gpu, call| (0..times).try_for_each(|_| gpu.launch(call)))
    }

    fn settled(&mut self) -> Result<Route> {
        self.gpu.settle();
        self.call(|gpu, call| gpu.route(call))
    }

    /// Asserts that each row was added so many `times` since the last call.
    #[track_caller]
    fn assert_added(&mut self, times: impl Fn(u32) -> u32) {
        let expected = Vec::from_iter((0..ROWS).map(|row| (row * WIDTH * times(row)) as f32));
        assert_eq!(self.gpu.download(&self.totals).unwrap(), expected);
        self.gpu.write(&mut self.totals, &[0.0; ROWS as usize]).unwrap();
    }

    /// Finishes a search, and replaces its stored choice with the first candidate, which it returns.
    fn store_first_guess(&mut self, cache: &Path) -> Result<String> {
        self.call(|gpu, call| gpu.warm(|| gpu.launch(call)))?;
        let chosen = self.settled()?.schedule.unwrap_or("plain");
        let guess = self.kernel.schedules(&self.arguments())?.remove(0);
        let [file] = &stored(cache)[..] else { panic!("one kernel has one file") };
        let [old, new] = [chosen, &guess].map(|name| format!(r#""choice":"{name}""#));
        let text = std::fs::read_to_string(file).unwrap();
        assert!(text.contains(&old), "{text}");
        std::fs::write(file, text.replace(&old, &new)).unwrap();
        Ok(guess)
    }
}

fn searching(cache: &Path) -> GpuOptions {
    GpuOptions::new().sanitize(false).schedule(true).cache(cache)
}

fn stored(cache: &Path) -> Vec<PathBuf> {
    let files = std::fs::read_dir(cache.join("schedules-v1")).into_iter().flatten();
    files.map(|file| file.unwrap().path()).collect()
}

#[test]
fn a_choice_is_stored_and_serves_its_own_shape_however_that_is_queued() -> Result<()> {
    let (cache, kernel) = (tempfile::tempdir().unwrap(), Kernel::new(row_sums("v")));
    let mut first = Rows::new(sharing(searching(cache.path()))?, &kernel)?;
    let guess = first.store_first_guess(cache.path())?;
    first.assert_added(|_| 1);

    let mut rows = Rows::new(sharing(searching(cache.path()))?, &kernel)?;
    rows.launch(MANY)?;
    let route = rows.settled()?;
    assert!(route.schedule == Some(&guess) && route.specialised && !route.pinned, "{route:?}");
    let sequence = rows.call(|gpu, call| gpu.record(|| gpu.launch(call)))?;
    (0..300).try_for_each(|_| rows.gpu.replay(&sequence))?;
    assert!(rows.settled()?.pinned);
    rows.launch(2)?;
    rows.assert_added(|_| MANY + 302);

    // A float is no part of the shape.
    rows.gain = 3.0;
    assert_eq!(rows.settled()?.schedule, Some(&*guess));
    rows.gpu.flush()?;
    let mut own = OwnPass::new(&rows.gpu);
    rows.call(|gpu, call| gpu.encode(&mut own.pass, call))?;
    own.submit(&rows.gpu);
    rows.assert_added(|_| 3);

    // The dispatch is, though the params are the same.
    rows.workgroups = 2;
    assert_eq!(rows.settled()?.schedule, None);
    rows.launch(1)?;
    rows.assert_added(|row| if row < 8 { 3 } else { 0 });
    Ok(())
}

#[test]
fn a_folded_launch_has_a_schedule_only_if_that_gives_its_bits() -> Result<()> {
    let limits = wgpu::Limits { max_compute_workgroups_per_dimension: 8, ..Default::default() };
    let (narrow, cache) = (GpuOptions::new().limits(limits).open()?, tempfile::tempdir().unwrap());
    let (device, queue) = (narrow.device(), narrow.queue());
    let gpu = || Gpu::from_wgpu_with(device.clone(), queue.clone(), searching(cache.path()));
    let honest = Kernel::new(row_sums("v"));
    let guess = Rows::new(gpu()?, &honest)?.store_first_guess(cache.path())?;

    // No driver is sure to miscompile, so the second has the folded text of another kernel.
    let two_faced = Kernel::new(Program { folded: row_sums("v + v").folded, ..row_sums("v") });
    for (kernel, schedule, factor) in [(&honest, Some(&*guess), 1), (&two_faced, None, 2)] {
        let mut rows = Rows::new(gpu()?, kernel)?;
        rows.launch(MANY)?;
        let route = rows.settled()?;
        assert!(route.folded && route.schedule == schedule, "{route:?}");
        rows.call(|gpu, call| gpu.warm(|| gpu.launch(call)))?;
        assert_eq!(rows.settled()?.pinned, schedule.is_some());
        rows.launch(1)?;
        rows.assert_added(|_| factor * (MANY + 2));
    }
    Ok(())
}

#[test]
fn nothing_is_tried_where_it_is_not_wanted() -> Result<()> {
    let (cache, kernel) = (tempfile::tempdir().unwrap(), Kernel::new(row_sums("v")));
    let on = searching(cache.path());
    let mut off = vec![on.clone().schedule(false), on.clone().specialise(false), on.print(true)];
    if gpu().adapter_info().device_type == wgpu::DeviceType::Cpu {
        off.push(GpuOptions::new().sanitize(false).cache(cache.path()));
    }
    for options in off {
        let mut rows = Rows::new(sharing(options)?, &kernel)?;
        rows.call(|gpu, call| gpu.warm(|| gpu.launch(call)))?;
        assert_eq!((rows.settled()?.schedule, stored(cache.path())), (None, Vec::new()));
    }
    Ok(())
}

#[test]
fn a_short_program_ends_without_finishing_its_search() -> Result<()> {
    let (cache, kernel) = (tempfile::tempdir().unwrap(), Kernel::new(row_sums("v")));
    let mut rows = Rows::new(sharing(searching(cache.path()))?, &kernel)?;
    rows.launch(MANY)?;
    rows.assert_added(|_| MANY);
    if is_child() {
        std::mem::forget(rows);
        return Ok(());
    }
    drop(rows);
    assert!(stored(cache.path()).is_empty());
    child(&[]);
    Ok(())
}

#[test]
fn a_compiler_that_is_slower_than_the_budget_gets_only_the_first_candidates() -> Result<()> {
    let kernel = Kernel::new(row_sums("v"));
    let timed = |budget| -> Result<(usize, usize)> {
        let cache = tempfile::tempdir().unwrap();
        let options = searching(cache.path()).compile_budget(budget);
        let mut rows = Rows::new(sharing(options)?, &kernel)?;
        rows.call(|gpu, call| gpu.warm(|| gpu.launch(call)))?;
        let text = std::fs::read_to_string(&stored(cache.path())[0]).unwrap();
        let names = kernel.schedules(&rows.arguments())?;
        let is_timed = |name: &&String| text.contains(&format!("\"{name}\":"));
        Ok((names.iter().take_while(is_timed).count(), names.iter().filter(is_timed).count()))
    };
    let ((first, few), (_, all)) = (timed(Duration::ZERO)?, timed(Duration::MAX)?);
    assert!(first == few && (1..all).contains(&few), "{first}, {few} of {all}");
    Ok(())
}

/// A log that keeps the background thread in a compile, as a slow compiler would.
struct Stall;

/// What the line of the compile to hold up has, a way to say that it is held, and one to let it go.
type Stalled = (&'static str, Sender<()>, Receiver<()>);
static STALLED: Mutex<Option<Stalled>> = Mutex::new(None);

impl std::io::Write for Stall {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        let line = String::from_utf8_lossy(bytes);
        let is_meant = |word: &str| line.contains("background compile") && line.contains(word);
        let stall = STALLED.lock().unwrap().take_if(|it| is_meant(it.0));
        if let Some((_, held, release)) = stall {
            held.send(()).unwrap();
            // Only a test that fails gets as far, and it would otherwise hang.
            _ = release.recv_timeout(Duration::from_secs(120));
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

#[test]
fn no_launch_or_drop_waits_for_a_background_compile() -> Result<()> {
    if !is_child() {
        child(&[]);
        return Ok(());
    }
    tracing_subscriber::fmt().with_writer(|| Stall).init();
    let kernel = Kernel::new(row_sums("v"));
    for word in ["signature=", "schedule="] {
        let ((held, is_held), (release, released)) = (channel(), channel());
        *STALLED.lock().unwrap() = Some((word, held, released));
        let cache = tempfile::tempdir().unwrap();
        let mut rows = Rows::new(searching(cache.path()).open()?, &kernel)?;
        rows.launch(MANY)?;
        is_held.recv_timeout(Duration::from_secs(120)).expect("a compile begins");
        rows.launch(MANY)?;
        rows.assert_added(|_| 2 * MANY);
        rows.workgroups = 2;
        rows.launch(MANY)?;
        rows.assert_added(|row| if row < 8 { MANY } else { 0 });
        drop(rows);
        release.send(()).expect("the compile is still held");
    }
    Ok(())
}
