//! One recorded command, which owns all that it uses.

use std::sync::Arc;

use cera_contract::Contract;

use crate::device::{Device, Stream, Use};
use crate::error::{Place, Result};
use crate::launch::{Bound, Call, Kernel, Outcome, Request, Resource, Target};
use crate::memory::{Held, Region, Transfer};
use crate::optimise::specialise::{Eager, Ready, Specialiser};

pub(crate) enum Step {
    Launch(KeptLaunch),
    Copy { source: Held, target: Held },
    Clear(Held),
    Write(Held, Vec<u8>),
}

pub(crate) struct KeptLaunch {
    ready: Arc<Ready>,
    arguments: Vec<u8>,
    operands: Arc<Operands>,
}

/// What stays when a launch is replayed with other arguments.
struct Operands {
    kernel: Arc<Kernel>,
    /// Each binding, and whether the kernel writes it.
    bindings: Vec<(Owned, bool)>,
    indirect: Option<Held>,
}

enum Owned {
    Buffer(Held),
    Texture(wgpu::TextureView),
    Sampler(wgpu::Sampler),
}

impl Step {
    /// `kernel` is a copy of the request's.
    pub fn launch(request: &Request<'_>, ready: Arc<Ready>, kernel: Arc<Kernel>) -> Self {
        let Call { arguments, bindings, .. } = request.call;
        let own = |bound: &Bound<'_>| match bound.0 {
            Resource::Buffer { region, .. } => Owned::Buffer(region.hold()),
            Resource::Texture(view) => Owned::Texture(view.clone()),
            Resource::Sampler(sampler) => Owned::Sampler(sampler.clone()),
        };
        let writes = kernel.contract().bindings.iter().map(|binding| binding.access.writes());
        let bindings = bindings.iter().map(own).zip(writes).collect();
        let operands = Operands { kernel, bindings, indirect: request.indirect.map(Region::hold) };
        Step::Launch(KeptLaunch { ready, arguments: arguments.to_vec(), operands: operands.into() })
    }

    /// The contract and the arguments, if it is a launch.
    pub fn call(&self) -> Option<(&Contract, &[u8])> {
        let Step::Launch(launch) = self else { return None };
        Some((launch.operands.kernel.contract(), &launch.arguments))
    }

    /// The same launch with other `arguments`, which `validate` makes ready.
    pub fn with_arguments(
        &self,
        arguments: Vec<u8>,
        validate: impl FnOnce(&Request<'_>) -> Result<Arc<Ready>>,
    ) -> Result<Self> {
        let Step::Launch(KeptLaunch { operands, .. }) = self else {
            unreachable!("only a launch has arguments");
        };
        let ready = operands.request(&arguments, validate)?;
        Ok(Step::Launch(KeptLaunch { ready, arguments, operands: Arc::clone(operands) }))
    }

    pub fn transfer(transfer: Transfer<'_>) -> Self {
        match transfer {
            Transfer::Copy { source, target } => {
                Step::Copy { source: source.hold(), target: target.hold() }
            }
            Transfer::Clear(target) => Step::Clear(target.hold()),
            Transfer::Write(target, bytes) => Step::Write(target.hold(), bytes.to_vec()),
        }
    }

    /// What it does, if it is no launch.
    fn as_transfer(&self) -> Option<Transfer<'_>> {
        Some(match self {
            Step::Launch(_) => return None,
            Step::Copy { source, target } => {
                Transfer::Copy { source: source.region(), target: target.region() }
            }
            Step::Clear(target) => Transfer::Clear(target.region()),
            Step::Write(target, bytes) => Transfer::Write(target.region(), bytes),
        })
    }

    pub fn uses(&self) -> impl Iterator<Item = Use<'_>> + Clone {
        const PLACE: Place<'_> = Place { subject: "replay", name: "a resource of the sequence" };
        let launch = if let Step::Launch(launch) = self { Some(&launch.operands) } else { None };
        let bound = launch.into_iter().flat_map(|launch| {
            let counts = launch.indirect.iter().map(|it| it.region().used(false, PLACE));
            let bindings = launch.bindings.iter();
            bindings
                .filter_map(|(it, writes)| it.lend(*writes).0.used(*writes, PLACE))
                .chain(counts)
        });
        bound.chain(self.as_transfer().into_iter().flat_map(Transfer::uses))
    }

    pub fn queue(
        &self,
        device: &Device,
        stream: &mut Stream,
        specialiser: &mut Specialiser,
        eager: Eager,
    ) -> Result<()> {
        let Step::Launch(KeptLaunch { ready, operands, .. }) = self else {
            return self.as_transfer().map_or(Ok(()), |transfer| transfer.queue(device, stream));
        };
        let Operands { bindings, indirect, .. } = &**operands;
        let buffers = bindings.iter().filter_map(|(owned, _)| owned.buffer());
        let regions = buffers.chain(indirect).map(Held::region);
        specialiser.launch(device, stream, ready, regions, eager, Outcome::Keep)
    }

    /// Hands its request to `run`, if it is a launch.
    pub fn relaunch<T>(&self, run: impl FnOnce(&Request<'_>) -> T) -> Option<T> {
        let Step::Launch(launch) = self else { return None };
        Some(launch.operands.request(&launch.arguments, run))
    }

    /// What it writes. `None` stands for a texture.
    #[cfg(not(target_family = "wasm"))]
    pub fn outputs(&self) -> Vec<Option<&Held>> {
        match self {
            Step::Launch(launch) => {
                let written = launch.operands.bindings.iter().filter(|(_, writes)| *writes);
                written.map(|(owned, _)| owned.buffer()).collect()
            }
            Step::Copy { target, .. } | Step::Clear(target) | Step::Write(target, _) => {
                vec![Some(target)]
            }
        }
    }
}

impl Operands {
    fn request<T>(&self, arguments: &[u8], run: impl FnOnce(&Request<'_>) -> T) -> T {
        let bindings = self.bindings.iter().map(|(owned, writable)| owned.lend(*writable));
        run(&Request {
            call: Call::new(&self.kernel, arguments, &bindings.collect::<Vec<_>>()),
            indirect: self.indirect.as_ref().map(Held::region),
            target: Target::Stream,
        })
    }
}

impl Owned {
    fn lend(&self, writable: bool) -> Bound<'_> {
        match self {
            Owned::Buffer(held) => Bound(Resource::Buffer { region: held.region(), writable }),
            Owned::Texture(view) => Bound::texture(view),
            Owned::Sampler(sampler) => Bound::sampler(sampler),
        }
    }

    fn buffer(&self) -> Option<&Held> {
        match self {
            Owned::Buffer(held) => Some(held),
            _ => None,
        }
    }
}
