//! Validates a launch that is not in the cache, and gathers what recording it takes.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicU64};

use cera_contract::{Folded, ParamsLocation, Plan, Resource as Declared, Scope};

use super::bind::BindGroups;
use super::layout::Uniforms;
use super::pin::Pin;
use super::pipeline::{Form, Pipeline, Route};
use super::{COUNTS, Call, Resource, buffers, support, textures};
use crate::error::{Place, within_limit};
use crate::gpu::{lock, unique_id};
use crate::memory::Region;
use crate::specialise::Shape;
use crate::{Gpu, Misuse, Result};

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
        let plan = Scope::new(self.call.kernel.contract(), self.call.arguments, &lens).plan()?;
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

/// What recording a launch takes.
pub(crate) struct Dispatch {
    pub(super) pipeline: Arc<Pipeline>,
    pub groups: Arc<BindGroups>,
    /// What goes into the ring, laid out by [`Uniforms`].
    pub uniforms: Vec<u8>,
    /// The last batch that had `uniforms`, and their offset in its ring.
    pub in_ring: (AtomicU64, AtomicU32),
    pub(super) shape: Option<Shape>,
    pub(super) pin: Pin,
    immediates: Vec<u8>,
    grid: Grid,
}

enum Grid {
    Direct([u32; 3]),
    Indirect(wgpu::Buffer, u64),
}

impl Dispatch {
    pub fn route(&self) -> Route {
        self.pipeline.route
    }

    pub fn name(&self) -> &Arc<str> {
        &self.pipeline.name
    }

    /// Sets the general pipeline or a `special` one, and the bindings, with the uniforms at `offset`
    /// of their buffer.
    pub fn bind(
        &self,
        pass: &mut wgpu::ComputePass<'_>,
        special: Option<&wgpu::ComputePipeline>,
        offset: u32,
    ) {
        pass.set_pipeline(special.unwrap_or(&self.pipeline.raw));
        for (layout, group) in self.pipeline.layout.groups.iter().zip(&self.groups.raw) {
            pass.set_bind_group(layout.index, group, &[offset; 2][..layout.dynamic_offsets]);
        }
        if !self.immediates.is_empty() {
            pass.set_immediates(0, &self.immediates);
        }
    }

    pub fn run(&self, pass: &mut wgpu::ComputePass<'_>) {
        match &self.grid {
            Grid::Direct([x, y, z]) => pass.dispatch_workgroups(*x, *y, *z),
            Grid::Indirect(buffer, offset) => pass.dispatch_workgroups_indirect(buffer, *offset),
        }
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
    let route = Route { folded: form == Form::Folded, fast_path, ..Default::default() };
    let pipeline = shared
        .pipelines
        .get(shared, kernel, route, arguments, || support::check(gpu, kernel, form, &scope))?;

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
    let immediates = if is_immediate { plan.params } else { Vec::new() };
    let (in_ring, pin) = Default::default();
    let dispatch = Dispatch { pipeline, groups, uniforms, in_ring, shape, pin, immediates, grid };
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
fn grid(gpu: &Gpu, request: &Request<'_>, plan: &Plan) -> Result<Option<(Form, Grid)>> {
    if let Some(counts) = request.indirect {
        let place = request.place(COUNTS);
        counts.check(gpu, place, wgpu::BufferUsages::INDIRECT, 4)?;
        if counts.size < 12 {
            return place.wrong_size(counts.size, "it must hold three u32s");
        }
        return Ok(Some((Form::Plain, Grid::Indirect(counts.raw().clone(), counts.offset))));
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
        return Ok(Some((Form::Folded, Grid::Direct(grid))));
    }
    for (groups, axis) in plan.dispatch.into_iter().zip(["x", "y", "z"]) {
        within_limit!(
            program.contract.name,
            groups,
            limits.max_compute_workgroups_per_dimension,
            "the workgroup count in {axis}"
        );
    }
    Ok(Some((Form::Plain, Grid::Direct(plan.dispatch))))
}

/// Has wgpu validate `dispatch` in an encoder that is thrown away, where a fault costs no batch.
fn rehearse(gpu: &Gpu, kernel: &str, dispatch: &Dispatch) -> Result<()> {
    gpu.shared.guard(kernel, |device| {
        let mut encoder = device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_compute_pass(&Default::default());
        dispatch.bind(&mut pass, None, 0);
        dispatch.run(&mut pass);
        drop(pass);
        encoder.finish();
    })
}
