//! Refuses the launches that a driver would get wrong by cutting their loops short.
//!
//! Older releases of Mesa's lavapipe give each group of lanes 65,535 rounds for all its loops
//! together. Once those are spent, every loop ends after one round, and nothing is reported. So on
//! such a driver a kernel with a loop is *watched*: its entry point is followed by a loop of two
//! rounds, which raises the [alarm](crate::gpu::Alarm) if it gets only one. That is exact for any
//! data and any divergence of the lanes, as no bound worked out beforehand could be.

use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;

use cera_contract::Program;
use wgpu::{BufferUsages, DeviceType, PollType};

use super::Dispatch;
use crate::gpu::{ALARM_WGSL, QUIET, Range, Shared, Stream, aside, lock, store};
use crate::{Error, Gpu, Result};

/// The rounds that the probe asks for. They take a few milliseconds.
const ROUNDS: u32 = 1 << 20;
const PROBE: &str = "
@group(0) @binding(0) var<storage, read_write> words: array<u32>;
@compute @workgroup_size(1) fn probe() {
    let rounds = words[4];
    var done = 0u;
    var mixed = 1u;
    for (; done < rounds; done++) { mixed = mixed * 31u + done; }
    words[4] = done;
    words[5] = mixed;
}";

/// What the probe found of a driver that cuts loops.
#[derive(Clone, Copy)]
pub(crate) struct Cut {
    rounds: u32,
    /// Whether watching noticed it. If not, no kernel with a loop can be trusted.
    shows: bool,
}

impl Gpu {
    /// The rounds after which this device's driver ends an invocation's loops, if it has that fault.
    /// A launch that gets there is then refused with [`Error::LoopsCut`].
    ///
    /// It is found by running a long loop, once in a process, on any adapter but a real GPU.
    ///
    /// ```
    /// # let gpu = cera_runtime::Gpu::new()?;
    /// if let Some(rounds) = gpu.loop_limit()? {
    ///     eprintln!("this driver cannot run more than {rounds} rounds");
    /// }
    /// # Ok::<(), cera_runtime::Error>(())
    /// ```
    pub fn loop_limit(&self) -> Result<Option<u32>> {
        Ok(cut(&self.shared)?.map(|cut| cut.rounds))
    }
}

fn cut(gpu: &Shared) -> Result<Option<Cut>> {
    static FOUND: Mutex<Vec<(String, Option<Cut>)>> = Mutex::new(Vec::new());
    if let Some(&cut) = gpu.pipelines.cut.get() {
        return Ok(cut);
    }
    let kind = gpu.device.adapter_info().device_type;
    let is_real = matches!(kind, DeviceType::DiscreteGpu | DeviceType::IntegratedGpu);
    // A browser cannot wait for the probe.
    if is_real || cfg!(target_family = "wasm") {
        return Ok(*gpu.pipelines.cut.get_or_init(|| None));
    }
    let adapter = store::adapter(&gpu.device);
    let known = lock(&FOUND).iter().find(|found| found.0 == adapter).map(|found| found.1);
    let cut = known.map_or_else(|| probe(gpu), Ok)?;
    lock(&FOUND).extend(known.is_none().then_some((adapter, cut)));
    Ok(*gpu.pipelines.cut.get_or_init(|| cut))
}

fn probe(gpu: &Shared) -> Result<Option<Cut>> {
    const SUBJECT: &str = "testing the driver's loops";
    let wgsl = watched(PROBE, 1, 0).expect("the probe has an entry point");
    let pipeline = gpu.compile(SUBJECT, |device| aside::pipeline(device, &wgsl, "probe"))?;
    let start = [bytemuck::bytes_of(&QUIET), bytemuck::bytes_of(&[ROUNDS, 0])];
    let usage = BufferUsages::STORAGE | BufferUsages::COPY_SRC;
    // Both bindings are this buffer, which starts with the alarm.
    let words = Range::whole(gpu.create_buffer(SUBJECT, usage, 24, &start)?);
    let words = read(gpu, SUBJECT, &words, |encoder| {
        let mut pass = encoder.begin_compute_pass(&Default::default());
        let group = aside::group(&gpu.device, &pipeline, &[(0, &words), (1, &words)]);
        pass.set_pipeline(&pipeline);
        pass.set_bind_group(0, &group, &[]);
        pass.dispatch_workgroups(1, 1, 1);
    })?;
    Ok((words[4] != ROUNDS).then_some(Cut { rounds: words[4], shows: words[0] != 0 }))
}

/// Waits for what has been submitted and for what `work` records, and reads `source`.
fn read(
    gpu: &Shared,
    subject: &str,
    source: &Range,
    work: impl FnOnce(&mut wgpu::CommandEncoder),
) -> Result<Vec<u32>> {
    let words = gpu.guard(subject, |device| {
        let mut encoder = device.create_command_encoder(&Default::default());
        work(&mut encoder);
        aside::fetch(device, &gpu.queue, encoder, source, &PollType::wait_indefinitely())
    })?;
    words.ok_or_else(|| Error::DeviceLost("a result could not be read back".into()))
}

/// How a kernel is watched.
pub(super) struct Watch {
    /// Where it finds the alarm, in group 0.
    pub index: u32,
    error: Error,
}

impl Watch {
    /// `None` if `program` needs no watching on this device.
    pub fn of(gpu: &Shared, program: &Program) -> Result<Option<Self>> {
        let mut words = program.plain.split(|c: char| !c.is_alphanumeric() && c != '_');
        let is_sound = matches!(gpu.pipelines.cut.get(), Some(None));
        if is_sound || !words.any(|word| matches!(word, "loop" | "for" | "while")) {
            return Ok(None);
        }
        let Some(Cut { rounds, shows }) = cut(gpu)? else { return Ok(None) };
        let (contract, info) = (&program.contract, gpu.device.adapter_info());
        let driver = format!("{}, {}", info.driver, info.driver_info);
        let error = Error::LoopsCut { kernel: contract.name.clone(), driver, rounds };
        if !shows {
            return Err(error);
        }
        let slots = contract.bindings.iter().map(|binding| (binding.group, binding.index));
        let taken: Vec<_> = slots
            .chain(contract.params.as_ref().and_then(|params| params.location.slot()))
            .chain(program.folded.as_ref().map(|folded| (0, folded.index)))
            .collect();
        let index = (0..).take_while(|&index| taken.contains(&(0, index))).count() as u32;
        Ok(Some(Watch { index, error }))
    }

    /// A text of the kernel, watched.
    pub fn apply(&self, gpu: &Shared, subject: &str, wgsl: &str) -> Result<String> {
        gpu.alarm.arm(gpu, subject)?;
        let ticket = gpu.alarm.ticket(self.error.clone());
        watched(wgsl, self.index, ticket).ok_or_else(|| self.error.clone())
    }
}

/// Makes the entry point a plain function, which a new one with the same head calls.
fn watched(wgsl: &str, index: u32, ticket: u32) -> Option<String> {
    let start = wgsl.find("@compute")?;
    let name = start + wgsl[start..].find("fn ")?;
    let open = name + wgsl[name..].find('(')?;
    let end = open + wgsl[open..].find('{')?;
    let (before, head, rest) = (&wgsl[..start], &wgsl[start..end], &wgsl[end..]);
    let inputs = wgsl[open + 1..end].trim_end().strip_suffix(')')?;
    // An input is `@builtin(which) name: type` or `name: Struct`, with no comma of its own.
    let inputs = inputs.split(',').filter_map(|input| input.rsplit(')').next()?.split_once(':'));
    let (names, declared): (Vec<_>, Vec<_>) =
        inputs.map(|(name, ty)| (name, format!("{name}:{ty}"))).unzip();
    let (names, declared) = (names.join(","), declared.join(","));
    Some(format!(
        "{before}fn cera_watched({declared}) {rest}
{ALARM_WGSL}
@group(0) @binding({index}) var<storage, read_write> cera_alarm: CeraAlarm;
{head}{{
    cera_watched({names});
    let cera_two = cera_alarm.two;
    var cera_rounds = 0u;
    while cera_rounds < cera_two {{ cera_rounds++; }}
    if cera_rounds != cera_two {{
        atomicStore(&cera_alarm.ticket, {ticket}u);
        atomicAdd(&cera_alarm.raised, 1u);
    }}
}}"
    ))
}

/// Whether a watched launch that passes stays in effect.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Outcome {
    Keep,
    Undo,
}

impl Dispatch {
    /// Whether it may run into the driver's cut, for all that is known.
    #[inline]
    pub fn is_suspect(&self) -> bool {
        self.pipeline.watched && !self.cleared.load(Relaxed)
    }

    /// Runs what `record` queues and waits for it. If its loops were cut, its outputs are put back.
    pub fn watch(
        &self,
        gpu: &Shared,
        stream: &mut Stream,
        outcome: Outcome,
        record: impl FnOnce(&mut Stream) -> Result<()>,
    ) -> Result<()> {
        let usage = BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
        let mut backups = Vec::new();
        for output in self.groups.outputs() {
            match output.filter(|range| range.allows(usage)) {
                Some(range) => {
                    let copy = gpu.guard(self.name(), |device| Range::zeros(device, range.size))?;
                    range.copy_to(stream.transfer(gpu, &[])?, &copy);
                    backups.push((copy, range));
                }
                None if outcome == Outcome::Undo => return Ok(()),
                None => {}
            }
        }
        record(stream)?;
        stream.flush(gpu)?;
        let alarm = read(gpu, self.name(), gpu.alarm.arm(gpu, self.name())?, |_| ())?;
        let verdict = gpu.alarm.report(&alarm);
        if verdict.is_err() || outcome == Outcome::Undo {
            for (copy, range) in backups {
                copy.copy_to(stream.transfer(gpu, &[])?, range);
            }
            stream.flush(gpu)?;
        }
        self.cleared.store(verdict.is_ok() && self.is_steady, Relaxed);
        verdict
    }
}
