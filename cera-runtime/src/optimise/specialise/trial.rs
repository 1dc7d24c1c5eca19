//! Finds out whether a specialised or scheduled pipeline gives the general one's bits.
//!
//! A *round* runs both on the same data, in one submission of its own, and compares digests of what
//! they leave. It writes only scratch memory. The first round has the launch's own data. As those may
//! be zeros, or stale by now, the others have noise.
//!
//! Data that [steer](cera_contract::Steering) loops are never replaced or read late, which could make
//! a loop endless: they are copied in the queue's order, when the trial is ordered.
//!
//! | a round | counts |
//! |---|---|
//! | agrees | for the pipeline, unless an input was all zeros |
//! | differs | against it, for good… |
//! | …but the general pipeline differs from itself | for nothing, if noise or zeros may have made the race |

use std::sync::Arc;

use cera_contract::{Access, Program, Scalar, Type};
use wgpu::BufferUsages;
use wgpu::wgt::PollType;

use super::Ready;
use crate::device::{Range, aside};
use crate::launch::Dispatch;
pub(super) use crate::launch::Rival;

/// The scratch memory of a trial, of which one runs at a time. The outputs must fit. An input that
/// does not is read where it is, in every round.
pub(super) const SCRATCH_BYTES: u64 = 512 << 20;
/// What stands in for a float param that is zero, and so might hide all else.
const NONZERO: f64 = 0.7;

/// Each that is not `Same` has its reason, for the log.
pub(super) enum Verdict {
    Same,
    /// It gives other bits, or cannot be had at all.
    Rejected(String),
    /// Other data may decide.
    Open(String),
}

/// What a trial must know of a kernel.
pub(super) struct Subject {
    roles: Box<[Role]>,
    /// The offset of each float param that may be replaced, and the bytes to put there.
    floats: Vec<(usize, Vec<u8>)>,
}

struct Role {
    access: Access,
    steers: bool,
    /// From `head` to `integers` of the shader's `Task`.
    words: [u32; 4],
}

impl Subject {
    /// `None` for a kernel with textures, of which we can make no copies.
    pub fn of(program: &Program) -> Option<Self> {
        let (contract, steering) = (&program.contract, &program.steering);
        let roles = contract.bindings.iter().map(|binding| {
            let layout = binding.buffer()?;
            let head = layout.head.clone().map_or(0, |head| integers(&Type::Struct(head)));
            let period = layout.stride.div_ceil(4).max(1);
            Some(Role {
                access: binding.access,
                steers: steering.bindings.contains(&binding.name),
                words: [layout.head_size() / 4, period, head, integers(&layout.element)],
            })
        });
        let fields = contract.param_fields().iter().filter(|_| !steering.floats);
        let floats = fields.flat_map(|field| {
            field.ty.scalars().filter_map(|leaf| {
                let bytes = match leaf.scalar {
                    Scalar::F16 => half::f16::from_f64(NONZERO).to_le_bytes().to_vec(),
                    Scalar::F32 => (NONZERO as f32).to_le_bytes().to_vec(),
                    Scalar::F64 => NONZERO.to_le_bytes().to_vec(),
                    _ => return None,
                };
                Some(((field.offset + leaf.offset) as usize, bytes))
            })
        });
        Some(Subject { roles: roles.collect::<Option<_>>()?, floats: floats.collect() })
    }

    /// Each binding of `dispatch` that steers, by its place.
    pub fn steering<'a>(&self, dispatch: &'a Dispatch) -> Vec<(usize, &'a Range)> {
        dispatch.groups.ranges().enumerate().filter(|(at, _)| self.roles[*at].steers).collect()
    }
}

/// A bit for each of the first 32 words of `ty` that holds an integer.
fn integers(ty: &Type) -> u32 {
    let near = ty.scalars().take_while(|leaf| leaf.offset < 4 * 32);
    let integers = near.filter(|leaf| leaf.scalar.integer_range().is_some());
    integers.fold(0, |bits, leaf| bits | 1 << (leaf.offset / 4))
}

/// The launch to try a pipeline on.
pub(super) struct Sample {
    pub launch: Arc<Ready>,
    /// The bindings that steer, by their place, as that launch found them.
    pub copies: Vec<(usize, Range)>,
}

/// The pipelines of `trial.wgsl`, and where they run.
pub(super) struct Bench {
    pub device: wgpu::Device,
    queue: wgpu::Queue,
    noise: wgpu::ComputePipeline,
    digest: wgpu::ComputePipeline,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Data {
    Own,
    /// Positive floats, which roots and logarithms take, and small integers.
    Mild,
    /// Floats of either sign, also within integers, which may pack them.
    Signed,
}

/// One binding in a trial.
pub(super) struct Part<'a> {
    role: &'a Role,
    own: &'a Range,
    scratch: Option<Range>,
}

struct Round {
    agrees: bool,
    /// Whether an input held only zeros.
    blank: bool,
}

impl Bench {
    pub fn new(device: &wgpu::Device, queue: &wgpu::Queue) -> Self {
        let [noise, digest] = ["noise", "digest"]
            .map(|entry| aside::pipeline(device, include_str!("trial.wgsl"), entry));
        Bench { device: device.clone(), queue: queue.clone(), noise, digest }
    }

    /// `None` if the device failed. The verdict counts only if it has raised no error either.
    pub fn judge(&self, subject: &Subject, sample: &Sample, rival: Rival<'_>) -> Option<Verdict> {
        let dispatch = sample.launch.prepared.dispatch.as_ref()?;
        let parts = self.parts(subject, sample, dispatch, true);
        let mut passed = 0;
        for data in [Data::Own, Data::Mild, Data::Signed] {
            let round = |rival| self.round(subject, dispatch, &parts, data, rival);
            let Round { agrees, blank } = round(rival)?;
            tracing::debug!(kernel = &**dispatch.name(), ?data, agrees, blank, "trial round");
            if !agrees && (data == Data::Own && !blank || round(Rival::general(dispatch))?.agrees) {
                let data = if data == Data::Own { "the launch's own data" } else { "noise" };
                let reason = format!("its bits differ from the general pipeline's on {data}");
                return Some(Verdict::Rejected(reason));
            }
            passed += u32::from(agrees && !blank);
            if passed == 2 {
                break;
            }
        }
        let undecided = "each round had an input of zeros, or an output that varies by itself";
        Some(if passed > 0 { Verdict::Same } else { Verdict::Open(undecided.into()) })
    }

    /// Gives scratch memory to the outputs, and then for `noise` to the smallest inputs.
    pub fn parts<'a>(
        &self,
        subject: &'a Subject,
        sample: &'a Sample,
        dispatch: &'a Dispatch,
        noise: bool,
    ) -> Vec<Part<'a>> {
        let bound = subject.roles.iter().zip(dispatch.groups.ranges());
        let mut parts: Vec<_> =
            bound.map(|(role, own)| Part { role, own, scratch: None }).collect();
        sample.copies.iter().for_each(|(at, copy)| parts[*at].own = copy);
        let mut wanting: Vec<_> = parts
            .iter_mut()
            .filter(|it| it.role.access.writes() || noise && !it.role.steers)
            .collect();
        wanting.sort_by_key(|part| (!part.role.access.writes(), part.own.size));
        let mut bytes = 0;
        for part in wanting {
            bytes += part.own.size;
            if part.role.access.writes() || bytes <= SCRATCH_BYTES {
                part.scratch = Some(Range::zeros(&self.device, part.own.size));
            }
        }
        parts
    }

    /// Runs the general pipeline and then `rival`. Sums 0 and 1 are of their outputs, and one
    /// follows for each input that is the launch's own.
    fn round(
        &self,
        subject: &Subject,
        dispatch: &Dispatch,
        parts: &[Part<'_>],
        data: Data,
        rival: Rival<'_>,
    ) -> Option<Round> {
        let params = self.params(subject, dispatch, data);
        let sums = Range::zeros(&self.device, 12 * (2 + parts.len() as u64));
        let mut encoder = self.device.create_command_encoder(&Default::default());
        let mut inputs = 0;
        for (turn, rival) in [Rival::general(dispatch), rival].into_iter().enumerate() {
            let mut bound = Vec::new();
            for (at, part) in parts.iter().enumerate() {
                let is_first = turn == 0;
                let (range, is_own) = self.fill(&mut encoder, part, at, data, is_first);
                if is_first && is_own && part.role.access != Access::Write {
                    // One that we cannot look into leaves its sum at zero, and so counts as blank.
                    if range.allows(BufferUsages::STORAGE) {
                        self.digest(&mut encoder, range, at, &sums, 2 + inputs);
                    }
                    inputs += 1;
                }
                bound.push(range.clone());
            }
            let mut pass = encoder.begin_compute_pass(&Default::default());
            dispatch.stand_in(&self.device, &mut pass, rival, &bound, &params, 1);
            drop(pass);
            for (at, range) in bound.iter().enumerate() {
                if parts[at].role.access.writes() {
                    self.digest(&mut encoder, range, at, &sums, turn);
                }
            }
        }
        // A poll that waits holds a lock of wgpu's, for which a launch might then wait.
        let sums = aside::fetch(&self.device, &self.queue, encoder, &sums, &PollType::Poll)?;
        let sums = sums.as_chunks::<3>().0;
        let blank = sums[2..][..inputs].iter().any(|[.., bits]| *bits == 0);
        Some(Round { agrees: sums[0] == sums[1], blank })
    }

    fn params(&self, subject: &Subject, dispatch: &Dispatch, data: Data) -> Vec<u8> {
        let mut params = dispatch.params().to_vec();
        for (offset, nonzero) in subject.floats.iter().filter(|_| data != Data::Own) {
            let value = &mut params[*offset..][..nonzero.len()];
            if value.iter().all(|&byte| byte == 0) {
                value.copy_from_slice(nonzero);
            }
        }
        params
    }

    /// Readies the binding at place `at` for a run. Returns what to bind, and whether that holds
    /// the launch's own data.
    pub fn fill<'a>(
        &self,
        encoder: &mut wgpu::CommandEncoder,
        part: &'a Part<'_>,
        at: usize,
        data: Data,
        is_first: bool,
    ) -> (&'a Range, bool) {
        let (writes, wants_own) =
            (part.role.access.writes(), data == Data::Own || part.role.steers);
        let Some(scratch) = part.scratch.as_ref().filter(|_| writes || !wants_own) else {
            return (part.own, true);
        };
        if wants_own && part.own.allows(BufferUsages::COPY_SRC) {
            part.own.copy_to(encoder, scratch);
            return (scratch, true);
        }
        if writes || is_first {
            let [head, period, head_integers, integers] = part.role.words;
            let signed = (data == Data::Signed).into();
            let task = [at as u32, signed, head, period, head_integers, integers, 0, 0];
            self.run(encoder, &self.noise, task, &[(1, scratch)]);
        }
        (scratch, false)
    }

    fn digest(
        &self,
        encoder: &mut wgpu::CommandEncoder,
        range: &Range,
        at: usize,
        sums: &Range,
        sum: usize,
    ) {
        let task = [at as u32, 0, 0, 0, 0, 0, 3 * sum as u32, 0];
        self.run(encoder, &self.digest, task, &[(2, range), (3, sums)]);
    }

    /// Runs one of our pipelines over the first of `ranges`.
    fn run(
        &self,
        encoder: &mut wgpu::CommandEncoder,
        pipeline: &wgpu::ComputePipeline,
        task: [u32; 8],
        ranges: &[(u32, &Range)],
    ) {
        let task = Range::params(&self.device, bytemuck::bytes_of(&task));
        let group = aside::group(&self.device, pipeline, &[&[(0, &task)], ranges].concat());
        let most = self.device.limits().max_compute_workgroups_per_dimension.min(4096);
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(pipeline);
        pass.set_bind_group(0, &group, &[]);
        pass.dispatch_workgroups(ranges[0].1.size.div_ceil(16 << 10).min(most.into()) as u32, 1, 1);
    }
}
