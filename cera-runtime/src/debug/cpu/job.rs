//! A validated launch that owns all that it uses, so that it can run when its pass is submitted.

use std::ops::Range;
use std::sync::Arc;

use cera_contract::{Folded, Plan, Resource as Declared};
use cera_interp::{Bound, Kind, Launch, Memory, Options};

use super::report::Report;
use super::textures::{self, Texels};
use crate::device::cpu::{Buffer, Bytes, Sampler, View};
use crate::device::{Device, caught};
use crate::error::{Error, Finding, Misuse, Place, Result};
use crate::launch::{Code, Request, Resource, Validated};
use crate::memory::Region;

pub(crate) struct Job {
    code: Arc<Code>,
    arguments: Vec<u8>,
    lens: Vec<u64>,
    plan: Plan,
    options: Options,
    /// The launch's memories are these buffers, each of them once, and then the textures.
    buffers: Vec<Buffer>,
    textures: Vec<Texels>,
    bindings: Vec<Bound>,
    /// For an indirect launch: where its workgroup count is, and the device's limit on each axis.
    counts: Option<(Buffer, Range<usize>, u32)>,
}

impl Job {
    /// The kernel's own source decides some of the `options`.
    pub fn new(device: &Device, request: &Request<'_>, options: Options) -> Result<Self> {
        let (kernel, Validated { lens, plan }) = (request.call.kernel, request.validate(device)?);
        let code = kernel.interpreted.code(device, kernel.program())?;
        let options = Options {
            zeroed_workgroup_memory: code.map.zeroes_workgroup_memory,
            allowed: code.map.allowed_ranges().collect(),
            subgroup_size: device.raw.adapter_info().subgroup_max_size as usize,
            sparse: code.map.sparse.clone(),
            ..options
        };
        let (mut buffers, mut textures, mut bindings) =
            (Vec::<Buffer>::new(), Vec::new(), Vec::new());
        for (binding, (place, resource, writes)) in
            kernel.contract().bindings.iter().zip(request.resources())
        {
            bindings.push(match (resource, &binding.resource) {
                (Resource::Buffer { region, .. }, _) => {
                    let (buffer, range) = memory_of(region, place)?;
                    let known = buffers.iter().position(|other| other.is(&buffer));
                    let memory = known.unwrap_or(buffers.len());
                    buffers.extend(known.is_none().then_some(buffer));
                    Bound::Buffer { memory, range }
                }
                (Resource::Texture(view), Declared::Texture(declared)) => {
                    let view = own(view.as_custom::<View>(), place)?;
                    let texels = Texels::new(view, declared, writes, place, &textures)?;
                    let bound = Bound::Texture { memory: textures.len(), layout: texels.layout };
                    textures.push(texels);
                    bound
                }
                (Resource::Sampler(sampler), &Declared::Sampler { comparison }) => {
                    let sampler = own(sampler.as_custom::<Sampler>(), place)?;
                    Bound::Sampler(textures::sampler(sampler, comparison, place)?)
                }
                _ => unreachable!("the request has been validated"),
            });
        }
        for bound in &mut bindings {
            if let Bound::Texture { memory, .. } = bound {
                *memory += buffers.len();
            }
        }
        let counts = request.indirect.map(|region| {
            let (buffer, range) = memory_of(region, request.place(crate::launch::COUNTS))?;
            let limit = device.limits.max_compute_workgroups_per_dimension;
            Ok::<_, Error>((buffer, range.start..range.start + 12, limit))
        });
        let (arguments, counts) = (request.call.arguments.to_vec(), counts.transpose()?);
        Ok(Job { code, arguments, lens, plan, options, buffers, textures, bindings, counts })
    }

    /// Runs it. The caller's turn on the queue keeps all other work from its memory.
    pub fn run(mut self) -> Result<Report> {
        self.plan.dispatch = self.workgroups()?;
        let Job { code, arguments, lens, plan, options, bindings, .. } = &self;
        if let Some(id) = options.trace {
            let sides = [0, 1, 2]
                .map(|at| u64::from(plan.dispatch[at]) * u64::from(plan.workgroup_size[at]));
            if id.iter().zip(sides).any(|(&at, side)| u64::from(at) >= side) {
                let ([x, y, z], [width, height, depth]) = (id, sides);
                return Err(self.failure(format!(
                    "cannot trace invocation {x},{y},{z}, which is outside the dispatch of \
                     {width} × {height} × {depth} invocations"
                )));
            }
        }
        let destroyed = || self.failure("a buffer or a texture that it uses is destroyed".into());
        let mut buffers: Vec<_> = self
            .buffers
            .iter()
            .map(Buffer::live_bytes)
            .collect::<Option<_>>()
            .ok_or_else(destroyed)?;
        let mut texels: Vec<_> = self
            .textures
            .iter()
            .map(Texels::gather)
            .collect::<Option<_>>()
            .ok_or_else(destroyed)?;
        let buffers = buffers.iter_mut().map(|bytes| {
            let Bytes { data, unwritten } = &mut **bytes;
            Memory { bytes: data, unwritten: unwritten.as_mut() }
        });
        let textures = texels.iter_mut().map(|bytes| Memory { bytes, unwritten: None });
        let launch = Launch { arguments, lens, plan, bindings, options };
        let outcome =
            caught(|| code.engine.run(launch, &mut buffers.chain(textures).collect::<Vec<_>>()));
        let outcome =
            outcome.map_err(|it| self.failure(format!("the interpreter crashed: {it}")))?;
        self.textures.iter().zip(&texels).for_each(|(texture, texels)| texture.scatter(texels));
        Ok(Report::new(code, outcome))
    }

    fn workgroups(&self) -> Result<[u32; 3]> {
        let Some((buffer, range, limit)) = &self.counts else { return Ok(self.plan.dispatch) };
        let bytes = buffer.live_bytes();
        let bytes = bytes.ok_or_else(|| self.failure("its workgroup count is destroyed".into()))?;
        let kernel = self.code.contract.name.clone();
        if bytes.unwritten.as_ref().is_some_and(|it| it.first(range.clone()).is_some()) {
            let (kind, what) = (Kind::UnwrittenRead, "nothing wrote the workgroup count".into());
            let (variable, invocation, line, other) = Default::default();
            let finding = Finding { kernel, kind, variable, invocation, line, other, what };
            return Err(Error::Cpu(Box::new(finding)));
        }
        let groups: [u32; 3] = bytemuck::pod_read_unaligned(&bytes.data[range.clone()]);
        // As on a device, a count beyond the limit runs only if it could be folded.
        let invocations = groups.iter().chain(&self.plan.workgroup_size).map(|&it| u128::from(it));
        let most = groups.into_iter().max().unwrap_or(0);
        let folds = invocations.fold(1, u128::saturating_mul) <= u32::MAX.into()
            && Folded::grid(groups, *limit).is_some();
        if most > *limit && !folds {
            return Err(Error::Limit {
                subject: kernel,
                what: "an indirect launch is too large to fold: its workgroup count".into(),
                needs: most.into(),
                allows: (*limit).into(),
                limit: "max_compute_workgroups_per_dimension",
            });
        }
        Ok(groups)
    }

    fn failure(&self, message: String) -> Error {
        Error::Backend { subject: self.code.contract.name.clone(), message }
    }
}

fn own<'a, T>(object: Option<&'a T>, place: Place<'_>) -> Result<&'a T> {
    object.map_or_else(|| place.refuse(Misuse::OtherGpu), Ok)
}

fn memory_of(region: Region<'_>, place: Place<'_>) -> Result<(Buffer, Range<usize>)> {
    let range = region.offset as usize..(region.offset + region.size) as usize;
    Ok((own(region.raw().as_custom::<Buffer>(), place)?.clone(), range))
}
