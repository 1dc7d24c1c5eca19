//! Validates a launch that is not in the cache, and gathers what recording it takes.

use std::sync::Arc;

use cera_contract::{Folded, ParamsLocation, Plan, Resource as Declared, Scope};

use super::bind::BindGroups;
use super::dispatch::{Dispatch, Grid};
use super::indirect::{self, Indirect};
use super::layout::Uniforms;
use super::pipeline::{Form, Route};
use super::{COUNTS, Call, Resource, buffers, support, textures};
use crate::error::{Place, within_limit};
use crate::gpu::{Use, lock, unique_id};
use crate::memory::Region;
use crate::specialise::Shape;
use crate::{Error, Gpu, Misuse, Result};

/// Where a launch is recorded.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Target {
    /// In our own queue, with its params in the ring.
    Stream,
    /// In the caller's pass, with its params in a buffer that never changes.
    Pass,
}

pub(crate) struct Request<'a> {
    pub call: Call<'a>,
    pub indirect: Option<Region<'a>>,
    pub target: Target,
}

impl<'a> Request<'a> {
    pub fn regions(&self) -> impl Iterator<Item = Region<'a>> + use<'a> {
        self.call.bindings.iter().filter_map(|bound| bound.region()).chain(self.indirect)
    }

    /// Each resource of a valid request, and whether the kernel writes it.
    pub fn resources(&self) -> impl Iterator<Item = (Place<'a>, Resource<'a>, bool)> + Clone {
        let (contract, bindings) = (self.call.kernel.contract(), self.call.bindings);
        let place = move |name| Place { subject: &contract.name, name };
        let bound = contract.bindings.iter().zip(bindings);
        let counts = self.indirect.map(|region| Resource::Buffer { region, writable: false });
        bound
            .map(move |(binding, bound)| (place(&binding.name), bound.0, binding.access.writes()))
            .chain(counts.map(|counts| (place(COUNTS), counts, false)))
    }

    pub fn uses(&self) -> impl Iterator<Item = Use<'a>> + Clone {
        self.resources().filter_map(|(place, resource, writes)| resource.used(writes, place))
    }

    /// Writes everything that validation depends on, with the arguments last.
    ///
    /// Returns false for a launch with textures or samplers. We never learn when their owner drops
    /// them, so a cache would keep their memory alive.
    pub fn write_key(&self, key: &mut Vec<u8>) -> bool {
        let Call { kernel, arguments, bindings } = self.call;
        key.clear();
        let mode = self.target as u64 | u64::from(self.indirect.is_some()) << 1;
        key.extend_from_slice(bytemuck::bytes_of(&[
            kernel.id,
            (bindings.len() as u64) << 2 | mode,
        ]));
        let counts = self.indirect.map(|region| Resource::Buffer { region, writable: false });
        for resource in bindings.iter().map(|bound| bound.0).chain(counts) {
            let Resource::Buffer { region, writable } = resource else {
                return false;
            };
            let id = region.allocation.id << 1 | u64::from(writable);
            key.extend_from_slice(bytemuck::bytes_of(&[id, region.offset, region.size]));
        }
        key.extend_from_slice(arguments);
        true
    }

    /// Checks the resources, the contract and aliasing.
    pub fn validate(&self, gpu: &Gpu) -> Result<Validated> {
        let lens = check_resources(gpu, self)?;
        let scope = Scope::new(self.call.kernel.contract(), self.call.arguments, &lens);
        let plan = scope.plan()?;
        textures::check_shapes(self, &scope)?;
        check_aliasing(self)?;
        Ok(Validated { lens, plan })
    }

    #[cfg(all(feature = "reload", not(target_family = "wasm")))]
    pub fn with_kernel<'b>(&'b self, kernel: &'b super::Kernel) -> Request<'b> {
        Request { call: Call { kernel, ..self.call }, ..*self }
    }

    pub fn place(&self, name: &'a str) -> Place<'a> {
        Place { subject: &self.call.kernel.contract().name, name }
    }
}

/// What checking a request against its contract gives.
pub(crate) struct Validated {
    /// The buffers' element counts.
    pub lens: Vec<u64>,
    pub plan: Plan,
}

/// A launch that passed every check.
pub(crate) struct Prepared {
    pub id: u64,
    /// Absent if it has no workgroups.
    pub dispatch: Option<Dispatch>,
    /// The allocations that it uses.
    pub buffers: Box<[u64]>,
}

impl Prepared {
    /// Its integer params, if it can be specialised.
    pub fn shape(&self) -> Option<&Shape> {
        self.dispatch.as_ref()?.shape.as_ref()
    }
}

/// `key` is the request's, if it may be cached.
pub(super) fn prepare(gpu: &Gpu, request: &Request<'_>, key: Option<&[u8]>) -> Result<Prepared> {
    let Call { kernel, arguments, .. } = request.call;
    let (shared, contract) = (&gpu.shared, kernel.contract());
    let Validated { lens, plan } = request.validate(gpu)?;
    let scope = Scope::new(contract, arguments, &lens);
    let buffers: Box<[u64]> = request.regions().map(|region| region.allocation.id).collect();
    let Some((form, grid)) = grid(gpu, request, &plan)? else {
        gpu.check_support(kernel)?;
        return Ok(Prepared { id: unique_id(), dispatch: None, buffers });
    };
    let sizes = buffers::binding_sizes(gpu, request, &scope)?;
    // An indirect count comes from the device, so nothing has validated it.
    let fast_path =
        shared.settings.fast_path && request.indirect.is_none() && kernel.loops_end(&scope);
    let pipeline_for = |form| {
        let route = Route { folded: form == Form::Folded, fast_path, ..Default::default() };
        let check = || support::check(gpu, kernel, form, &scope);
        shared.pipelines.get(shared, kernel, route, arguments, check)
    };
    let pipeline = pipeline_for(form)?;

    let uniforms = Uniforms::of(kernel.program(), form, &shared.limits).pack(&plan);
    let create =
        || BindGroups::new(gpu, request, &pipeline.layout, &sizes, &uniforms).map(Arc::new);
    let groups = match key {
        // Groups that point into the ring serve any arguments.
        Some(key) if request.target == Target::Stream => {
            let key = [&key[..key.len() - arguments.len()], &[form as u8]].concat();
            let cached = lock(&shared.bind_groups).get(&key);
            match cached {
                Some(groups) => groups,
                None => {
                    let groups = create()?;
                    lock(&shared.bind_groups).insert(key.into(), Arc::clone(&groups));
                    groups
                }
            }
        }
        _ => create()?,
    };
    let is_immediate =
        contract.params.as_ref().is_some_and(|params| params.location == ParamsLocation::Immediate);
    let shape = pipeline.template.as_ref().and_then(|template| template.shape(&plan.params));
    let indirect = request.indirect.map(|counts| {
        let folded = match kernel.program().folded.as_ref().map(|_| pipeline_for(Form::Folded)) {
            // Its one more binding is too many, but most counts need no folding.
            Some(Err(Error::Limit { .. })) => None,
            folded => folded.transpose()?,
        };
        Indirect::new(shared, request, counts, &plan, &groups, folded).map(Box::new)
    });
    let grid = Grid { groups: grid, indirect: indirect.transpose()? };
    let is_steady = grid.indirect.is_none() && kernel.program().steering.bindings.is_empty();
    let immediates = if is_immediate { plan.params } else { Vec::new() };
    let (in_ring, pin, cleared) = Default::default();
    let dispatch = Dispatch {
        pipeline,
        groups,
        uniforms,
        in_ring,
        shape,
        pin,
        immediates,
        grid,
        is_steady,
        cleared,
    };
    if textures::may_conflict(request) {
        rehearse(gpu, &contract.name, &dispatch)?;
    }
    Ok(Prepared { id: unique_id(), dispatch: Some(dispatch), buffers })
}

/// The checks of [`prepare`], with nothing compiled. Returns what tells the kernel and its overrides
/// from any others.
pub(super) fn survey(gpu: &Gpu, request: &Request<'_>) -> Result<Vec<u8>> {
    let Call { kernel, arguments, .. } = request.call;
    let Validated { lens, plan } = request.validate(gpu)?;
    let scope = Scope::new(kernel.contract(), arguments, &lens);
    match grid(gpu, request, &plan)? {
        Some((form, _)) => {
            buffers::binding_sizes(gpu, request, &scope)?;
            support::check(gpu, kernel, form, &scope)?;
        }
        None => gpu.check_support(kernel)?,
    }
    let slots = kernel.contract().override_slots();
    let overrides = slots.flat_map(|(_, offset)| &arguments[offset as usize..][..4]);
    Ok(kernel.digest().iter().chain(overrides).copied().collect())
}

/// Checks each resource on its own, and returns the buffers' element counts.
fn check_resources(gpu: &Gpu, request: &Request<'_>) -> Result<Vec<u64>> {
    let Call { kernel, bindings, .. } = request.call;
    let mut lens = vec![0; bindings.len()];
    if bindings.len() != kernel.contract().bindings.len() {
        // The plan reports this.
        return Ok(lens);
    }
    for ((binding, bound), len) in kernel.contract().bindings.iter().zip(bindings).zip(&mut lens) {
        let place = request.place(&binding.name);
        match (&binding.resource, bound.0) {
            (Declared::Buffer(layout), Resource::Buffer { region, writable }) => {
                if binding.access.writes() && !writable {
                    return place.wrong_kind("bound as an input", "an output");
                }
                *len = buffers::len(gpu, place, layout, region)?;
            }
            (Declared::Texture(texture), Resource::Texture(view)) => {
                textures::check(gpu, place, texture, view)?;
            }
            (Declared::Sampler { .. }, Resource::Sampler(_)) => {}
            (declared, given) => {
                let has = match given {
                    Resource::Buffer { .. } => "a buffer",
                    Resource::Texture(_) => "a texture",
                    Resource::Sampler(_) => "a sampler",
                };
                let needs = match declared {
                    Declared::Buffer(_) => "a buffer",
                    Declared::Texture(_) => "a texture",
                    Declared::Sampler { .. } => "a sampler",
                };
                return place.wrong_kind(has, needs);
            }
        }
    }
    Ok(lens)
}

/// Refuses memory that is written through one binding and also appears in another.
fn check_aliasing(request: &Request<'_>) -> Result<()> {
    let Call { kernel, bindings, .. } = request.call;
    let all = || kernel.contract().bindings.iter().zip(bindings).enumerate();
    for (index, (written, bound)) in all().filter(|(_, (binding, _))| binding.access.writes()) {
        let shares = |other: Resource<'_>| match (bound.0, other) {
            (Resource::Buffer { region: a, .. }, Resource::Buffer { region: b, .. }) => {
                a.raw() == b.raw()
            }
            (Resource::Texture(a), Resource::Texture(b)) => a == b,
            _ => false,
        };
        let others = all().filter(|(other, _)| *other != index);
        let counts = request.indirect.map(|region| Resource::Buffer { region, writable: false });
        let mut others = others
            .map(|(_, (binding, bound))| (binding.name.as_str(), bound.0))
            .chain(counts.map(|counts| (COUNTS, counts)));
        if let Some((other, _)) = others.find(|(_, other)| shares(*other)) {
            return request.place(&written.name).refuse(Misuse::Aliased { other: other.into() });
        }
    }
    Ok(())
}

/// What to dispatch, and the form of the shader that suits it. `None` if there is nothing to do.
fn grid(gpu: &Gpu, request: &Request<'_>, plan: &Plan) -> Result<Option<(Form, [u32; 3])>> {
    if let Some(counts) = request.indirect {
        indirect::check(gpu, request, counts)?;
        let limit = gpu.shared.limits.max_compute_workgroups_per_dimension;
        return Ok(Some((Form::Plain, plan.dispatch.map(|groups| groups.min(limit).max(1)))));
    }
    if plan.dispatch.contains(&0) {
        return Ok(None);
    }
    let (limits, program) = (&gpu.shared.limits, request.call.kernel.program());
    let limit = limits.max_compute_workgroups_per_dimension;
    if plan.dispatch.iter().any(|&groups| groups > limit)
        && program.folded.is_some()
        && let Some(grid) = Folded::grid(plan.dispatch, limit)
    {
        return Ok(Some((Form::Folded, grid)));
    }
    for (groups, axis) in plan.dispatch.into_iter().zip(["x", "y", "z"]) {
        within_limit!(
            program.contract.name,
            groups,
            limits.max_compute_workgroups_per_dimension,
            "the workgroup count in {axis}"
        );
    }
    Ok(Some((Form::Plain, plan.dispatch)))
}

/// Has wgpu validate `dispatch` in an encoder that is thrown away, where a fault costs no batch.
fn rehearse(gpu: &Gpu, kernel: &str, dispatch: &Dispatch) -> Result<()> {
    gpu.shared.guard(kernel, |device| {
        let mut encoder = device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_compute_pass(&Default::default());
        dispatch.begin(&mut pass);
        dispatch.bind(&mut pass, None, 0);
        dispatch.run(&mut pass);
        drop(pass);
        encoder.finish();
    })
}
