//! Finds out whether a driver cuts loops short, and makes a shader tell when it has.
//!
//! Older releases of Mesa's lavapipe give each group of lanes 65,535 rounds for all its loops
//! together. Once those are spent, every loop ends after one round, and nothing is reported. So on
//! such a driver a kernel with a loop is *watched*: its entry point is followed by a loop of two
//! rounds, which raises the [alarm](super::Alarm) if it gets only one. That is exact for any
//! data and any divergence of the lanes, as no bound worked out beforehand could be.

use std::sync::Mutex;

use wgpu::wgt::PollType;
use wgpu::{BufferUsages, DeviceType};

use super::{ALARM_WGSL, Device, QUIET, Range, aside, lock, store};
use crate::error::{Error, Result};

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
    pub rounds: u32,
    /// Whether watching noticed it. If not, no kernel with a loop can be trusted.
    pub shows: bool,
}

/// `None` for a sound driver. The probe runs once in a process for each adapter.
pub(crate) fn find(device: &Device) -> Result<Option<Cut>> {
    static FOUND: Mutex<Vec<(String, Option<Cut>)>> = Mutex::new(Vec::new());
    if let Some(&cut) = device.cut.get() {
        return Ok(cut);
    }
    let kind = device.raw.adapter_info().device_type;
    let is_real = matches!(kind, DeviceType::DiscreteGpu | DeviceType::IntegratedGpu);
    // A browser cannot wait for the probe.
    if is_real || device.is_interpreter || cfg!(target_family = "wasm") {
        return Ok(*device.cut.get_or_init(|| None));
    }
    let adapter = store::adapter(&device.raw);
    let known = lock(&FOUND).iter().find(|found| found.0 == adapter).map(|found| found.1);
    let cut = known.map_or_else(|| probe(device), Ok)?;
    lock(&FOUND).extend(known.is_none().then_some((adapter, cut)));
    Ok(*device.cut.get_or_init(|| cut))
}

fn probe(device: &Device) -> Result<Option<Cut>> {
    const SUBJECT: &str = "testing the driver's loops";
    let wgsl = watched(PROBE, 1, 0).expect("the probe has an entry point");
    let pipeline = device.compile(SUBJECT, |raw| aside::pipeline(raw, &wgsl, "probe"))?;
    let start = [bytemuck::bytes_of(&QUIET), bytemuck::bytes_of(&[ROUNDS, 0])];
    let usage = BufferUsages::STORAGE | BufferUsages::COPY_SRC;
    // Both bindings are this buffer, which starts with the alarm.
    let words = Range::whole(device.create_buffer(SUBJECT, usage, 24, &start)?);
    let words = read(device, SUBJECT, &words, |encoder| {
        let mut pass = encoder.begin_compute_pass(&Default::default());
        let group = aside::group(&device.raw, &pipeline, &[(0, &words), (1, &words)]);
        pass.set_pipeline(&pipeline);
        pass.set_bind_group(0, &group, &[]);
        pass.dispatch_workgroups(1, 1, 1);
    })?;
    Ok((words[4] != ROUNDS).then_some(Cut { rounds: words[4], shows: words[0] != 0 }))
}

/// Waits for what has been submitted and for what `work` records, and reads `source`.
pub(crate) fn read(
    device: &Device,
    subject: &str,
    source: &Range,
    work: impl FnOnce(&mut wgpu::CommandEncoder),
) -> Result<Vec<u32>> {
    let words = device.guard(subject, |raw| {
        let mut encoder = raw.create_command_encoder(&Default::default());
        work(&mut encoder);
        aside::fetch(raw, &device.queue, encoder, source, &PollType::wait_indefinitely())
    })?;
    words.ok_or_else(|| Error::DeviceLost("a result could not be read back".into()))
}

/// Whether the driver is known not to cut loops. This runs no probe.
pub(crate) fn is_ruled_out(device: &Device) -> bool {
    matches!(device.cut.get(), Some(None))
}

/// Makes the entry point a plain function, which a new one with the same head calls.
pub(crate) fn watched(wgsl: &str, index: u32, ticket: u32) -> Option<String> {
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
