//! A launch as it is asked for, and the checks that need no pipeline.

use cera_contract::{Plan, Resource as Declared, Scope};

use super::{COUNTS, Call, Handles, Resource, buffers, textures};
use crate::device::{Device, Use};
use crate::error::{Misuse, Place, Result};
use crate::memory::Region;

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
    /// Returns false if `handles` has no room for one of its textures or samplers.
    pub fn write_key(&self, key: &mut Vec<u8>, handles: &mut Handles) -> bool {
        let Call { kernel, arguments, bindings } = self.call;
        key.clear();
        let mode = self.target as u64 | u64::from(self.indirect.is_some()) << 1;
        key.extend_from_slice(bytemuck::bytes_of(&[
            kernel.id,
            (bindings.len() as u64) << 2 | mode,
        ]));
        let counts = self.indirect.map(|region| Resource::Buffer { region, writable: false });
        for resource in bindings.iter().map(|bound| bound.0).chain(counts) {
            let words = match resource {
                Resource::Buffer { region, writable } => {
                    let id = region.allocation.id << 1 | u64::from(writable);
                    Some([id, region.offset, region.size])
                }
                Resource::Texture(view) => handles.view(view).map(|id| [id << 1, 0, 0]),
                Resource::Sampler(sampler) => handles.sampler(sampler).map(|id| [id << 1, 0, 0]),
            };
            let Some(words) = words else { return false };
            key.extend_from_slice(bytemuck::bytes_of(&words));
        }
        key.extend_from_slice(arguments);
        true
    }

    /// Checks the resources, the contract and aliasing.
    pub fn validate(&self, device: &Device) -> Result<Validated> {
        let lens = check_resources(device, self)?;
        let scope = Scope::new(self.call.kernel.contract(), self.call.arguments, &lens);
        let plan = scope.plan()?;
        textures::check_shapes(self, &scope)?;
        check_aliasing(self, &scope)?;
        Ok(Validated { lens, plan })
    }

    /// Each binding of a valid request that is written, with each other resource that has some of
    /// its memory. They go by their places in [`resources`](Self::resources).
    pub fn overlaps(&self) -> impl Iterator<Item = (usize, usize)> {
        let all = self.resources().enumerate();
        let written = all.clone().filter(|(_, (.., writes))| *writes);
        written.flat_map(move |(output, (_, written, _))| {
            let overlapping = all.clone().filter(move |(other, (_, resource, _))| {
                *other != output
                    && match (written, *resource) {
                        (
                            Resource::Buffer { region: a, .. },
                            Resource::Buffer { region: b, .. },
                        ) => a.overlaps(b),
                        (Resource::Texture(a), Resource::Texture(b)) => a == b,
                        _ => false,
                    }
            });
            overlapping.map(move |(other, _)| (output, other))
        })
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

/// Checks each resource on its own, and returns the buffers' element counts.
fn check_resources(device: &Device, request: &Request<'_>) -> Result<Vec<u64>> {
    let Call { kernel, bindings, .. } = request.call;
    let mut lens = vec![0; bindings.len()];
    if bindings.len() != kernel.contract().bindings.len() {
        // The plan reports this.
        return Ok(lens);
    }
    for ((binding, bound), len) in kernel.contract().bindings.iter().zip(bindings).zip(&mut lens) {
        let place = request.place(&binding.name);
        #[cfg(all(feature = "cpu", not(target_family = "wasm")))]
        if bound.0.is_on_cpu() != device.is_interpreter {
            return place.refuse(Misuse::OtherGpu);
        }
        match (&binding.resource, bound.0) {
            (Declared::Buffer(layout), Resource::Buffer { region, writable }) => {
                if binding.access.writes() && !writable {
                    return place.wrong_kind("bound as an input", "an output");
                }
                *len = buffers::len(device, place, layout, region)?;
            }
            (Declared::Texture(texture), Resource::Texture(view)) => {
                textures::check(device, place, texture, view)?;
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

/// Refuses memory that is written through one binding and also appears in another, unless the
/// kernel is known to run in place there.
fn check_aliasing(request: &Request<'_>, scope: &Scope<'_>) -> Result<()> {
    let views = &request.call.kernel.program().views;
    for (output, input) in request.overlaps() {
        let [(place, written, _), (other, read, writes)] =
            [output, input].map(|at| request.resources().nth(at).expect("it was listed"));
        let other = other.name.to_owned();
        let (Resource::Buffer { region: a, .. }, Resource::Buffer { region: b, .. }) =
            (written, read)
        else {
            return place.refuse(Misuse::Aliased { other });
        };
        if writes
            || input == request.call.bindings.len()
            || (a.offset, a.size) != (b.offset, b.size)
        {
            return place.refuse(Misuse::Aliased { other });
        }
        let shown = views.in_place.iter().find(|it| (it.input, it.output) == (input, output));
        let reason = match shown {
            None => {
                "the kernel is not shown to read only the elements that it writes, so it cannot run in place"
            }
            Some(_) if request.indirect.is_some() => "an indirect launch cannot run in place",
            Some(shown) if shown.holds(scope) => continue,
            Some(_) => {
                "in this launch two invocations may use one element, so it cannot run in place"
            }
        };
        return place.refuse(Misuse::Sharing { other, reason });
    }
    Ok(())
}
