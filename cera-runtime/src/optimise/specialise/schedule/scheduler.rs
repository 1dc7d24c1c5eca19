//! The one place that knows `cera-schedule`. All here recurses, and needs a compiler's stack.

pub use cera_schedule::Scheduled;
use cera_schedule::{Limits, Params};

use super::shape::{Outline, Shape};

/// A kernel at one shape. Each error says why there is no schedule.
pub(super) struct Scheduler(cera_schedule::Scheduler);

impl Scheduler {
    /// It stays within WebGPU's limits as well as the `device`'s, so every adapter has the
    /// candidates that `explain` lists.
    pub fn new(outline: &Outline, shape: &Shape, device: &wgpu::Limits) -> Result<Self, String> {
        let module = wgpu::naga::front::wgsl::parse_str(&outline.wgsl);
        let module = module.map_err(|error| error.to_string())?;
        let Shape { words, overrides, dispatch, workgroup_size, sizes } = shape.clone();
        let params = outline.blocks.iter().map(|block| {
            let own = words.iter().filter(|(offset, _)| block.bytes().contains(offset));
            let words = own.map(|&(offset, bits)| (offset - block.offset, bits)).collect();
            Params { slot: block.location.slot(), words }
        });
        let params = params.collect();
        let shape = cera_schedule::Shape { params, overrides, dispatch, workgroup_size, sizes };
        let Limits { invocations, workgroup_bytes, workgroups } = Limits::default();
        let limits = Limits {
            invocations: invocations.min(device.max_compute_invocations_per_workgroup),
            workgroup_bytes: workgroup_bytes.min(device.max_compute_workgroup_storage_size),
            workgroups: workgroups.min(device.max_compute_workgroups_per_dimension),
        };
        let scheduler = cera_schedule::Scheduler::new(&module, &shape, limits);
        scheduler.map(Scheduler).map_err(|refusal| refusal.to_string())
    }

    /// The candidates, best guess first.
    pub fn names(&self) -> Vec<String> {
        self.0.candidates().iter().map(ToString::to_string).collect()
    }

    pub fn apply(&self, name: &str) -> Result<Scheduled, String> {
        let schedule = self.0.named(name).ok_or_else(|| {
            let names = [self.names(), vec![super::PLAIN.to_owned()]].concat().join(", ");
            format!("none at this shape is called `{name}`; there are {names}")
        })?;
        self.0.apply(&schedule).map_err(|refusal| refusal.to_string())
    }
}

/// The IR itself, as naga's parser is quadratic in a function's size.
pub(super) fn source(scheduled: &Scheduled) -> wgpu::ShaderSource<'static> {
    wgpu::ShaderSource::Naga(std::borrow::Cow::Owned(scheduled.module.clone()))
}

/// What `work` gives for each of `names`. All but the first get a thread, if one can be had.
pub(super) fn side_by_side<T: Send>(
    names: &[String],
    work: impl Fn(&String) -> T + Sync,
) -> Vec<T> {
    std::thread::scope(|scope| {
        let spawn = |(position, name)| {
            let builder = std::thread::Builder::new().name("cera-compile".into());
            let (builder, work) = (builder.stack_size(crate::device::COMPILER_STACK), &work);
            (position > 0).then(|| builder.spawn_scoped(scope, move || work(name)).ok()).flatten()
        };
        let threads: Vec<_> = names.iter().enumerate().map(spawn).collect();
        let joined = threads.into_iter().map(|thread| thread.and_then(|it| it.join().ok()));
        joined.zip(names).map(|(done, name)| done.unwrap_or_else(|| work(name))).collect()
    })
}
