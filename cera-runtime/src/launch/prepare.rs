//! Validates a launch that is not in the cache, and gathers what recording it takes.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use cera_contract::{Folded, Plan, Scope};

use super::bind::BindGroups;
use super::dispatch::{Dispatch, Grid};
use super::indirect::{self, Indirect, Splitter};
use super::layout::{Uniforms, immediate_size};
use super::pipeline::{Form, Pipelines, Route};
use super::request::{Request, Target, Validated};
use super::views::Placement;
use super::{Call, support, textures};
use crate::device::{Cache, Device, lock, unique_id};
use crate::error::{Error, Result, within_limit};

/// A launch that passed every check.
pub(crate) struct Prepared {
    /// Absent if it has no workgroups.
    pub dispatch: Option<Dispatch>,
    /// The allocations that it uses.
    pub buffers: Box<[u64]>,
}

/// What the launches on one device share.
pub(crate) struct Launcher {
    /// Whether loops that are known to end may run without wgpu's counters.
    fast_path: bool,
    pipelines: Pipelines,
    bind_groups: Mutex<Cache<Arc<BindGroups>>>,
    splitter: Splitter,
}

impl Launcher {
    /// `cache` is the folder that keeps the driver's pipelines from run to run.
    pub fn new(fast_path: bool, cache: Option<PathBuf>) -> Self {
        let (bind_groups, splitter) = Default::default();
        Launcher { fast_path, pipelines: Pipelines::new(cache), bind_groups, splitter }
    }

    /// Stores what the driver has compiled, for the next run.
    pub fn save(&self, device: &Device) {
        self.pipelines.save(device);
    }

    /// Keeps only the bind groups whose allocations are `live`.
    pub fn sweep(&self, live: impl Fn(&[u64]) -> bool) {
        lock(&self.bind_groups).retain(|groups| live(&groups.buffers));
    }

    /// Drops the bind groups that hold a texture or a sampler.
    pub fn forget_handles(&self) {
        lock(&self.bind_groups).retain(|groups| !groups.has_handles());
    }

    /// `key` is the request's, if it may be cached.
    pub fn prepare(
        &self,
        device: &Device,
        request: &Request<'_>,
        key: Option<&[u8]>,
    ) -> Result<Prepared> {
        let Call { kernel, arguments, .. } = request.call;
        let contract = kernel.contract();
        let Validated { lens, plan } = request.validate(device)?;
        let scope = Scope::new(contract, arguments, &lens);
        let buffers: Box<[u64]> = request.regions().map(|region| region.allocation.id).collect();
        let Some((folded, grid)) = grid(device, request, &plan)? else {
            support::check_kernel(device, kernel)?;
            return Ok(Prepared { dispatch: None, buffers });
        };
        let placement = Placement::of(device, request, &scope)?;
        let form = form(&placement, folded);
        // An indirect count comes from the device, so nothing has validated it. And a loop may have
        // been shown to end because an input cannot change.
        let fast_path = self.fast_path
            && request.indirect.is_none()
            && !placement.is_in_place
            && kernel.loops_end(&scope);
        let views = placement.sharing.is_some();
        let pipeline_for = |form, folded| {
            let route = Route { folded, views, fast_path, ..Default::default() };
            let check = || support::check(device, kernel, form, &scope);
            self.pipelines.get(device, kernel, (form, route), arguments, check)
        };
        let pipeline = pipeline_for(form, folded)?;

        let Placement { ranges, table, .. } = &placement;
        let uniforms = Uniforms::of(kernel.program(), form, &device.limits).pack(&plan, table);
        let create =
            || BindGroups::new(device, request, &pipeline.layout, ranges, &uniforms).map(Arc::new);
        let groups = match key {
            // Groups that point into the ring serve any arguments.
            Some(key) if request.target == Target::Stream => {
                let key = [&key[..key.len() - arguments.len()], &[folded.into()]].concat();
                let cached = lock(&self.bind_groups).get(&key);
                match cached {
                    Some(groups) => groups,
                    None => {
                        let groups = create()?;
                        lock(&self.bind_groups).insert(key.into(), Arc::clone(&groups));
                        groups
                    }
                }
            }
            _ => create()?,
        };
        let indirect = request.indirect.map(|counts| {
            let second =
                || if views { Ok(Arc::clone(&pipeline)) } else { pipeline_for(Form::Folded, true) };
            let folded = match kernel.program().folded.as_ref().map(|_| second()) {
                // Its one more binding is too many, but most counts need no folding.
                Some(Err(Error::Limit { .. })) => None,
                folded => folded.transpose()?,
            };
            Indirect::new(device, &self.splitter, request, counts, (&plan, table), &groups, folded)
                .map(Box::new)
        });
        let grid = Grid { groups: grid, indirect: indirect.transpose()? };
        let is_steady = grid.indirect.is_none() && kernel.program().steering.bindings.is_empty();
        let immediates = plan.params[..immediate_size(contract) as usize].to_vec();
        let (in_ring, cleared) = Default::default();
        let dispatch = Dispatch {
            id: unique_id(),
            pipeline,
            groups,
            uniforms,
            in_ring,
            immediates,
            has_bound_params: contract.blocks().any(|block| block.location.slot().is_some()),
            grid,
            asked: plan.dispatch,
            workgroup_size: plan.workgroup_size,
            is_steady,
            cleared,
        };
        if textures::may_conflict(request) && !device.is_interpreter {
            rehearse(device, &contract.name, &dispatch)?;
        }
        Ok(Prepared { dispatch: Some(dispatch), buffers })
    }
}

/// The checks of [`Launcher::prepare`], with nothing compiled. Returns what tells the kernel and its overrides
/// from any others.
pub(crate) fn survey(device: &Device, request: &Request<'_>) -> Result<Vec<u8>> {
    let Call { kernel, arguments, .. } = request.call;
    let Validated { lens, plan } = request.validate(device)?;
    let scope = Scope::new(kernel.contract(), arguments, &lens);
    match grid(device, request, &plan)? {
        Some((folded, _)) => {
            let placement = Placement::of(device, request, &scope)?;
            support::check(device, kernel, form(&placement, folded), &scope)?;
        }
        None => support::check_kernel(device, kernel)?,
    }
    let slots = kernel.contract().override_slots();
    let overrides = slots.flat_map(|(_, offset)| &arguments[offset as usize..][..4]);
    Ok(kernel.digest().iter().chain(overrides).copied().collect())
}

fn form(placement: &Placement, folded: bool) -> Form<'_> {
    match &placement.sharing {
        Some(sharing) => Form::Views(sharing),
        None if folded => Form::Folded,
        None => Form::Plain,
    }
}

/// Whether it is folded, and what to dispatch. `None` if there is nothing to do.
fn grid(device: &Device, request: &Request<'_>, plan: &Plan) -> Result<Option<(bool, [u32; 3])>> {
    if let Some(counts) = request.indirect {
        indirect::check(device, request, counts)?;
        let limit = device.limits.max_compute_workgroups_per_dimension;
        return Ok(Some((false, plan.dispatch.map(|groups| groups.min(limit).max(1)))));
    }
    if plan.dispatch.contains(&0) {
        return Ok(None);
    }
    let (limits, program) = (&device.limits, request.call.kernel.program());
    let limit = limits.max_compute_workgroups_per_dimension;
    if plan.dispatch.iter().any(|&groups| groups > limit)
        && program.folded.is_some()
        && let Some(grid) = Folded::grid(plan.dispatch, limit)
    {
        return Ok(Some((true, grid)));
    }
    for (groups, axis) in plan.dispatch.into_iter().zip(["x", "y", "z"]) {
        within_limit!(
            program.contract.name,
            groups,
            limits.max_compute_workgroups_per_dimension,
            "the workgroup count in {axis}"
        );
    }
    Ok(Some((false, plan.dispatch)))
}

/// Has wgpu validate `dispatch` in an encoder that is thrown away, where a fault costs no batch.
fn rehearse(device: &Device, kernel: &str, dispatch: &Dispatch) -> Result<()> {
    device.guard(kernel, |device| {
        let mut encoder = device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_compute_pass(&Default::default());
        dispatch.encode(&mut pass, None);
        drop(pass);
        encoder.finish();
    })
}
