//! A launch whose workgroup count is on the device, and may be beyond its limit.
//!
//! wgpu runs nothing for such a count. So `split.wgsl` reads it first, and the launch has two
//! dispatches, plain and folded, of which at most one gets workgroups. A count that cannot be
//! folded either raises the [alarm](crate::device::Alarm).

use std::sync::{Arc, OnceLock};

use cera_contract::Plan;
use wgpu::BufferUsages;

use super::layout::Uniforms;
use super::pipeline::{Form, Pipeline};
use super::request::Request;
use super::{BindGroups, COUNTS, buffers, put};
use crate::device::{ALARM_WGSL, Device, PARAMS_USAGE, Range, aside};
use crate::error::{Error, Result};
use crate::memory::Region;

/// The size of the shader's `Split`, and where its fields start.
const SPLIT_SIZE: u64 = 64;
const PLAIN: u64 = 16;
const FOLDED: u64 = 32;
const LIMIT: usize = 48;

pub(super) struct Indirect {
    splitter: wgpu::ComputePipeline,
    group: wgpu::BindGroup,
    /// It lies behind the folded kernel's params, where that looks for the grid.
    split: Range,
    folded: Option<(Arc<Pipeline>, Vec<wgpu::BindGroup>)>,
}

/// Checks the memory that holds a count.
pub(super) fn check(device: &Device, request: &Request<'_>, counts: Region<'_>) -> Result<()> {
    let place = request.place(COUNTS);
    counts.check(device, place, BufferUsages::INDIRECT, 4)?;
    counts.check(device, place, BufferUsages::STORAGE, 4)?;
    if counts.size < 12 {
        return place.wrong_size(counts.size, "it must hold three u32s");
    }
    Ok(())
}

impl Indirect {
    /// `folded` is the kernel's folded pipeline, if the device can run one.
    pub fn new(
        device: &Device,
        splitter: &Splitter,
        request: &Request<'_>,
        counts: Region<'_>,
        (plan, table): (&Plan, &[[u32; 4]]),
        groups: &BindGroups,
        folded: Option<Arc<Pipeline>>,
    ) -> Result<Self> {
        let program = request.call.kernel.program();
        let (name, limit) =
            (&program.contract.name, device.limits.max_compute_workgroups_per_dimension);
        // As in a direct launch, a `u32` must count the invocations.
        let most = plan.workgroup_size.iter().fold(u32::MAX, |most, size| most / size);
        let ticket = device.alarm.ticket(Error::Limit {
            subject: name.clone(),
            what: "an earlier indirect launch was too large to fold, and ran nothing: its \
                   workgroup count"
                .into(),
            needs: 0,
            allows: limit.into(),
            limit: "max_compute_workgroups_per_dimension",
        });
        let uniforms = Uniforms::of(program, Form::Folded, &device.limits);
        let (mut bytes, offset) = (uniforms.pack(plan, table), uniforms.grid_offset.unwrap_or(0));
        let always = folded.as_ref().is_some_and(|it| it.route.views).into();
        let settings = [limit, if folded.is_some() { most } else { 0 }, ticket, always];
        put(&mut bytes, offset as usize + LIMIT, settings);
        let usage = PARAMS_USAGE | BufferUsages::INDIRECT;
        let buffer = device.create_buffer(name, usage, bytes.len() as u64, &[&bytes])?;
        let split = Range { buffer, offset: offset.into(), size: SPLIT_SIZE };

        let skipped = counts.offset % u64::from(buffers::alignment(&device.limits));
        let (offset, size) = (counts.offset - skipped, skipped + 12);
        let words = Range { buffer: counts.raw().clone(), offset, size };
        let splitter = splitter.get(device, name)?.clone();
        let ranges = [(0, &words), (1, &split), (2, device.alarm.arm(device, name)?)];
        let group = device.guard(name, |raw| aside::group(raw, &splitter, &ranges))?;
        let folded = folded.map(|pipeline| {
            let groups = groups.with_params(device, name, &pipeline.layout, &split.buffer)?;
            Ok::<_, Error>((pipeline, groups))
        });
        Ok(Indirect { splitter, group, folded: folded.transpose()?, split })
    }

    /// Records what comes before the plain kernel is bound.
    pub fn split(&self, pass: &mut wgpu::ComputePass<'_>) {
        pass.set_pipeline(&self.splitter);
        pass.set_bind_group(0, &self.group, &[]);
        pass.dispatch_workgroups(1, 1, 1);
    }

    /// Records both dispatches, with the plain kernel bound.
    pub fn run(&self, pass: &mut wgpu::ComputePass<'_>, immediates: &[u8]) {
        let Range { buffer, offset, .. } = &self.split;
        pass.dispatch_workgroups_indirect(buffer, offset + PLAIN);
        if let Some((pipeline, groups)) = &self.folded {
            pass.set_pipeline(&pipeline.raw);
            pipeline.layout.set(pass, groups, 0, immediates);
            pass.dispatch_workgroups_indirect(buffer, offset + FOLDED);
        }
    }
}

/// The pipeline of `split.wgsl`, compiled on first use.
#[derive(Default)]
pub(super) struct Splitter(OnceLock<wgpu::ComputePipeline>);

impl Splitter {
    fn get(&self, device: &Device, subject: &str) -> Result<&wgpu::ComputePipeline> {
        if let Some(splitter) = self.0.get() {
            return Ok(splitter);
        }
        let wgsl = [ALARM_WGSL, include_str!("split.wgsl")].join("\n");
        let made = device.compile(subject, |raw| aside::pipeline(raw, &wgsl, "split_count"))?;
        Ok(self.0.get_or_init(|| made))
    }
}
